"""Blocks on the host: the part of a graph that some nodes' outputs depend on, in full or sampled."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from tfgnn_zoo.graph import Graph, ranges
from tfgnn_zoo.graph.adjacency import as_rows
from tfgnn_zoo.sampling.negatives import Seed

Fanouts = Sequence[int | None]


class HostBlock(NamedTuple):
    """An `ops.Block` as arrays."""

    adjacency: sp.csr_array
    rows: np.ndarray
    degrees: np.ndarray
    loops: np.ndarray


def whole_graph(adjacency: sp.csr_array) -> HostBlock:
    rows, loops = np.arange(adjacency.shape[0], dtype=np.int32), adjacency.diagonal()
    return HostBlock(adjacency, rows, _degrees(adjacency, loops), loops)


def checked_fanouts(fanouts: Any) -> list[int | None]:
    """Returns a count for each hop, or `None` for every neighbour, which may also be given as -1."""
    if np.ndim(fanouts) != 1 or not all(
        count is None or (isinstance(count, Integral) and (int(count) > 0 or count == -1))
        for count in fanouts
    ):
        raise ValueError(
            "fanouts must list how many neighbours to draw at each hop, such as [15, 10], with None for all "
            f"of them, not {fanouts!r}."
        )
    return [None if count is None or count == -1 else int(count) for count in fanouts]


class NeighborSampler:
    """Cuts blocks and subgraphs out of one graph, in time that depends on their size and not on the graph's.

    Neighbours are drawn uniformly and without replacement. The weights of a node's drawn edges are scaled by
    its neighbours over those drawn, so that a weighted sum is unbiased. A self loop is always kept as it is.

    Args:
        graph: A `Graph`, its adjacency, or its `HostBlock`.
    """

    def __init__(self, graph: Graph | HostBlock | sp.csr_array) -> None:
        self.adjacency: sp.csr_array = getattr(graph, "adjacency", graph)
        self.num_nodes = self.adjacency.shape[0]
        # Zeros cost nothing until they are touched, so a few nodes of a huge graph are quick to reach.
        self._places, self._lock = np.zeros(self.num_nodes, np.int32), threading.Lock()
        self._measured = np.zeros(self.num_nodes, bool)
        self._degrees, self._loops = np.zeros((2, self.num_nodes), np.float32)
        # Whether any node measured so far has them. Until one does, a draw skips two scattered reads.
        self._has_weights = self._has_loops = isinstance(graph, HostBlock)
        if isinstance(graph, HostBlock):
            self._degrees, self._loops, self._measured = graph.degrees, graph.loops, ~self._measured

    def blocks(
        self, seeds: ArrayLike, fanouts: Fanouts, seed: Seed = 0, hidden: np.ndarray | None = None
    ) -> list[HostBlock]:
        """Returns a block for each hop, in the order that layers use them. The last has `seeds` as targets.

        The first block's `rows` are those whose features are needed.

        Args:
            seeds: Rows that differ from each other.
            fanouts: How many neighbours a node gets at each hop, the seeds' own first. `None` is all.
            seed: Fixes the draw.
            hidden: `[count, 2]` places among the seeds. An edge between such a pair, either way round, gets
                a weight of zero and counts towards no degree.
        """
        rng, blocks = np.random.default_rng(seed), []
        with self._numbering(seeds) as rings:
            rows = rings[0]
            for fanout in checked_fanouts(fanouts):
                edges = self.edges_into(rows, fanout, rng)
                self._number_new(edges.indices, rings)
                rows = np.concatenate([rows, rings[-1]])
                parts = edges.data, self._places.take(edges.indices) - 1, edges.indptr
                blocks.append(self._block(sp.csr_array(parts, shape=(edges.shape[0], len(rows))), rows))
        if hidden is not None:
            self._hide(blocks, hidden)
        return blocks[::-1]

    def rings(self, seeds: ArrayLike, fanouts: Fanouts, seed: Seed = 0) -> list[np.ndarray]:
        """Returns the seeds and then, for each hop, the nodes that it is the first to reach."""
        rng = np.random.default_rng(seed)
        with self._numbering(seeds) as found:
            rings = found[:1]
            for fanout in checked_fanouts(fanouts):
                start, outer = len(found), rings[-1]
                for chunk in ranges.chunks(self._counts(outer)):
                    self._number_new(self.edges_into(outer[chunk], fanout, rng).indices, found)
                rings.append(np.concatenate([outer[:0], *found[start:]]))
        return rings

    def subgraph(self, rows: ArrayLike, hidden: np.ndarray | None = None) -> HostBlock:
        """Returns the edges among `rows` as a graph of its own, with its own degrees."""
        with self._numbering(rows) as (nodes,):
            edges = self.adjacency[nodes]
            places = self._places.take(edges.indices)
        kept = np.flatnonzero(places)
        parts = edges.data[kept], places[kept] - 1, np.searchsorted(kept, edges.indptr).astype(np.int32)
        block = whole_graph(sp.csr_array(parts, shape=(len(nodes), len(nodes))))._replace(rows=nodes)
        if hidden is not None:
            self._hide([block], hidden)
        return block

    def alone(self, rows: np.ndarray) -> HostBlock:
        """Returns a block of these nodes without any edge, for work that takes each node by itself."""
        return self._block(sp.csr_array((len(rows), len(rows)), dtype=np.float32), rows.astype(np.int32))

    def edges_into(self, rows: np.ndarray, fanout: int | None, rng: np.random.Generator) -> sp.csr_array:
        """Returns the adjacency's `rows`, each with at most `fanout` entries beside its self loop."""
        if fanout is None or fanout >= self.num_nodes:
            return self.adjacency[rows]
        self._measure(rows)
        starts, looped = self.adjacency.indptr[rows], self._loops[rows] != 0
        others = self._counts(rows) - looped
        counts = np.minimum(others, fanout) + looped
        offsets = ranges.offsets_of(counts)
        positions = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)

        crowded = np.flatnonzero(others > fanout)
        picks = starts[crowded] + _distinct_below(others[crowded], fanout, rng)
        loopers = crowded[looped[crowded]]
        if len(loopers):  # A pick of the self loop stands for the row's last entry, which was not on offer.
            is_loop = self.adjacency.indices.take(picks) == rows[crowded]
            picks = np.where(is_loop, (starts + others)[crowded], picks)
        positions[offsets[crowded] + np.arange(fanout)[:, None]] = picks

        scale = np.maximum(others / fanout, 1).astype(np.float32)
        sources = self.adjacency.indices.take(positions)
        weights = np.repeat(scale, counts)
        if self._has_weights:
            weights *= self.adjacency.data.take(positions)
        last = offsets[loopers + 1] - 1
        sources[last], weights[last] = rows[loopers], self._loops[rows[loopers]]
        return sp.csr_array((weights, sources, offsets.astype(np.int32)), shape=(len(rows), self.num_nodes))

    def _counts(self, rows: np.ndarray) -> np.ndarray:
        return self.adjacency.indptr[rows + 1] - self.adjacency.indptr[rows]

    def _block(self, adjacency: sp.csr_array, rows: np.ndarray) -> HostBlock:
        self._measure(rows)
        loops = self._loops.take(rows) if self._has_loops else np.zeros(len(rows), self._loops.dtype)
        return HostBlock(adjacency, rows, self._degrees.take(rows), loops)

    def _measure(self, rows: np.ndarray) -> None:
        """Works out the degree and the self loop of each node, the first time that it is met."""
        missing = rows[~self._measured.take(rows)]
        for chunk in ranges.chunks(self._counts(missing)):
            nodes = missing[chunk]
            edges = self.adjacency[nodes]
            self._loops[nodes] = loops = edges[np.arange(len(nodes)), nodes]
            self._has_weights |= bool((edges.data != 1).any())
            self._has_loops |= bool(loops.any())
            self._degrees[nodes], self._measured[nodes] = _degrees(edges, loops), True

    @contextmanager
    def _numbering(self, seeds: ArrayLike) -> Iterator[list[np.ndarray]]:
        """Lends `_places`, where nodes count from 1 and the seeds come first, and wipes what was written."""
        rings = [as_rows(seeds, self.num_nodes, "seeds").astype(np.int32).ravel()]
        numbers = np.arange(1, len(rings[0]) + 1)
        with self._lock:
            try:
                self._places[rings[0]] = numbers
                if len(repeated := rings[0][self._places[rings[0]] != numbers]):
                    raise ValueError(f"The seeds must differ from each other, but row {repeated[0]} repeats.")
                yield rings
            finally:
                for ring in rings:
                    self._places[ring] = 0

    def _number_new(self, nodes: np.ndarray, rings: list[np.ndarray]) -> None:
        """Adds a ring of those `nodes` that have no place yet, in ascending order, and gives them places."""
        new, first = np.sort(nodes[self._places.take(nodes) == 0]), sum(map(len, rings)) + 1
        rings.append(new[np.diff(new, prepend=-1) != 0].astype(np.int32))
        self._places[rings[-1]] = np.arange(first, first + len(rings[-1]), dtype=np.int32)

    def _hide(self, blocks: list[HostBlock], pairs: np.ndarray) -> None:
        pairs = pairs[pairs[:, 0] != pairs[:, 1]].astype(np.int64)
        if not len(pairs) or not blocks:
            return
        count, rows = pairs.max() + 1, blocks[0].rows
        keys = np.unique(np.vstack([pairs, pairs[:, ::-1]]) @ [count, 1])
        target, source = np.divmod(keys, count)
        lost = np.bincount(target, self.adjacency[rows[target], rows[source]], count)
        for adjacency, _, degrees, _ in blocks:
            # Rounding may leave a trace of degree to a node that has lost every edge.
            degrees[:count] = np.where(degrees[:count] > lost * (1 + 1e-6), degrees[:count] - lost, 0)
            entries = np.flatnonzero(adjacency.indices[: adjacency.indptr[count]] < count)
            targets = np.searchsorted(adjacency.indptr, entries, side="right") - 1
            adjacency.data[entries[ranges.find(keys, targets * count + adjacency.indices[entries])[0]]] = 0


def _degrees(edges: sp.csr_array, loops: np.ndarray) -> np.ndarray:
    totals, filled = np.zeros(edges.shape[0]), np.flatnonzero(np.diff(edges.indptr))
    totals[filled] = np.add.reduceat(edges.data, edges.indptr[filled], dtype=np.float64)
    return (totals - loops).astype(np.float32)


def _distinct_below(sizes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Returns `[count, len(sizes)]`: in each column, a uniform set of numbers below its size.

    This is Floyd's algorithm, whose cost does not depend on the sizes, so a hub costs nothing extra.
    """
    picks = np.empty((count, len(sizes)), np.int32)
    for step in range(count if len(sizes) else 0):
        bound = sizes - (count - step - 1)
        draws = (rng.random(len(sizes)) * bound).astype(np.int32)
        picks[step] = np.where((picks[:step] == draws).any(axis=0), bound - 1, draws)
    return picks
