"""How well connected each node is."""

import math

import tensorflow as tf

from tfgnn_zoo.ops.block import Block
from tfgnn_zoo.ops.segments import sum_by_target

_TOLERANCE = 1e-6


def degrees(block: Block, outgoing: bool = False, weighted: bool = True) -> tf.Tensor:
    """Returns the weight, or the number, of each node's edges in or out, its self loop left out."""
    weights = block.weights if weighted else tf.cast(block.weights != 0, block.weights.dtype)
    weights *= tf.cast(block.target != block.source, weights.dtype)
    return tf.math.unsorted_segment_sum(
        weights, block.source if outgoing else block.target, block.num_targets
    )


def pagerank(block: Block, damping: float = 0.85, graph_index: tf.Tensor | None = None) -> tf.Tensor:
    """Returns each node's weighted PageRank, which sums to 1 within each graph."""
    source, nodes = block.source, block.num_targets
    leaving = tf.gather(tf.math.unsorted_segment_sum(block.weights, source, nodes), source)
    shares = damping * tf.math.divide_no_nan(block.weights, leaving)

    def step(number: tf.Tensor, scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        received = sum_by_target(block, shares * tf.gather(scores, source))
        return number + 1, tf.reshape(1 - damping + received, tf.shape(scores))

    # A fixed number of steps, because a test of convergence would tie a graph to the others in its batch.
    steps = math.ceil(math.log(_TOLERANCE, damping)) if damping else 0
    _, scores = tf.while_loop(lambda number, _: number < steps, step, (0, tf.ones_like(block.degrees)))
    # Spreading what nodes without a way out hold over their graph only scales it, so that is done once.
    totals = graph_totals(tf.cast(scores, tf.float64), graph_index)
    return scores / tf.cast(totals, scores.dtype)


def graph_totals(values: tf.Tensor, graph_index: tf.Tensor | None) -> tf.Tensor:
    """Returns, for each node, the sum of `values` over the nodes of its graph."""
    if graph_index is None:
        return tf.reduce_sum(values) * tf.ones_like(values)
    totals = tf.math.unsorted_segment_sum(values, graph_index, num_graphs(graph_index))
    return tf.gather(totals, graph_index)


def num_graphs(graph_index: tf.Tensor) -> tf.Tensor:
    return tf.maximum(tf.reduce_max(graph_index), -1) + 1
