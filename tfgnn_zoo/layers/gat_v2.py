"""The graph attention layer whose ranking of sources depends on the target."""

import keras
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.layers.base import Shape, biased, known_width
from tfgnn_zoo.layers.gat import NEGATIVE_SLOPE, GATConv


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class GATv2Conv(GATConv):
    """Dynamic graph attention (Brody, Alon and Yahav, 2022, arXiv:2105.14491, eq. 7).

        α_ij = softmax over j of a · LeakyReLU(W_target h_i + W h_j + b_attention)

    The rest, and the arguments, are as in `GATConv`. Unlike it, this holds a vector for every edge.
    """

    def build_attention(self, features_shape: Shape) -> None:
        columns = self.heads * self.units
        self.target_kernel = self.add_kernel("target_kernel", known_width(features_shape), columns)
        self.attention_bias = self.add_bias("attention_bias", columns)
        self.attention = self.add_kernel("attention", self.heads, self.units)

    def attention_logits(self, features: ops.Features, values: tf.Tensor, block: ops.Block) -> tf.Tensor:
        queries = biased(ops.project_targets(block, features, self.target_kernel), self.attention_bias)
        pairs = ops.at_targets(block, queries) + ops.at_sources(block, values)
        return self.dot_per_head(tf.nn.leaky_relu(pairs, NEGATIVE_SLOPE), self.attention)
