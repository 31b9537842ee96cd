"""Sorted neighbour lists as tensors, and the searches in them that link prediction needs."""

from typing import NamedTuple

import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.ops.checks import in_row_order


class Neighbors(NamedTuple):
    """Each node's distinct neighbours, itself left out. Every tensor is int64.

    Attributes:
        keys: `node * num_nodes + neighbour`, ascending.
        starts: Where each node's keys begin.
        counts: How many keys each node has.
    """

    keys: tf.Tensor
    starts: tf.Tensor
    counts: tf.Tensor

    @property
    def num_nodes(self) -> tf.Tensor:
        return tf.size(self.counts, tf.int64)

    def of(self, nodes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns, for each neighbour of each of `nodes`, the place in `nodes` and the neighbour."""
        starts = tf.gather(self.starts, nodes)
        entries = tf.ragged.range(starts, starts + tf.gather(self.counts, nodes))
        # Counting the lists that have ended is several times as fast as value_rowids.
        ends, size = entries.row_splits[1:], tf.size(entries.values, tf.int64)
        places = tf.cumsum(tf.math.unsorted_segment_sum(tf.ones_like(ends), ends, size + 1))[:-1]
        return places, tf.gather(self.keys, entries.values) % self.num_nodes

    def common(self, source: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns, for each common neighbour of each pair, the pair's place and that neighbour.

        Only the shorter of a pair's two lists is read, so a hub costs nothing extra.
        """
        shorter = tf.where(tf.gather(self.counts, source) <= tf.gather(self.counts, target), source, target)
        places, candidates = self.of(shorter)
        wanted = tf.gather(source + target - shorter, places) * self.num_nodes + candidates
        shared = tf.where(_find(self.keys, wanted) >= 0)[:, 0]
        return tf.gather(places, shared), tf.gather(candidates, shared)


def incoming(block: ops.Block) -> Neighbors:
    """Returns each node's sources, given a whole graph's block sorted by target and then source."""
    return _lists(block.adjacency)


def outgoing(block: ops.Block) -> Neighbors:
    """Returns each node's targets."""
    adjacency = block.adjacency
    flipped = tf.SparseTensor(tf.reverse(adjacency.indices, [1]), adjacency.values, adjacency.dense_shape)
    return _lists(in_row_order(flipped))


def either_way(block: ops.Block) -> Neighbors:
    """Returns each node's sources and targets together."""
    indices, shape = block.adjacency.indices, block.adjacency.dense_shape
    both = tf.concat([indices, tf.reverse(indices, [1])], 0)
    return _lists(in_row_order(tf.SparseTensor(both, tf.tile(block.weights, [2]), shape)))


def without(block: ops.Block, pairs: tf.Tensor) -> ops.Block:
    """Returns a whole graph's sorted block with any edge between these pairs hidden, in both directions."""
    num_nodes = block.adjacency.dense_shape[0]
    keys = _keys(block.adjacency.indices, num_nodes)
    entries = _find(keys, _keys(tf.concat([pairs, tf.reverse(pairs, [1])], 0), num_nodes))
    hits = tf.math.unsorted_segment_sum(tf.ones_like(entries), entries, tf.size(keys))
    visible = block.adjacency.with_values(tf.where(hits > 0, 0.0, block.weights))
    return ops.whole_graph_block(visible)._replace(rows=block.rows)


def _lists(adjacency: tf.SparseTensor) -> Neighbors:
    num_nodes, indices = adjacency.dense_shape[0], adjacency.indices
    present = (adjacency.values != 0) & (indices[:, 0] != indices[:, 1])
    keys = tf.boolean_mask(_keys(indices, num_nodes), present)
    keys = tf.boolean_mask(keys, keys != tf.pad(keys, [[1, 0]], constant_values=-1)[:-1])
    counts = tf.math.unsorted_segment_sum(tf.ones_like(keys), keys // num_nodes, num_nodes)
    return Neighbors(keys, tf.cumsum(counts, exclusive=True), counts)


def _keys(pairs: tf.Tensor, num_nodes: tf.Tensor) -> tf.Tensor:
    return pairs[:, 0] * num_nodes + pairs[:, 1]


def _find(keys: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """Returns where each of `wanted` is among the ascending `keys`, or -1."""
    places = tf.searchsorted(keys, wanted)
    # Clipped rather than padded, which would copy every key for the sake of a single pair.
    return tf.where(tf.gather(keys, tf.minimum(places, tf.size(keys) - 1)) == wanted, places, -1)
