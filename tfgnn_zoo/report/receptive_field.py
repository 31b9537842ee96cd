"""Builds a node's gated receptive field: the exact one, or a sample of bounded size."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
import tensorflow as tf

from tfgnn_zoo import ops, tensors
from tfgnn_zoo.report.gating import GatedField
from tfgnn_zoo.sampling.blocks import HostBlock, NeighborSampler, whole_graph

_SAMPLED_EDGES_PER_HOP = 2**17
_BACKGROUND_LINKS = 2**12
_HOPS_IF_UNKNOWN = 2


class FieldBuilder:
    """Extracts `GatedField`s around `node` from a whole graph's block. Gate i is that of `neighbors[i]`.

    Args:
        hops: The depth of the receptive field, or `None` for an encoder that takes a square adjacency.
    """

    def __init__(
        self, graph: ops.Block, node: int, neighbors: np.ndarray, directed: bool, hops: int | None
    ) -> None:
        self._node, self._neighbors, self._directed, self._hops = node, neighbors, directed, hops
        whole, count = whole_graph(tensors.to_host(graph.adjacency)), len(neighbors)
        self._gate_indices = np.full(len(whole.rows), count + 1, np.int32)
        self._gate_indices[neighbors], self._gate_indices[node] = np.arange(count), count
        # Gated weights are added to the other degrees, since subtracting them would leave rounding errors.
        edges = whole.adjacency
        ungated = sp.csr_array(
            (edges.data * (self._get_edge_gates(whole) == count), edges.indices, edges.indptr), edges.shape
        )
        self._whole = whole._replace(degrees=whole_graph(ungated).degrees)
        self._incoming_weights, self._graph_rows = edges[[node]].toarray()[0], graph.rows.numpy()

    def build_exact(self) -> GatedField:
        """Returns every edge that the node's output depends on. Without `hops`, that is the whole graph."""
        if not self._hops:
            return self._create_field([self._whole], self._node)
        return self._create_field(NeighborSampler(self._whole).blocks([self._node], [None] * self._hops), 0)

    def build_sampled(self, links: np.ndarray) -> GatedField:
        """Returns an approximation that keeps the node's links at the indices `links`, and samples the rest.

        Sampled edges are reweighted to stand for those that are left out. The degrees stay exact.
        """
        count = len(self._neighbors)
        sample = np.random.default_rng(0).choice(count, min(count, _BACKGROUND_LINKS), replace=False)
        background = self._neighbors[np.setdiff1d(sample, links)]
        weights = self._incoming_weights
        own_edges = np.zeros_like(weights)
        own_edges[background] = weights[background] * ((count - len(links)) / max(len(background), 1))
        kept = np.append(self._neighbors[links], self._node)
        own_edges[kept] = weights[kept]

        sampler = _BudgetedSampler(self._whole, sp.csr_array(own_edges[None]))
        blocks = sampler.blocks([self._node], [None] * (self._hops or _HOPS_IF_UNKNOWN))
        if not self._hops:
            square = blocks[0].adjacency.sorted_indices()
            square.resize(square.shape[1], square.shape[1])
            blocks = [blocks[0]._replace(adjacency=square)]
        return self._create_field(blocks, 0)

    def _get_edge_gates(self, block: HostBlock) -> np.ndarray:
        gates, edges, count = self._gate_indices[block.rows], block.adjacency, len(self._neighbors)
        target, source = np.repeat(gates[: edges.shape[0]], np.diff(edges.indptr)), gates[edges.indices]
        back = count if self._directed else np.where(source == count, target, count)
        return np.minimum(np.where(target == count, source, back), count)

    def _create_field(self, blocks: Sequence[HostBlock], output_index: int) -> GatedField:
        inward = self._incoming_weights[self._neighbors]
        return GatedField(
            tuple(tensors.to_block(block._replace(rows=self._graph_rows[block.rows])) for block in blocks),
            tuple(tf.constant(self._get_edge_gates(block)) for block in blocks),
            source_gates=tf.constant(self._gate_indices[blocks[0].rows]),
            inward=tensors.to_tensor(inward),
            outward=tensors.to_tensor(inward * (not self._directed)),
            sources=tf.constant(blocks[0].rows),
            place=tf.constant(output_index),
        )


class _BudgetedSampler(NeighborSampler):
    """Gives its only seed the edges `seed_edges`, and the other targets a fan-out within the edge budget."""

    def __init__(self, graph: HostBlock, seed_edges: sp.csr_array) -> None:
        super().__init__(graph)
        self._seed_edges = seed_edges

    def edges_into(self, rows: np.ndarray, fanout: int | None, rng: np.random.Generator) -> sp.csr_array:
        others = rows[1:]
        if self._counts(others).sum() > _SAMPLED_EDGES_PER_HOP:
            # The sampler loops over the fan-out, so a few very large neighbours need a cap too.
            fanout = int(np.clip(_SAMPLED_EDGES_PER_HOP // len(others), 1, 256))
        return sp.vstack([self._seed_edges, super().edges_into(others, fanout, rng)], format="csr")
