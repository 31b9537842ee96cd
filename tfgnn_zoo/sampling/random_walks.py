"""Random walks, and the pairs of nodes that they bring together."""

import numpy as np
from numpy.typing import ArrayLike

from tfgnn_zoo.graph import Graph, ranges
from tfgnn_zoo.graph.adjacency import as_rows
from tfgnn_zoo.sampling.negatives import Seed, by_degree

ENDED = -1


def walks(graph: Graph, starts: ArrayLike | None = None, length: int = 5, seed: Seed = 0) -> np.ndarray:
    """Returns `[len(starts), length + 1]` rows: each start, every node by default, and `length` steps.

    A step follows an edge from source to target, picked in proportion to its weight. A walk that reaches
    a node with no way out is padded with -1.
    """
    if length < 1:
        raise ValueError(f"length is the number of steps and must be at least 1, not {length}.")
    nodes = (
        np.arange(graph.num_nodes) if starts is None else as_rows(starts, graph.num_nodes, "starts").ravel()
    )
    outgoing = graph.to_scipy() if graph.directed else graph.adjacency
    degrees = np.diff(outgoing.indptr)
    weighted = bool((outgoing.data != outgoing.data[:1]).any())
    if weighted:
        # Each node's weights are scaled to sum to 1, so that heavy edges cost light ones no precision.
        shares = outgoing.data / np.repeat(outgoing @ np.ones(graph.num_nodes), degrees)
        cumulative = np.concatenate([[0], np.cumsum(shares)])

    rng = np.random.default_rng(seed)
    visited = np.full((length + 1, len(nodes)), ENDED)
    visited[0] = nodes
    walkers = np.arange(len(nodes))
    for step in range(1, length + 1):
        can_move = np.flatnonzero(degrees[nodes])
        if weighted:  # Searching in order is several times as fast.
            can_move = can_move[ranges.stable_order(nodes[can_move])]
        walkers, nodes = walkers[can_move], nodes[can_move]
        first, draws = outgoing.indptr[nodes], rng.random(len(nodes))
        if weighted:
            edges = np.searchsorted(cumulative, cumulative[first] + draws, side="right") - 1
            edges = np.minimum(edges, first + degrees[nodes] - 1)
        else:
            edges = first + (draws * degrees[nodes]).astype(np.int64)
        visited[step, walkers] = nodes = outgoing.indices[edges]
    return visited.T


def walk_partners(graph: Graph, length: int, negatives: int, seed: Seed = 0) -> tuple[np.ndarray, np.ndarray]:
    """Returns, for every node, the `length` nodes of one walk from it and then `negatives` drawn by degree.

    The second result is `[nodes, length]`, and false where the walk had ended or was back at its start.
    In such a place the partner is the node itself.
    """
    if not graph.adjacency.nnz or graph.adjacency.nnz == np.count_nonzero(graph.adjacency.diagonal()):
        raise ValueError("The graph has no edge between two nodes, so a walk meets nobody.")
    rng = np.random.default_rng(seed)
    visited = walks(graph, length=length, seed=rng)
    starts, steps = visited[:, :1], visited[:, 1:]
    met = (steps != ENDED) & (steps != starts)
    drawn = by_degree(graph, graph.num_nodes * negatives, rng).reshape(-1, negatives)
    return np.concatenate([np.where(met, steps, starts), drawn], axis=1, dtype=np.int32), met
