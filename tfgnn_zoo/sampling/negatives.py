"""Negative examples: pairs that are not edges, and nodes drawn by degree."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from tfgnn_zoo.graph import Graph, ranges
from tfgnn_zoo.graph.adjacency import as_rows

Seed = int | np.random.Generator


class NegativeSampler:
    """Draws non-edges of one graph, uniformly and with replacement. Make it once and draw each epoch.

    A node is never paired with itself or, in a bipartite graph, with its own side. In a directed graph
    the reverse of an edge is a non-edge.

    The non-edges are numbered in order of source and then target, and a random number is turned into its
    pair by binary search among the edges. Nothing is rejected, so a dense graph is no slower.
    """

    def __init__(self, graph: Graph) -> None:
        num_nodes = graph.num_nodes
        taken = graph.to_scipy() if graph.directed else graph.adjacency
        # Nodes are held by place, side 0 first, so that a source's possible targets are one run of places.
        if graph.node_types is None:
            self._node_at = np.arange(num_nodes)
            first_target = np.zeros(num_nodes, np.int64)
            widths = np.full(num_nodes, num_nodes)
            taken = taken + sp.eye_array(num_nodes, dtype=np.float32, format="csr")
            source_places = [0, num_nodes]
        else:
            self._node_at = np.argsort(graph.node_types, kind="stable")
            border = int(np.count_nonzero(graph.node_types == 0))
            sizes = [border, num_nodes - border]
            first_target, widths = np.repeat([border, 0], sizes), np.repeat(sizes[::-1], sizes)
            taken = taken[self._node_at][:, self._node_at].sorted_indices()
            forward, backward = taken.indptr[border] > 0, graph.directed and taken.indptr[border] < taken.nnz
            source_places = [border if backward and not forward else 0, num_nodes if backward else border]
        self._place_of = np.argsort(self._node_at)

        degrees = np.diff(taken.indptr)
        self._first_number = ranges.offsets_of(widths - degrees)
        self._pair_numbers = self._first_number[source_places]
        # Among all pairs, edges included, a pair's number is its source's origin plus its target's place.
        self._origin = ranges.offsets_of(widths)[:-1] - first_target
        self._free_before = np.repeat(self._origin, degrees) + taken.indices - np.arange(taken.nnz)

    def pairs(self, count: int, seed: Seed = 0) -> np.ndarray:
        """Returns `[count, 2]` rows of source and target, in random order.

        In a bipartite graph the sources are on side 0 or, if it is directed, on any side that edges leave.
        """
        low, high = self._pair_numbers
        if count and low == high:
            raise ValueError(
                "The graph is complete: every pair of nodes that could be linked is, so there is no negative "
                "example to draw. Keep only the edges that matter, such as the heaviest."
            )
        rng = np.random.default_rng(seed)
        numbers = np.sort(rng.integers(low, high, count))  # Searching in order is several times as fast.
        places = np.searchsorted(self._first_number, numbers, side="right") - 1
        pairs = np.column_stack([self._node_at[places], self._target_of(numbers, places)])
        return pairs.take(rng.permutation(count), axis=0)

    def has_targets(self, sources: ArrayLike) -> np.ndarray:
        """Returns a mask of the sources that are not linked to every node that they could be."""
        places = self._places(sources)
        return self._first_number[places + 1] > self._first_number[places]

    def targets(self, sources: ArrayLike, count: int = 1, seed: Seed = 0) -> np.ndarray:
        """Returns `[len(sources), count]` int32 rows that each source has no edge to."""
        places = self._places(sources)
        saturated = places[~self.has_targets(sources)]
        if saturated.size:
            raise ValueError(
                f"Row {self._node_at[saturated[0]]} is linked to every node that it could be, so it has no "
                "negative targets. Leave out such sources with has_targets(sources)."
            )
        rng = np.random.default_rng(seed)
        order = ranges.stable_order(places)
        targets = np.empty((len(places), count), np.int32)
        for chunk in ranges.chunks(np.full(len(places), count)):
            chosen = places[order[chunk], None]
            numbers = rng.integers(
                self._first_number[chosen], self._first_number[chosen + 1], (len(chosen), count)
            )
            targets[order[chunk]] = self._target_of(numbers, chosen)
        return targets

    def _places(self, sources: ArrayLike) -> np.ndarray:
        return self._place_of[as_rows(sources, len(self._place_of), "sources").ravel()]

    def _target_of(self, numbers: np.ndarray, places: np.ndarray) -> np.ndarray:
        edges_passed = np.searchsorted(self._free_before, numbers, side="right")
        return self._node_at[numbers + edges_passed - self._origin[places]]


def by_degree(graph: Graph, count: int, seed: Seed = 0, power: float = 0.75) -> np.ndarray:
    """Returns `count` rows, drawn with replacement in proportion to weighted in-degree ** `power`."""
    weights = graph.adjacency.sum(axis=1).astype(np.float64) ** power
    if not weights.any():
        raise ValueError("The graph has no edges, so nodes cannot be drawn by degree.")
    rng = np.random.default_rng(seed)
    # Only these, or rounding could hand the multinomial's remainder to an isolated last node.
    rows = np.flatnonzero(weights)
    return rng.permutation(np.repeat(rows, rng.multinomial(count, weights[rows] / weights.sum())))
