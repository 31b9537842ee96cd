"""Copies of DataFrame columns that share no writable memory with the original, and the vector dtype."""

import copy

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_COMPONENT_TYPE_CHECKS = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)


def copy_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Returns a deep copy with a default index. Lists of numbers of one length get the vector dtype."""
    result = frame.reset_index(drop=True).rename(columns=str).copy(deep=True)
    for index, dtype in enumerate(frame.dtypes):
        # pandas copies neither the cells of an object column nor Arrow buffers, which may view NumPy arrays.
        if isinstance(dtype, pd.ArrowDtype):
            result.isetitem(index, _copy_arrow_column(result.iloc[:, index]))
        elif dtype == np.dtype(object):
            result.isetitem(index, _copy_object_column(result.iloc[:, index]))
    return result


def get_vector_width(column: pd.Series) -> int | None:
    """Returns the width of a column with the vector dtype, and `None` for any other column."""
    return getattr(getattr(column.dtype, "pyarrow_dtype", None), "list_size", None)


def to_vector_column(matrix: np.ndarray) -> pd.Series:
    """Returns a copy of a `(rows, width)` matrix with the vector dtype. A row of only NaN becomes null."""
    matrix = np.array(matrix, np.float64, order="C")
    missing = pa.array(np.isnan(matrix).all(axis=1))
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1], mask=missing)
    return pd.Series(pd.arrays.ArrowExtensionArray(vectors))


def _copy_arrow_column(column: pd.Series) -> pd.Series:
    chunks = pa.chunked_array(pa.array(column)).chunks
    if column.dtype.kind == "U" or not chunks:
        return column
    array = pa.concat_arrays(chunks)
    vectors = _convert_to_vectors(array)
    return pd.Series(pd.arrays.ArrowExtensionArray(array)) if vectors is None else vectors


def _copy_object_column(column: pd.Series) -> pd.Series:
    if not any(map(pd.api.types.is_list_like, column)):
        return column
    try:
        vectors = _convert_to_vectors(pa.array(column, from_pandas=True))
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        vectors = None  # `ColumnEncoder` reports the invalid row, if a model uses the column.
    return column.map(copy.deepcopy) if vectors is None else vectors


def _convert_to_vectors(array: pa.Array) -> pd.Series | None:
    """Returns `None` unless the array holds lists of numbers, and all that are not empty have one length."""
    if not isinstance(array.type, _LIST_TYPES):
        return None
    if not any(is_type(array.type.value_type) for is_type in _COMPONENT_TYPE_CHECKS):
        return None
    lengths = np.asarray(pc.list_value_length(array).fill_null(0))
    width = getattr(array.type, "list_size", lengths.max(initial=0))
    if not width or not np.isin(lengths, (0, width)).all():
        return None
    matrix = np.full((len(array), width), np.nan)
    matrix[lengths > 0] = np.asarray(pc.list_flatten(array).cast(pa.float64(), safe=False)).reshape(-1, width)
    return to_vector_column(matrix)
