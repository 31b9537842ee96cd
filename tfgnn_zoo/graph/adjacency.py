"""Edge lists to a canonical CSR adjacency, indexed `[target, source]`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from tfgnn_zoo.graph.precision import FLOAT32_MAX

# TensorFlow's CSR kernels index with int32.
MAX_SIZE = 2**31 - 1
MIN_WEIGHT = float(np.finfo(np.float32).tiny)  # TensorFlow flushes subnormal numbers to zero.
MAX_WEIGHTED_DEGREE = 1e38
MERGES = ("sum", "mean", "min", "max")
HOLDERS = {"nodes": "graph", "graphs": "collection"}


def as_rows(values: ArrayLike, num_rows: int, name: str, row_name: str = "nodes") -> np.ndarray:
    """Returns `values` as int64 row numbers, refusing any that is not a node's."""
    rows = np.asarray(values)
    whole = rows.dtype.kind in "iu" or (rows.dtype.kind == "f" and (rows == np.floor(rows)).all())
    if rows.size and not whole:
        raise ValueError(
            f"{name} must hold whole row numbers, not {rows.dtype} values. "
            "For nodes with names, use graph.rows(ids) or zoo.read_tables."
        )
    if rows.size and (rows.min() < 0 or rows.max() >= num_rows):
        position = np.argwhere((rows < 0) | (rows >= num_rows))[0]
        whole_set = f"a {HOLDERS[row_name]} of {num_rows} {row_name}"
        raise ValueError(
            f"{name}{position.tolist()} is {rows[tuple(position)]}, out of range for {whole_set} "
            f"(rows 0 to {num_rows - 1})."
        )
    return rows.astype(np.int64, copy=False)


def as_pairs(values: ArrayLike, num_nodes: int) -> np.ndarray:
    """Returns `values` as `[count, 2]` rows of nodes: a source and a target each."""
    pairs = as_rows(values, num_nodes, "pairs")
    if pairs.size and (pairs.ndim != 2 or pairs.shape[1] != 2):
        raise ValueError(f"pairs must have shape (count, 2), a source and a target each, not {pairs.shape}.")
    return pairs.reshape(-1, 2)


def adjacency_from_edges(
    source: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None,
    *,
    num_nodes: int,
    directed: bool,
    merge: str | None,
    ids: Sequence[Any] | np.ndarray | None,
) -> sp.csr_array:
    """Merges repeated edges and, unless `directed`, adds the reverses. `ids` name nodes in errors."""
    if not 0 < num_nodes <= MAX_SIZE:
        raise ValueError(f"num_nodes must be between 1 and {MAX_SIZE:,}, not {num_nodes:,}.")
    if merge is not None and merge not in MERGES:
        raise ValueError(f"merge must be one of {', '.join(MERGES)}, not {merge!r}.")
    sources, targets = as_rows(source, num_nodes, "source"), as_rows(target, num_nodes, "target")
    weights = np.ones(sources.shape, np.float32) if weight is None else as_weights(weight)
    if sources.ndim != 1 or not sources.shape == targets.shape == weights.shape:
        shapes = f"{sources.shape} and {targets.shape}" + ("" if weight is None else f" and {weights.shape}")
        raise ValueError(f"source, target and any weight must be lists of one length, not {shapes}.")

    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    keys = targets * num_nodes + sources
    if weight is None and merge != "sum":
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) != 0]
        weights = weights[: len(keys)]
    else:
        keys, weights = _merge_repeats(keys, weights, merge, num_nodes, ids)

    row_starts = np.searchsorted(keys, np.arange(num_nodes + 1) * num_nodes)
    matrix = sp.csr_array((weights, keys % num_nodes, row_starts), shape=(num_nodes, num_nodes))
    return matrix if directed else matrix.maximum(matrix.T)


