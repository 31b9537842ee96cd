"""The ways between a tensor with a row per node and one with a row per edge."""

from collections.abc import Callable

import tensorflow as tf

from tfgnn_zoo.ops import csr
from tfgnn_zoo.ops.backend import on_csr
from tfgnn_zoo.ops.block import Block, num_rows, sorted_sum


def at_rows(values: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Returns some rows of a matrix, in any order and with repeats."""
    return csr.gather(values, rows) if on_csr() else tf.gather(values, rows)


def at_sources(block: Block, values: tf.Tensor) -> tf.Tensor:
    """Returns the row of `(sources, width)` values at each edge's source."""
    return at_rows(values, block.source)


def at_targets(block: Block, values: tf.Tensor) -> tf.Tensor:
    """Returns the row of `(targets, width)` values at each edge's target."""
    if not on_csr():
        return tf.gather(values, block.target)
    gathered = tf.gather(tf.stop_gradient(values), block.target)

    def backward(gradient: tf.Tensor) -> tf.Tensor:
        return sorted_sum(tf.ensure_shape(gradient, gathered.shape), block.target, num_rows(values))

    return tf.custom_gradient(lambda _: (gathered, backward))(values)


def sum_by_target(block: Block, values: tf.Tensor) -> tf.Tensor:
    return sorted_sum(values, block.target, block.num_targets)


def max_by_target(block: Block, values: tf.Tensor) -> tf.Tensor:
    """Returns each target's column-wise maximum over its edges, or zero if it has none."""
    segments = tf.where(block.weights == 0, -1, block.target)
    highest = tf.math.unsorted_segment_max(values, segments, block.num_targets)
    return tf.where(highest > values.dtype.min, highest, tf.zeros([], values.dtype))


def edge_softmax(block: Block, logits: tf.Tensor) -> tf.Tensor:
    """Returns the softmax of `(edges, heads)` logits over each target's edges. Each target needs one."""
    target = block.target
    hidden = tf.cast(block.weights == 0, logits.dtype)[:, None] * (logits.dtype.min / 2)

    def spread(sorted_kernel: Callable, unsorted_kernel: Callable, values: tf.Tensor) -> tf.Tensor:
        reduced = (
            sorted_kernel(values, target) if grouped else unsorted_kernel(values, target, block.num_targets)
        )
        return tf.gather(reduced, target)

    def totals(values: tf.Tensor) -> tf.Tensor:
        return spread(tf.math.segment_sum, tf.math.unsorted_segment_sum, values)

    @tf.custom_gradient
    def softmax(logits: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        powers = tf.exp(logits - spread(tf.math.segment_max, tf.math.unsorted_segment_max, logits))
        shares = powers / totals(powers)
        return shares, lambda gradient: shares * (gradient - totals(shares * gradient))

    grouped = on_csr()
    return softmax(logits + hidden)
