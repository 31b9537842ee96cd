"""Conversions that treat dense and sparse features alike."""

import tensorflow as tf

from tfgnn_zoo.ops.block import Features


def with_values(features: tf.SparseTensor, values: tf.Tensor) -> tf.SparseTensor:
    """Like the tensor's own `with_values`, but it keeps a known width, which layers need."""
    changed = features.with_values(values)
    changed.set_shape(features.shape)
    return changed


def cast(features: Features, dtype: tf.DType | str) -> Features:
    if isinstance(features, tf.SparseTensor):
        return features if features.dtype == dtype else with_values(features, tf.cast(features.values, dtype))
    return tf.cast(features, dtype)


def widen(features: Features) -> Features:
    """Returns anything but float64 as float32: sums over many edges lose too much in half precision."""
    return features if features.dtype == tf.float64 else cast(features, tf.float32)


def dense(features: Features) -> tf.Tensor:
    if not isinstance(features, tf.SparseTensor):
        return features
    # Unlike tf.sparse.to_dense, this compiles under XLA, in any index order.
    return tf.ensure_shape(
        tf.scatter_nd(features.indices, features.values, features.dense_shape), features.shape
    )
