"""The form in which the functions of `ops` take a graph."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from tfgnn_zoo.ops.backend import on_csr
from tfgnn_zoo.ops.padding import padded_rows

Features: TypeAlias = tf.Tensor | tf.SparseTensor


class Block(NamedTuple):
    """The edges into some targets, with what normalising them needs to know of the whole graph.

    The targets are the first sources. A whole graph is the block in which every node is a target.

    Attributes:
        adjacency: `(targets, sources)`, in range, and for the CSR back end grouped by ascending target.
            An entry of weight zero is no edge, which lets edges be hidden without changing any shape.
        rows: Each source's row in the whole graph, int32.
        degrees: Each source's weighted in-degree in the whole graph, its self loop left out.
        loops: The weight of each source's self loop.
    """

    adjacency: tf.SparseTensor
    rows: tf.Tensor
    degrees: tf.Tensor
    loops: tf.Tensor

    @property
    def target(self) -> tf.Tensor:
        return tf.cast(tf.unstack(self.adjacency.indices, 2, axis=1)[0], tf.int32)

    @property
    def source(self) -> tf.Tensor:
        return tf.cast(tf.unstack(self.adjacency.indices, 2, axis=1)[1], tf.int32)

    @property
    def weights(self) -> tf.Tensor:
        return self.adjacency.values

    @property
    def num_targets(self) -> tf.Tensor:
        return num_rows(self.adjacency)

    def with_weights(self, weights: tf.Tensor) -> "Block":
        """Returns the same edges and whole-graph statistics with other weights."""
        return self._replace(adjacency=self.adjacency.with_values(weights))


# What a layer accepts: a raw adjacency or a block, or one of either for each hop.
Adjacency: TypeAlias = tf.SparseTensor | Block | Sequence[tf.SparseTensor | Block]


def whole_graph_block(adjacency: tf.SparseTensor) -> Block:
    """Takes the statistics from an adjacency that is already in range and grouped by target."""
    target, source = tf.unstack(adjacency.indices, 2, axis=1)
    num_sources = tf.cast(adjacency.dense_shape[1], tf.int32)
    on_diagonal = adjacency.values * tf.cast(target == source, adjacency.dtype)
    degrees = sorted_sum(adjacency.values - on_diagonal, target, num_sources)
    return Block(adjacency, tf.range(num_sources), degrees, sorted_sum(on_diagonal, target, num_sources))


def sorted_sum(values: tf.Tensor, segments: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """Sums the rows of `values` into `count` segments, which for the CSR back end must ascend."""
    if not on_csr():
        return tf.math.unsorted_segment_sum(values, segments, count)
    # The sorted kernel is many times as fast, but stops at the last segment that has a row.
    sums = padded_rows(tf.math.segment_sum(values, segments), count)
    return tf.ensure_shape(sums, [None, *values.shape[1:]])


def num_rows(matrix: Features) -> tf.Tensor:
    return tf.shape(matrix)[0]


def first_rows(values: tf.Tensor, block: Block) -> tf.Tensor:
    """Returns the targets' rows of a tensor with a row per source."""
    # Unlike that of `values[:count]`, this op's gradient copies nothing when every source is a target.
    rest = values.shape.rank - 1
    first = tf.slice(values, [0] * (rest + 1), [block.num_targets, *[-1] * rest])
    first.set_shape([None, *values.shape[1:]])
    return first
