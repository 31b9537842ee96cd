"""Dropout for dense and sparse tensors."""

import tensorflow as tf

from tfgnn_zoo.ops.backend import on_csr
from tfgnn_zoo.ops.block import Features
from tfgnn_zoo.ops.features import widen, with_values

_LEVELS = 256


def dropout(features: Features, rate: float, seed: tf.Tensor, relu: bool = False) -> Features:
    """Zeroes a share `rate` of the entries, rounded to a multiple of 1/256, and keeps the mean.

    With `relu`, it applies that too. The gradient then needs only the result, a third of the memory.
    """
    if isinstance(features, tf.SparseTensor):
        return with_values(features, dropout(features.values, rate, seed, relu))
    features = features if features.dtype.is_floating else widen(features)
    dropped = min(max(round(rate * _LEVELS), 1), _LEVELS - 1)
    shape, seed = tf.shape(features), tf.cast(seed, tf.int32)
    if on_csr():
        # Random bits are most of the cost on a CPU, so each 32 of them decide four entries.
        size = tf.size(features, tf.int64)
        bits = tf.random.stateless_uniform([(size + 3) // 4], seed, None, None, tf.int32, alg="philox")
        draws = tf.reshape(tf.reshape(tf.bitcast(bits, tf.uint8), [-1])[:size], shape)
    else:
        draws = tf.random.stateless_uniform(shape, seed, 0, _LEVELS, tf.int32)
    kept, scale = draws >= dropped, _LEVELS / (_LEVELS - dropped)
    if not relu:
        return features * (tf.cast(kept, features.dtype) * scale)
    result = tf.nn.relu(tf.where(kept, tf.stop_gradient(features), tf.zeros([], features.dtype))) * scale

    def backward(gradient: tf.Tensor) -> tf.Tensor:
        return tf.raw_ops.ReluGrad(gradients=tf.convert_to_tensor(gradient), features=result) * scale

    return tf.custom_gradient(lambda _: (result, backward))(features)
