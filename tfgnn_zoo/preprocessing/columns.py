"""The layer that turns a table's raw columns into a feature matrix."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any, Self

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from tfgnn_zoo.preprocessing.column_state import ColumnState, split_words, strip_whitespace
from tfgnn_zoo.tables.feature_arrays import NUMERIC_KINDS

MAX_DENSE_WIDTH = 64
MAX_SPARSE_DENSITY = 0.1
# asinh reaches this 11,000 typical deviations from the median.
MAX_MAGNITUDE = 10.0


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class ColumnEncoder(keras.layers.Layer):
    """Encodes raw columns, matched by name. Make one with `ColumnEncoder.from_frame`.

    A number becomes asinh((x - median) / typical deviation), which is linear near the median and
    logarithmic in the tails; booleans and 0/1 columns stay as they are. A datetime is a number of Unix
    seconds, and a vector gives a number per component. A column with a large offset is centred in float64.
    A missing value is 0, and sets a flag if the fitted column had any. A category is one-hot and text is a
    set of words; an unseen one sets nothing. The features are the numbers, the flags, the categories and
    the words, in that order.

    Args:
        columns: The fields of a `ColumnState` for each column.
        sparse: Whether to return a `tf.SparseTensor`, ordered by row and then column.

    Shapes:
        columns: A dict of `(nodes,)` tensors, `(nodes, width)` for a vector, as `tensors` makes and
            `input_specs` describes.
        output: `(nodes, width)`, float32.
    """

    def __init__(self, columns: Sequence[Mapping[str, Any]], sparse: bool = False, **kwargs: Any) -> None:
        # Raw numbers overflow half precision, so a mixed-precision policy must not reach this layer.
        super().__init__(**kwargs | {"dtype": "float32", "autocast": False})
        self._states = tuple(ColumnState(**column) for column in columns)
        self.sparse = sparse
        self.supports_jit = False
        # One table serves every column, so that tracing does not slow down with their number.
        tokens = [
            f"{kind}{number}:{token}"
            for kind in ("category", "text")
            for number, state in enumerate(self._of_kind([kind]))
            for token in state.vocabulary
        ]
        self.lookup = keras.layers.StringLookup(vocabulary=tokens) if tokens else None
        self._numbers_width = sum(state.width + state.has_missing for state in self._of_kind(NUMERIC_KINDS))
        # A table with nothing to learn from gives one column of zeros, since layers need a width.
        self.width = max(1, self._numbers_width + len(tokens))
        self.built = True

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **kwargs: Any) -> Self:
        """Fits an encoder to every column of `frame`. It is sparse for text, or if wide and mostly zero."""
        frame = _named(frame)
        if frame.empty:
            raise ValueError(f"The table needs rows and columns to fit on, but its shape is {frame.shape}.")
        states = [ColumnState.fit(column) for _, column in frame.items()]
        return cls([asdict(state) for state in states], sparse=_prefers_sparse(states, frame), **kwargs)

    @property
    def kinds(self) -> dict[str, str]:
        """Each column's kind, as `read_tables(kinds=...)` takes them."""
        return {state.name: state.kind for state in self._states}

    def input_specs(self) -> dict[str, tf.TensorSpec]:
        """Returns the shape and dtype of each input: float32 or float64, NaN where missing, or string."""
        return {state.name: state.input_spec for state in self._states}

    def tensors(self, frame: pd.DataFrame) -> dict[str, tf.Tensor]:
        """Returns this layer's inputs from a table. Columns that it was not fitted on are ignored."""
        frame = _named(frame)
        self._require(frame.columns)
        specs = self.input_specs()
        return {
            state.name: tf.constant(state.read(frame[state.name]), specs[state.name].dtype)
            for state in self._states
        }

    def call(self, columns: Mapping[str, tf.Tensor]) -> tf.Tensor | tf.SparseTensor:
        self._require(columns)
        num_nodes = tf.shape(columns[self._states[0].name], tf.int64)[0]
        numbers = self._encode_numbers(columns, num_nodes)
        if not self.sparse and self._numbers_width == self.width:
            return numbers

        # An entry's key is its place in the flattened matrix, so sorting the keys orders the entries.
        filled = tf.where(numbers != 0)
        token_keys = self._token_keys(columns, num_nodes)
        keys = tf.concat([filled[:, 0] * self.width + filled[:, 1], token_keys], 0)
        values = tf.concat([tf.gather_nd(numbers, filled), tf.ones_like(token_keys, tf.float32)], 0)
        indices = tf.stack([keys // self.width, keys % self.width], 1)
        shape = tf.stack([num_nodes, self.width])
        if not self.sparse:
            return tf.ensure_shape(tf.scatter_nd(indices, values, shape), [None, self.width])
        ordered = tf.sparse.reorder(tf.SparseTensor(indices, values, shape))
        return tf.SparseTensor(ordered.indices, ordered.values, shape)

    def compute_output_spec(self, columns: Mapping[str, Any]) -> keras.KerasTensor:
        return keras.KerasTensor((None, self.width), "float32", sparse=self.sparse)

    def get_config(self) -> dict[str, Any]:
        columns = [asdict(state) | {"vocabulary": list(state.vocabulary)} for state in self._states]
        return super().get_config() | {"columns": columns, "sparse": self.sparse}

    def _encode_numbers(self, columns: Mapping[str, tf.Tensor], num_nodes: tf.Tensor) -> tf.Tensor:
        values, flags = [], []
        # Consecutive scalar columns of one dtype share their ops, which keeps a wide table's trace small.
        for (dtype, is_vector), group in groupby(
            self._of_kind(NUMERIC_KINDS), lambda state: (state.numeric_dtype, state.kind == "vector")
        ):
            for states in [[state] for state in group] if is_vector else [list(group)]:
                if is_vector:
                    raw = tf.ensure_shape(tf.cast(columns[states[0].name], dtype), [None, states[0].width])
                    missing = tf.reduce_any(tf.math.is_nan(raw), axis=1, keepdims=True)
                else:
                    raw = _stack(columns, states, num_nodes, tf.as_dtype(dtype))
                    missing = tf.math.is_nan(raw)
                flagged = np.flatnonzero([state.has_missing for state in states])
                values.append(_standardize(raw, states))
                flags.append(tf.cast(tf.gather(missing, flagged, axis=1), tf.float32))
        return tf.concat([tf.zeros([num_nodes, 0]), *values, *flags], 1)

    def _token_keys(self, columns: Mapping[str, tf.Tensor], num_nodes: tf.Tensor) -> tf.Tensor:
        """Returns `row * width + feature` for each known category and each distinct known word."""
        keys = [tf.zeros([0], tf.int64)]
        for kind in ("category", "text"):
            states = self._of_kind([kind])
            if not states or self.lookup is None:
                continue
            cells = tf.reshape(_stack(columns, states, num_nodes, tf.string), [-1])
            if kind == "text":
                words = split_words(cells)
                tokens, places = words.values, words.value_rowids()
            else:
                tokens, places = strip_whitespace(cells), tf.range(tf.size(cells, tf.int64))
            prefixes = tf.gather([f"{kind}{number}:" for number in range(len(states))], places % len(states))
            slots = self.lookup(tf.strings.join([prefixes, tokens]))  # Zero for an unseen token.
            found = places // len(states) * self.width + self._numbers_width + slots - 1
            keys.append(tf.unique(tf.boolean_mask(found, slots > 0)).y)
        return tf.concat(keys, 0)

    def _of_kind(self, kinds: Collection[str]) -> list[ColumnState]:
        return [state for state in self._states if state.kind in kinds]

    def _require(self, names: Collection[str]) -> None:
        absent = [state.name for state in self._states if state.name not in names]
        if absent:
            more = f" and {len(absent) - 5} more" if len(absent) > 5 else ""
            raise ValueError(
                f"The table lacks columns that the model was trained on: {absent[:5]}{more}. "
                "Add them under these names; their cells may be blank."
            )


def _prefers_sparse(states: list[ColumnState], frame: pd.DataFrame) -> bool:
    numbers = [state for state in states if state.kind in NUMERIC_KINDS]
    nonzero_counts = {
        state.name: np.sum(state.read(frame[state.name]) != np.array(state.center, state.numeric_dtype))
        / len(frame)
        for state in numbers
    }
    number_count = sum(state.width for state in numbers)
    token_count = sum(len(state.vocabulary) for state in states)
    vector_count = sum(nonzero_counts[state.name] for state in numbers if state.kind == "vector")
    if vector_count > MAX_SPARSE_DENSITY * (number_count + token_count):
        return False
    return bool(
        any(state.kind == "text" for state in states)
        or token_count > MAX_DENSE_WIDTH
        or (
            number_count > MAX_DENSE_WIDTH
            and sum(nonzero_counts.values()) < MAX_SPARSE_DENSITY * number_count
        )
    )


def _standardize(raw: tf.Tensor, states: list[ColumnState]) -> tf.Tensor:
    """Returns `(nodes, numbers)` raw values as float32 features. They are centred in their own dtype."""
    centers = np.hstack([state.center for state in states])
    scales = np.hstack([np.array(state.scale, np.float64) for state in states])  # NaN for a 0/1 column.
    scaled = ~np.isnan(scales)
    values = raw
    if scaled.any():
        deviations = (raw - tf.constant(centers, raw.dtype)) / tf.constant(
            np.where(scaled, scales, 1), raw.dtype
        )
        values = tf.where(scaled, tf.asinh(deviations), raw)
    values = tf.where(tf.math.is_nan(raw), tf.zeros([], raw.dtype), values)
    return tf.cast(tf.clip_by_value(values, -MAX_MAGNITUDE, MAX_MAGNITUDE), tf.float32)


def _stack(
    columns: Mapping[str, tf.Tensor], states: list[ColumnState], num_nodes: tf.Tensor, dtype: tf.DType
) -> tf.Tensor:
    """Returns scalar columns side by side, as `(nodes, columns)`."""
    block = tf.stack([tf.cast(columns[state.name], dtype) for state in states])
    length = tf.shape(block, tf.int64)[1]
    with tf.control_dependencies([tf.debugging.assert_equal(length, num_nodes, "Columns differ in length.")]):
        return tf.transpose(block)


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(
            f"This model reads named columns, but the features are {type(frame).__name__}. "
            "Pass a DataFrame, or a node table to read_tables."
        )
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        raise ValueError(
            f"Two columns are named {frame.columns[frame.columns.duplicated()][0]!r}. Rename one."
        )
    return frame
