"""The kind of a `Graph`'s feature column, and the float64 array that a model reads from a numeric one."""

import numpy as np
import pandas as pd

from tfgnn_zoo.graph.columns import get_vector_width
from tfgnn_zoo.tables import kinds

NUMERIC_KINDS = ("number", "boolean", "datetime", "vector")
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
_SECOND = np.timedelta64(1, "s")


def infer_feature_kind(column: pd.Series) -> str:
    """Like `infer_kind`, but also recognises lists, durations, date objects and ISO 8601 text."""
    if kinds.contains_lists(column):
        return "vector"
    if column.dtype.kind == "m":
        return "number"
    kind = kinds.infer_kind(column)
    if kind in ("category", "text") and kinds.get_dtype_kind(column.dtype) is None:
        times, invalid = kinds.parse_datetimes(column)
        return "datetime" if times.notna().any() and not invalid.any() else kind
    return kind


def to_float_array(column: pd.Series, kind: str, width: int | None = None) -> np.ndarray:
    """Returns a column of one of the `NUMERIC_KINDS` as float64, with NaN where it is missing.

    A datetime is in Unix seconds, and a duration in seconds. A vector gives shape `(rows, width)`.

    Raises:
        ValueError: If a cell is not of that kind, or is out of the range of float32.
    """
    if kind == "vector":
        values, invalid = kinds.parse_vectors(column, width or get_vector_width(column))
        expected = f"a list of {values.shape[1] or 'one or more'} finite numbers"
        invalid = invalid | kinds.out_of_range(values).any(axis=1) | (values.shape[1] == 0)
    elif kind == "datetime":
        times, invalid = kinds.parse_datetimes(column)
        values, expected = _to_seconds(times - _EPOCH), "a datetime or an ISO 8601 date"
    else:
        numbers = pd.Series(_to_seconds(column)) if column.dtype.kind == "m" else column
        values, invalid = kinds.parse_numbers(numbers)
        invalid, expected = invalid | kinds.out_of_range(values), f"a finite {kind}"
    if invalid.any():
        row = int(invalid.argmax())
        raise ValueError(
            f"Column {column.name!r}, row {row}: {str(column.iloc[row])[:200]!r} is not {expected}. "
            "Correct it, or leave the cell blank."
        )
    return values


def _to_seconds(durations: pd.Series) -> np.ndarray:
    return (durations / _SECOND).to_numpy(np.float64, na_value=np.nan)
