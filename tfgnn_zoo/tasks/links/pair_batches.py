"""Batches of pairs, each with just the part of the graph that a decoder reads to score them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf

from tfgnn_zoo.graph import Graph, ranges
from tfgnn_zoo.tasks.links.decoders import DECODERS, CommonNeighborDecoder, DotDecoder
from tfgnn_zoo.tasks.links.neighbors import Neighbors

# What a pair costs beside its neighbours, which keeps a chunk's vectors to some tens of megabytes.
_PAIR_COST = 128


class PairBatch(NamedTuple):
    """Some pairs, in terms of places among a batch's nodes.

    Attributes:
        pairs: `(count, 2)`, int64.
        lists: For each end of a pair, the neighbours that it shares with the other end.
        degrees: As `DotDecoder.degrees` gives them for the whole graph, a row for each of the batch's nodes.
    """

    pairs: tf.Tensor
    lists: Neighbors
    degrees: tf.Tensor

    def logits(self, decoder: DotDecoder, vectors: tf.Tensor) -> tf.Tensor:
        states = decoder.node_states(vectors[: tf.shape(self.degrees)[0]], self.degrees)
        return decoder.score(states, self.lists, self.pairs)


class PairBatcher:
    """Finds the nodes whose vectors some pairs need: their ends, and any common neighbours."""

    def __init__(self, graph: Graph, decoder: DotDecoder) -> None:
        if type(decoder) not in DECODERS.values():
            raise ValueError(
                f"A batch holds only what the decoders {', '.join(DECODERS)} read of a graph, and "
                f"{type(decoder).__name__} may read more. Leave out batch_size, fanouts and subgraphs."
            )
        self._graph, self._pools = graph, isinstance(decoder, CommonNeighborDecoder)
        self._linked = graph.adjacency + graph.adjacency.T if graph.directed else graph.adjacency
        matrices = (self._linked, graph.adjacency)[: 1 + graph.directed]
        looped = graph.adjacency.diagonal() != 0
        self._degrees = np.stack([np.diff(matrix.indptr) - looped for matrix in matrices], 1)

    def chunks(self, pairs: np.ndarray) -> Iterator[slice]:
        """Yields slices of `pairs` whose batches take bounded memory."""
        return ranges.chunks(_PAIR_COST + self._degrees[pairs, 0].sum(axis=1) * self._pools)

    def batch(self, pairs: np.ndarray, hidden: int = 0) -> tuple[np.ndarray, PairBatch]:
        """Returns the rows of the batch's nodes, and the batch. The first `hidden` pairs lose their edges."""
        size = self._graph.num_nodes
        gone = np.unique(np.vstack([pairs[:hidden], pairs[:hidden, ::-1]]) @ [size, 1])
        ends, shared = self._common(pairs, gone)
        places, nodes = pd.factorize(np.concatenate([pairs.ravel(), shared]))
        local, count = places[: pairs.size].reshape(-1, 2), len(nodes)

        keys = np.unique(local[ends] * count + places[pairs.size :, None])
        counts = np.bincount(keys // count, minlength=count)
        lists = Neighbors(*(tf.constant(part, tf.int64) for part in (keys, counts.cumsum() - counts, counts)))

        degrees = self._degrees[nodes].astype(np.float32)
        if len(gone):
            target, source = np.divmod(gone, size)
            losers = pd.Index(nodes).get_indexer(target)
            for column, matrix in zip(degrees.T, (self._linked, self._graph.adjacency), strict=False):
                column -= np.bincount(losers, matrix[target, source] != 0, count)
        return nodes, PairBatch(tf.constant(local, tf.int64), lists, tf.constant(degrees))

    def _common(self, pairs: np.ndarray, gone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns, for each common neighbour of each pair, the pair's place and that neighbour."""
        if not self._pools:
            return np.zeros(0, int), np.zeros(0, int)
        first, second = (self._linked[ends].astype(bool) for ends in pairs.T)
        places, shared = first.multiply(second).nonzero()
        ends = pairs[places]
        cut = ranges.find(gone, ends * self._graph.num_nodes + shared[:, None])[0] | (ends == shared[:, None])
        return places[~cut.any(axis=1)], shared[~cut.any(axis=1)]
