"""Hiding edges at random while training."""

import keras
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.preprocessing.base import RandomDrop

_PRIME = 2**31 - 1


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class EdgeDropout(RandomDrop):
    """Zeroes the weights of some edges in each training step (Rong et al., 2020, arXiv:1907.10903).

    The two directions between a pair of nodes drop together. The other weights stay as they are.

    Args:
        rate: The chance that an edge is dropped.
    """

    def transform(
        self, features: ops.Features, block: ops.Block, graph_index: tf.Tensor
    ) -> tuple[ops.Features, ops.Block]:
        # The product of two nodes' random keys is uniform, and the same in both directions.
        seed = tf.cast(self.seed_generator.next(), tf.int32)
        keys = tf.random.stateless_uniform(tf.shape(block.rows), seed, 1, _PRIME, tf.int64)
        draws = tf.gather(keys, block.target) * tf.gather(keys, block.source) % _PRIME
        weights = block.weights * tf.cast(draws >= round(self.rate * _PRIME), block.weights.dtype)
        return features, ops.whole_graph_block(block.adjacency.with_values(weights))._replace(rows=block.rows)
