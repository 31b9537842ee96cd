"""Scaling each node's features."""

import keras
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.preprocessing.base import GraphTransform


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class RowNormalize(GraphTransform):
    """Divides each node's features by the sum of their absolute values. A row of zeros stays as it is."""

    reads_edges = False

    def transform(
        self, features: ops.Features, block: ops.Block, graph_index: tf.Tensor
    ) -> tuple[ops.Features, ops.Block]:
        if not isinstance(features, tf.SparseTensor):
            return tf.math.divide_no_nan(features, tf.reduce_sum(tf.abs(features), 1, keepdims=True)), block
        rows = features.indices[:, 0]
        totals = tf.math.unsorted_segment_sum(tf.abs(features.values), rows, ops.num_rows(features))
        shares = tf.math.divide_no_nan(features.values, tf.gather(totals, rows))
        return ops.with_values(features, shares), block
