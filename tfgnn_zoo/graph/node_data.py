"""Checks on what a graph holds per node. Each returns what the caller cannot change later."""

import mmap
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike

from tfgnn_zoo.graph import columns, precision, ranges
from tfgnn_zoo.graph.adjacency import HOLDERS, as_rows

Features: TypeAlias = np.ndarray | sp.csr_array | pd.DataFrame | None
MAX_FEATURE = 1e18  # Its square, as in a variance or an optimizer's second moment, is finite in float32.
_COPIES_ON_WRITE = not pd.__version__.startswith("2.")


def read_only(values: Any) -> Any:
    """Locks an array, or a sparse matrix's arrays, against writes."""
    for array in (values.data, values.indices, values.indptr) if sp.issparse(values) else (values,):
        array.flags.writeable = False
    return values


def lent(features: Features) -> Features:
    """Returns features through which the graph's own cannot be changed. A DataFrame cannot be locked."""
    return features.copy(deep=not _COPIES_ON_WRITE) if isinstance(features, pd.DataFrame) else features


def checked_features(features: Any, num_nodes: int) -> Features:
    if features is None:
        return None
    if isinstance(features, pd.DataFrame):
        check_length("features", len(features), num_nodes)
        return columns.copy_frame(features) if features.shape[1] else None
    with np.errstate(over="ignore"):
        if sp.issparse(features):
            matrix = sp.csr_array(features, dtype=np.float32, copy=True)
            matrix.check_format(full_check=True)
            matrix.sum_duplicates()
        else:
            matrix = np.array(features, np.float32, order="C", copy=None if is_mapped(features) else True)
    if matrix.ndim != 2:
        raise ValueError(f"features must have shape (nodes, width), not {matrix.shape}.")
    check_length("features", matrix.shape[0], num_nodes)
    if not matrix.shape[1]:
        return None
    _check_finite(matrix)
    _check_offsets(features, matrix)
    return read_only(matrix)


def _check_offsets(features: Any, matrix: Any) -> None:
    """Rejects a dense column, such as Unix times, whose variation is mostly lost in the cast to float32."""
    if sp.issparse(matrix) or getattr(features, "dtype", None) == np.float32:
        return
    large = np.flatnonzero(np.abs(matrix[0]) > precision.MAX_EXACT_INTEGER)
    suspects = large[np.ptp(matrix[:, large], axis=0) < np.abs(matrix[0, large]) / precision.MAX_OFFSET_RATIO]
    original = np.asarray(features) if suspects.size else matrix
    for index in suspects:
        given_count, kept_count = len(np.unique(original[:, index])), len(np.unique(matrix[:, index]))
        if kept_count < given_count:
            raise ValueError(
                f"features[:, {index}] has {given_count:,} distinct values near {matrix[0, index]:.3g}, but "
                f"float32 keeps only {kept_count:,}. Subtract the column's mean, or pass a DataFrame, whose "
                "columns are centred in float64."
            )


def is_mapped(values: Any) -> bool:
    """Whether an array is a view of a file that is memory-mapped read-only."""
    while isinstance(values, np.ndarray):
        values = values.base
    return isinstance(values, mmap.mmap) and memoryview(values).readonly


def _check_finite(matrix: Any) -> None:
    values = matrix.data if sp.issparse(matrix) else matrix.reshape(-1)
    for start in range(0, len(values), ranges.CHUNK_SIZE):
        chunk = values[start : start + ranges.CHUNK_SIZE]
        if chunk.min() >= -MAX_FEATURE and chunk.max() <= MAX_FEATURE:  # False for NaN.
            continue
        first = start + int((np.abs(chunk) <= MAX_FEATURE).argmin())
        row, column = divmod(first, matrix.shape[1])
        if sp.issparse(matrix):
            row, column = np.searchsorted(matrix.indptr, first, side="right") - 1, matrix.indices[first]
        if np.isfinite(values[first]):
            raise ValueError(
                f"features[{row}, {column}] is {values[first]:.3g}, but a magnitude above {MAX_FEATURE:g} "
                "overflows float32 in a model. Rescale the column, or pass a DataFrame."
            )
        raise ValueError(
            f"features[{row}, {column}] is {'NaN' if np.isnan(values[first]) else 'infinite'}. Fill it in, "
            "or pass a DataFrame, whose missing values are handled."
        )


def checked_ids(ids: ArrayLike | None, num_nodes: int) -> np.ndarray:
    if ids is None:
        return read_only(np.arange(num_nodes))
    index = pd.Index(ids, tupleize_cols=False)
    check_length("ids", len(index), num_nodes)
    # Ids are looked up and written out as text, where 1 and "1" are the same.
    compared = index.astype(str) if index.dtype == object else index
    if compared.has_duplicates:
        raise ValueError(
            f"The id {index[compared.duplicated()].tolist()[0]!r} belongs to more than one node."
        )
    return read_only(index.to_numpy(copy=True))


def checked_node_types(node_types: ArrayLike | None, adjacency: sp.csr_array) -> np.ndarray | None:
    if node_types is None:
        return None
    sides = np.array(node_types)
    if sides.ndim != 1 or not np.isin(sides, (0, 1)).all():
        raise ValueError("node_types must hold a 0 or a 1 per node, one value for each side of the graph.")
    check_length("node_types", len(sides), adjacency.shape[0])
    from_side = [adjacency @ (sides == side).astype(np.float32) for side in (0, 1)]
    within = np.flatnonzero(np.where(sides == 0, *from_side))
    if within.size:
        sources = adjacency[within[:1]].indices
        raise ValueError(
            f"The edge from row {sources[sides[sources] == sides[within[0]]][0]} to row {within[0]} joins "
            "two nodes of one type, but node_types describes a bipartite graph."
        )
    return read_only(sides.astype(np.int8))


def checked_split(split: dict[str, ArrayLike], num_rows: int, row_name: str) -> dict[str, np.ndarray]:
    """Returns each part's rows. A part is given as rows or as a boolean mask."""
    parts = {}
    owners = np.full(num_rows, -1, np.int8)
    for number, (name, values) in enumerate(split.items()):
        rows = np.array(values)
        if rows.ndim != 1:
            raise ValueError(f"{name} must be a list of rows or a mask, but its shape is {rows.shape}.")
        if rows.dtype == bool:
            check_length(f"The {name} mask", len(rows), num_rows, row_name)
            rows = np.flatnonzero(rows)
        elif len(rows) == num_rows > 2 and np.isin(rows, (0, 1)).all():
            raise ValueError(f"{name} looks like a mask of 0 and 1. Pass it as booleans, or list the rows.")
        rows = pd.unique(as_rows(rows, num_rows, name, row_name))
        taken = rows[owners[rows] >= 0]
        if taken.size:
            raise ValueError(
                f"Row {taken[0]} is in both {list(split)[owners[taken[0]]]} and {name}, which would leak "
                "its label. The parts of a split must not overlap."
            )
        owners[rows] = number
        parts[name] = read_only(rows)
    return parts


def check_length(name: str, length: int, num_rows: int, row_name: str = "nodes") -> None:
    if length != num_rows:
        raise ValueError(f"{name} has {length} rows, but the {HOLDERS[row_name]} has {num_rows} {row_name}.")
