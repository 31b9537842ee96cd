"""Predictions from a graph's edges alone, with nothing to train, for a model to be compared against.

Both baselines ignore self loops.
"""

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from tfgnn_zoo.graph import Graph, ranges
from tfgnn_zoo.graph.adjacency import as_pairs

_CHUNK_CELLS = 2**21
_MIN_CHUNK_COLUMNS = 16


def adamic_adar(graph: Graph, pairs: ArrayLike) -> np.ndarray:
    """Returns, for each of `[count, 2]` pairs, the sum of 1 / log(degree) over its common neighbours.

    Weights and direction are ignored. A pair costs the smaller of its two degrees, so hubs are cheap. For
    held-out edges, pass the split's `train_graph`. The two sides of a bipartite graph share no neighbours.
    """
    first, second = as_pairs(pairs, graph.num_nodes).T
    adjacency = _get_loopless_adjacency(graph, symmetrize=True)
    degrees = np.diff(adjacency.indptr)
    rarity = 1 / np.log(np.maximum(degrees, 2))
    edge_keys = np.repeat(np.arange(graph.num_nodes), degrees) * graph.num_nodes + adjacency.indices

    smaller = np.where(degrees[first] <= degrees[second], first, second)
    larger = first + second - smaller
    order = np.argsort(larger)  # So that one search after another falls among the same node's edges.
    scores = np.zeros(len(order))
    for chunk in ranges.chunks(degrees[smaller[order]]):
        chosen = order[chunk]
        entries, lengths = ranges.positions_in(adjacency.indptr, smaller[chosen])
        neighbors, owners = adjacency.indices[entries], np.repeat(np.arange(len(chosen)), lengths)
        common, _ = ranges.find(edge_keys, larger[chosen][owners] * graph.num_nodes + neighbors)
        scores[chosen] = np.bincount(owners[common], rarity[neighbors[common]], len(chosen))
    return scores


def label_propagation(
    graph: Graph, alpha: float = 0.9, steps: int = 50, symmetrize: bool = False
) -> np.ndarray:
    """Spreads the training labels along the edges (Zhou et al., 2004).

        F <- alpha D_in^-1/2 A D_out^-1/2 F + (1 - alpha) Y, starting from F = Y

    Only the labels of `"train"` are read, or all of them if the graph has no split. Each node gets the
    weighted mean of the labels that reach it, or the mean of them all if none does. In a directed graph
    labels go from source to target only, unless `symmetrize=True` adds the reverse of each edge. The NaN
    cells of a label matrix are left out, column by column.

    Returns:
        `[nodes, classes]` probabilities for classes; for values, an array shaped like `graph.labels`.
    """
    if not 0 < alpha < 1 or steps < 1:
        raise ValueError(f"alpha must be between 0 and 1 and steps at least 1, not {alpha} and {steps}.")
    rows = graph.labelled_rows("train" if graph.split else None)
    if graph.labels is None or not rows.size:
        raise ValueError("Label propagation needs at least one labelled training node.")

    adjacency = _get_loopless_adjacency(graph, symmetrize).astype(np.float64)
    target_scale, source_scale = (
        sp.diags_array(np.where(degrees > 0, degrees, 1) ** -0.5)
        for degrees in (adjacency.sum(axis=1), adjacency.sum(axis=0))
    )
    spread = alpha * (target_scale @ adjacency @ source_scale)

    labels, are_classes = graph.labels[rows], graph.labels.dtype.kind == "i"
    shape = (graph.num_nodes, graph.count_classes()) if are_classes else graph.labels.shape
    result = np.empty(shape, np.float32 if are_classes else labels.dtype)
    columns = result.reshape(graph.num_nodes, -1)
    # In chunks of columns, so that many classes need little memory beyond the result's.
    chunk_size = max(_CHUNK_CELLS // graph.num_nodes, _MIN_CHUNK_COLUMNS)
    for start in range(0, columns.shape[1], chunk_size):
        chunk = np.arange(start, min(start + chunk_size, columns.shape[1]))
        values = labels[:, None] == chunk if are_classes else labels.reshape(len(rows), -1)[:, chunk]
        columns[:, start : start + chunk_size] = _propagate_columns(spread, rows, values, alpha, steps)
    return result


def _propagate_columns(
    spread: sp.csr_array, rows: np.ndarray, values: np.ndarray, alpha: float, steps: int
) -> np.ndarray:
    """Returns each node's weighted mean of the known `values`, which belong to `rows`."""
    known, width = ~np.isnan(values), values.shape[1]
    # The further columns spread a 1 from each known cell, which is the weight to divide by.
    given = np.hstack([np.where(known, values, 0), known[:, :1] if known.all() else known], dtype=np.float64)
    state = np.zeros((spread.shape[0], given.shape[1]))
    state[rows] = given
    for _ in range(steps):
        state = spread @ state
        state[rows] += (1 - alpha) * given
    means = np.tile(given[:, :width].sum(axis=0) / np.maximum(known.sum(axis=0), 1), (len(state), 1))
    return np.divide(state[:, :width], state[:, width:], out=means, where=state[:, width:] > 0)


def _get_loopless_adjacency(graph: Graph, symmetrize: bool) -> sp.csr_array:
    adjacency = graph.adjacency
    if symmetrize and graph.directed:
        adjacency = adjacency.maximum(adjacency.T)
    return (adjacency - sp.diags_array(adjacency.diagonal(), format="csr")).sorted_indices()
