"""Hiding whole nodes' features at random while training."""

import keras
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.preprocessing.base import RandomDrop


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class NodeDropout(RandomDrop):
    """Zeroes all the features of some nodes in each training step (Feng et al., 2020, arXiv:2005.11079).

    The other nodes' features are scaled up to keep the mean. Every edge stays.

    Args:
        rate: The chance that a node is dropped, rounded to a multiple of 1/256.
    """

    reads_edges = False

    def transform(
        self, features: ops.Features, block: ops.Block, graph_index: tf.Tensor
    ) -> tuple[ops.Features, ops.Block]:
        if not self.rate:
            return features, block
        scales = ops.dropout(tf.ones([ops.num_rows(features)]), self.rate, self.seed_generator.next())
        if not isinstance(features, tf.SparseTensor):
            return features * scales[:, None], block
        return ops.with_values(features, features.values * tf.gather(scales, features.indices[:, 0])), block