def as_weights(values: ArrayLike) -> np.ndarray:
    """Returns `values` as float32 edge weights. A negative one would give a degree no square root."""
    weights = np.asarray(values)
    weights = weights if weights.dtype == np.float32 else weights.astype(np.float64, copy=False)
    invalid = np.flatnonzero(~((weights >= MIN_WEIGHT) & (weights <= FLOAT32_MAX) | (weights == 0)))
    if invalid.size:
        raise ValueError(
            f"Edge {invalid[0]} has weight {weights.flat[invalid[0]]}. Weights must be finite and not "
            f"negative: 0 for no edge, or from {MIN_WEIGHT:.3g} to {FLOAT32_MAX:.3g}, the range of float32. "
            "Rescale or clip them."
        )
    return weights.astype(np.float32, copy=False)


def _check_weighted_degrees(adjacency: sp.csr_array) -> None:
    if float(adjacency.data.max(initial=0)) * adjacency.shape[0] <= MAX_WEIGHTED_DEGREE:
        return
    weights = adjacency.astype(np.float64)
    degrees = np.maximum(weights.sum(axis=0), weights.sum(axis=1))
    if degrees.max() > MAX_WEIGHTED_DEGREE:
        raise ValueError(
            f"The edge weights of row {degrees.argmax()} sum to {degrees.max():.3g}, but a sum above "
            f"{MAX_WEIGHTED_DEGREE:g} overflows float32 in a model. Rescale weight, or take its logarithm."
        )


def _merge_repeats(
    keys: np.ndarray, weights: np.ndarray, merge: str | None, num_nodes: int, ids: Any
) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(keys, kind="stable")
    keys, weights = keys[order], weights[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    if merge in ("sum", "mean"):
        totals = np.add.reduceat(weights, starts, dtype=np.float64)
        counts = np.diff(starts, append=len(keys)) if merge == "mean" else 1
        return keys[starts], as_weights(totals / counts)
    lowest, highest = np.minimum.reduceat(weights, starts), np.maximum.reduceat(weights, starts)
    conflicts = np.flatnonzero(lowest != highest)
    if merge is None and conflicts.size:
        first = conflicts[0]
        target, source = (row if ids is None else ids[row] for row in divmod(keys[starts[first]], num_nodes))
        raise ValueError(
            f"The edge from {source} to {target} is given with different weights, {lowest[first]:g} and "
            f"{highest[first]:g}. Say how to merge repeats: merge= one of {', '.join(MERGES)}."
        )
    return keys[starts], lowest if merge == "min" else highest


def canonical(matrix: Any, directed: bool) -> sp.csr_array:
    """Returns a checked, sorted float32 copy of a square matrix, without stored zeros."""
    if sp.issparse(matrix) and max(matrix.shape) > MAX_SIZE:
        raise ValueError(f"The graph has {max(matrix.shape):,} nodes; the limit is {MAX_SIZE:,}.")
    # Cast only after the weights are checked, or one that underflows would be dropped as a stored zero.
    is_float32 = getattr(matrix, "dtype", None) == np.float32
    adjacency = sp.csr_array(matrix, dtype=np.float32 if is_float32 else np.float64, copy=True)
    if adjacency.ndim != 2 or adjacency.shape[0] != adjacency.shape[1] or adjacency.shape[0] == 0:
        raise ValueError(f"The adjacency must be square and not empty, but its shape is {adjacency.shape}.")
    if adjacency.nnz > MAX_SIZE:
        raise ValueError(f"The graph has {adjacency.nnz:,} stored edges; the limit is {MAX_SIZE:,}.")
    adjacency.check_format(full_check=True)
    adjacency.sum_duplicates()
    adjacency.eliminate_zeros()
    adjacency.data = as_weights(adjacency.data)
    _check_weighted_degrees(adjacency)
    if not directed and (adjacency != adjacency.T).nnz:
        raise ValueError("An undirected graph needs a symmetric adjacency. Pass directed=True.")
    adjacency.indices = adjacency.indices.astype(np.int32, copy=False)
    adjacency.indptr = adjacency.indptr.astype(np.int32, copy=False)
    return adjacency
