"""Dot products between each node's vector and a few others'."""

import tensorflow as tf

from tfgnn_zoo.ops import csr
from tfgnn_zoo.ops.backend import on_csr


def partner_dots(vectors: tf.Tensor, partners: tf.Tensor) -> tf.Tensor:
    """Returns `vectors[i] · vectors[partners[i, k]]`. The CSR back end never holds a vector per pair."""
    if not on_csr():
        return tf.reduce_sum(vectors[:, None] * tf.gather(vectors, partners), 2)
    seconds = tf.cast(tf.reshape(partners, [-1]), tf.int64)
    firsts = tf.range(tf.size(seconds, tf.int64)) // partners.shape[1]
    return tf.reshape(csr.row_dots(tf.stack([firsts, seconds], 1), vectors), [-1, partners.shape[1]])
