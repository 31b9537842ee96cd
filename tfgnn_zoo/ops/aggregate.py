"""Sums, means and maxima over each target's sources, and the projections around them."""

import tensorflow as tf

from tfgnn_zoo.ops import csr
from tfgnn_zoo.ops.backend import on_csr
from tfgnn_zoo.ops.block import Block, Features, first_rows, num_rows
from tfgnn_zoo.ops.checks import in_row_order
from tfgnn_zoo.ops.features import widen
from tfgnn_zoo.ops.maximum import maximum
from tfgnn_zoo.ops.normalize import row_normalize
from tfgnn_zoo.ops.segments import max_by_target


def aggregate(block: Block, values: tf.Tensor, weights: tf.Tensor | None = None) -> tf.Tensor:
    """Returns A @ values.

    With `weights` of shape `(edges, heads)`, each head's slice of the columns uses those instead of A's.
    """
    return _multiply(block.adjacency, block.weights[:, None] if weights is None else weights, values)


def aggregate_mean(block: Block, values: tf.Tensor) -> tf.Tensor:
    return aggregate(row_normalize(block), values)


def aggregate_max(block: Block, values: tf.Tensor, training: bool = False) -> tf.Tensor:
    """Returns each target's column-wise maximum. `training` changes no result, but speeds up the gradient."""
    values = widen(values)
    if on_csr() and values.dtype == tf.float32:
        return maximum(tf.sparse.retain(block.adjacency, block.weights != 0), values, training)
    return max_by_target(block, tf.gather(values, block.source))


def project(features: Features, kernel: tf.Tensor) -> tf.Tensor:
    """Returns features @ kernel, multiplied in the features' precision and widened for summing."""
    kernel = tf.convert_to_tensor(kernel)
    if not isinstance(features, tf.SparseTensor):
        return widen(tf.matmul(features, tf.cast(kernel, features.dtype)))
    features = in_row_order(features) if on_csr() else features
    return _multiply(features, features.values[:, None], kernel)


def project_targets(block: Block, features: Features, kernel: tf.Tensor) -> tf.Tensor:
    """Returns the targets' rows of features @ kernel."""
    if isinstance(features, tf.SparseTensor):
        return first_rows(project(features, kernel), block)
    return project(first_rows(features, block), kernel)


def aggregate_projected(block: Block, features: Features, kernel: tf.Tensor) -> tf.Tensor:
    """Returns A @ features @ kernel, sending the narrower of the two widths along the edges."""
    # On a tie, aggregating first projects only the targets, and for input features needs no gradient.
    if isinstance(features, tf.SparseTensor) or kernel.shape[0] > kernel.shape[1]:
        units = kernel.shape[1]
        if not (padding := -units % csr.LANES * on_csr()):
            return aggregate(block, project(features, kernel))
        # The product pads to this width anyway, and the kernel has far fewer rows to pad.
        padded = aggregate(block, project(features, tf.pad(kernel, [[0, 0], [0, padding]])))
        return tf.slice(padded, [0, 0], [-1, units])
    return project(tf.cast(aggregate(block, features), features.dtype), kernel)


def _multiply(matrix: tf.SparseTensor, weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    values = widen(values)
    weights = tf.cast(weights, values.dtype)
    if on_csr():
        return csr.multiply(matrix, weights, values)
    row, column = tf.unstack(tf.cast(matrix.indices, tf.int32), 2, axis=1)
    heads, width = weights.shape[1], values.shape[1]
    by_head = tf.reshape(tf.gather(values, column), [-1, heads, width // heads]) * weights[:, :, None]
    return tf.math.unsorted_segment_sum(tf.reshape(by_head, [-1, width]), row, num_rows(matrix))
