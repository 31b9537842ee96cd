"""What `ColumnEncoder` learns from a column, and how it reads that column from another table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import tensorflow as tf

from tfgnn_zoo.graph.precision import has_large_offset
from tfgnn_zoo.tables.feature_arrays import NUMERIC_KINDS, infer_feature_kind, to_float_array
from tfgnn_zoo.tables.kinds import as_text, parse_numbers

MAX_VOCABULARY = 20_000
# Past this many values, one that occurs once can only memorise its node.
SMALL_VOCABULARY = 100
MAX_TOKEN_LENGTH = 200
# Makes the median deviation of normal data equal its standard deviation.
NORMAL_DEVIATION = 1.4826
MIN_FLOAT32_SCALE = 1e-30
MIN_SCALE, MAX_SCALE = 1e-300, 1e38
# The characters that `str.strip` removes, in RE2 syntax. `tf.strings.strip` removes only ASCII ones.
_WHITESPACE = r"[\t-\r\x1c-\x1f\x{85}\pZ]+"


def strip_whitespace(text: tf.Tensor) -> tf.Tensor:
    """Returns each string without leading and trailing white space, as `str.strip` does."""
    return tf.strings.regex_replace(text, f"^{_WHITESPACE}|{_WHITESPACE}$", "")


def split_words(text: tf.Tensor) -> tf.RaggedTensor:
    """Returns the lower-case runs of letters and digits in each string."""
    spaced = tf.strings.regex_replace(text, r"[^\pL\pM\pN]+", " ")
    return tf.strings.split(tf.strings.lower(spaced, encoding="utf-8"))


@dataclass(frozen=True)
class ColumnState:
    """One fitted column.

    Attributes:
        name: The column's name.
        kind: One of `tables.KINDS`.
        center: The median of a number, or of a datetime in Unix seconds. A vector has a list, with an
            entry per component.
        scale: The typical distance from the median, a list for a vector. It is `None` for 0/1 values, which
            are left as they are.
        has_missing: Whether a numeric column gets a further feature that says it is missing.
        vocabulary: The categories or words, most frequent first.
        numeric_dtype: The dtype of a numeric input: `"float64"` if it must be centred before it is rounded.
    """

    name: str
    kind: str
    center: float | Sequence[float] = 0.0
    scale: float | Sequence[float | None] | None = None
    has_missing: bool = False
    vocabulary: Sequence[str] = ()
    numeric_dtype: str = "float32"

    @classmethod
    def fit(cls, column: pd.Series) -> Self:
        name, kind = str(column.name), infer_feature_kind(column)
        if kind not in NUMERIC_KINDS:
            return cls(name, kind, vocabulary=_vocabulary(as_text(column), kind))
        values = to_float_array(column, kind).reshape(len(column), -1)
        statistics = [_compute_statistics(component) for component in values.T]
        centers, scales = map(list, zip(*statistics, strict=True))
        requires_float64 = kind == "datetime" or any(
            scale is not None and (has_large_offset(center, scale) or scale < MIN_FLOAT32_SCALE)
            for center, scale in statistics
        )
        return cls(
            name,
            kind,
            center=centers if kind == "vector" else centers[0],
            scale=scales if kind == "vector" else scales[0],
            has_missing=bool(np.isnan(values).any()),
            numeric_dtype="float64" if requires_float64 else "float32",
        )

    @property
    def width(self) -> int:
        """The number of values in a cell."""
        return len(self.center) if isinstance(self.center, Sequence) else 1

    @property
    def input_spec(self) -> tf.TensorSpec:
        dtype = self.numeric_dtype if self.kind in NUMERIC_KINDS else "string"
        return tf.TensorSpec([None, self.width] if self.kind == "vector" else [None], dtype)

    def read(self, column: pd.Series) -> np.ndarray:
        """Returns the cells as `input_spec` describes, whichever kind they were read as."""
        if self.kind in NUMERIC_KINDS:
            return to_float_array(column, self.kind, self.width).astype(self.numeric_dtype, copy=False)
        text = self._spelled_out(column) if pd.api.types.is_numeric_dtype(column) else as_text(column)
        return text.to_numpy(object)

    def _spelled_out(self, column: pd.Series) -> pd.Series:
        """Gives values that were parsed their spelling in the vocabulary: 7 may be "007", True "yes"."""
        text = as_text(column)
        values, _ = parse_numbers(column)
        if np.isnan(values).all():
            return text
        words = pd.Series(self.vocabulary, dtype=object)
        meanings, unparsed = parse_numbers(words)
        spellings = words.set_axis(meanings)[~unparsed]
        repeated = spellings.index.duplicated()
        unsure = spellings.index[repeated].dropna().intersection(pd.Index(values))
        if len(unsure):
            raise ValueError(
                f"Column {self.name!r} was read as numbers or booleans, so {unsure[0]:g} could be any of the "
                f"categories {spellings[unsure[0]].tolist()}. Pass it as text, or read the table with "
                f"kinds={{{self.name!r}: {self.kind!r}}}."
            )
        return pd.Series(values).map(spellings[~repeated]).astype(object).fillna(text.reset_index(drop=True))


def _compute_statistics(values: np.ndarray) -> tuple[float, float | None]:
    """Returns the `center` and `scale` of one number, given float64 values with NaN where missing."""
    known = values[~np.isnan(values)]
    if len(known) and ((known == 0) | (known == 1)).all():
        return 0.0, None
    center = float(np.median(known)) if len(known) else 0.0
    deviations = np.abs(known[known != center] - center)
    scale = NORMAL_DEVIATION * np.median(deviations) if len(deviations) else max(abs(center), 1.0)
    return center, float(np.clip(scale, MIN_SCALE, MAX_SCALE))


def _vocabulary(text: pd.Series, kind: str) -> tuple[str, ...]:
    if kind == "text":
        words = split_words(tf.constant(text.to_numpy(object), tf.string))
        uses = pd.DataFrame({"row": words.value_rowids().numpy(), "word": words.values.numpy()})
        text = uses.drop_duplicates()["word"].map(bytes.decode)
    counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if len(counts) > SMALL_VOCABULARY:
        counts = counts[counts > 1]
    # StringLookup holds its vocabulary in a fixed-width array, which also drops trailing NULs.
    fitting = [token for token in counts.index if len(token) <= MAX_TOKEN_LENGTH and "\0" not in token]
    return tuple(fitting[:MAX_VOCABULARY])
