"""The graph attention layer."""

from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.base import GraphLayer, Shape, known_width
from tfgnn_zoo.layers.dropout import Dropout

NEGATIVE_SLOPE = 0.2


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class GATConv(GraphLayer):
    """Multi-head graph attention (Veličković et al., 2018, arXiv:1710.10903, eq. 3 to 6).

        α_ij = softmax over j of LeakyReLU(a_target · W h_i + a_source · W h_j)
        output_i = activation(sum over j of α_ij W h_j + b)

    j runs over the sources of i and i itself. Edge weights are ignored: attention takes their place.

    Args:
        units: Width of each head.
        heads: The number of heads.
        concat: Whether to concatenate the heads, to `heads * units` columns, or average them.
        attention_dropout: The dropout rate on α.
        value_dropout: The dropout rate on W h_j after α is computed, as in the paper's code.
        return_attention: Whether to also return α, before dropout, as a `tf.SparseTensor` indexed
            `[target, source, head]`. It can also be given when calling the layer.
        **kwargs: As in `GraphLayer`, which also gives the shapes.
    """

    def __init__(
        self,
        units: int,
        heads: int = 1,
        concat: bool = True,
        *,
        attention_dropout: float = 0.0,
        value_dropout: float = 0.0,
        return_attention: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        self.heads = arguments.positive("heads", heads)
        self.concat = concat
        self.attention_dropout = Dropout(attention_dropout)
        self.value_dropout = Dropout(value_dropout)
        self.return_attention = return_attention

    @property
    def output_width(self) -> int:
        return self.units * self.heads if self.concat else self.units

    def build(self, features_shape: Shape) -> None:
        self.kernel = self.add_kernel("kernel", known_width(features_shape), self.heads * self.units)
        self.build_attention(features_shape)
        super().build(features_shape)

    def build_attention(self, features_shape: Shape) -> None:
        self.source_attention = self.add_kernel("source_attention", self.heads, self.units)
        self.target_attention = self.add_kernel("target_attention", self.heads, self.units)

    def call(
        self,
        features: ops.Features,
        adjacency: ops.Adjacency,
        training: bool = False,
        return_attention: bool = False,
    ) -> Any:
        features, (block,) = self.checked(features, adjacency)
        block = ops.with_self_loops(block)
        values = ops.project(features, self.kernel)
        attention = ops.edge_softmax(block, self.attention_logits(features, values, block))
        output = ops.aggregate(
            block,
            self.value_dropout(values, training=training),
            self.attention_dropout(attention, training=training),
        )
        if not self.concat and self.heads > 1:
            output = tf.add_n(tf.split(output, self.heads, axis=1)) / self.heads
        output = self.finish(output)
        return (output, _per_edge(block, attention)) if return_attention or self.return_attention else output

    def attention_logits(self, features: ops.Features, values: tf.Tensor, block: ops.Block) -> tf.Tensor:
        """Returns `(edges, heads)` scores, given the features and their projection."""
        dots = self.dot_per_head(values, self.source_attention, self.target_attention)
        sending, receiving = tf.split(dots, 2, axis=1)
        scores = ops.at_sources(block, sending) + ops.at_targets(block, receiving)
        return tf.nn.leaky_relu(scores, NEGATIVE_SLOPE)

    def dot_per_head(self, values: tf.Tensor, *vectors: keras.Variable) -> tf.Tensor:
        """Returns `heads` columns of dot products with `values` for each `(heads, units)` variable."""
        # A block-diagonal matrix turns every head's dot product into one fast matrix product.
        own_head = tf.repeat(tf.eye(self.heads, dtype=values.dtype), self.units, axis=0)
        columns = [tf.reshape(tf.cast(vector, values.dtype), [-1, 1]) * own_head for vector in vectors]
        return ops.project(values, tf.concat(columns, 1))

    def compute_output_spec(
        self, features: Any, adjacency: Any, training: bool = False, return_attention: bool = False
    ) -> Any:
        output = keras.KerasTensor((None, self.output_width), self.compute_dtype)
        attention = keras.KerasTensor((None, None, self.heads), sparse=True)
        return (output, attention) if return_attention or self.return_attention else output

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "heads": self.heads,
            "concat": self.concat,
            "attention_dropout": self.attention_dropout.rate,
            "value_dropout": self.value_dropout.rate,
            "return_attention": self.return_attention,
        }


def _per_edge(block: ops.Block, attention: tf.Tensor) -> tf.SparseTensor:
    real, heads = block.weights != 0, attention.shape[1]
    edges = tf.repeat(tf.boolean_mask(block.adjacency.indices, real), heads, axis=0)
    head = tf.range(tf.shape(edges, tf.int64)[0]) % heads
    return tf.sparse.reorder(
        tf.SparseTensor(
            tf.concat([edges, head[:, None]], 1),
            tf.reshape(tf.boolean_mask(attention, real), [-1]),
            tf.concat([block.adjacency.dense_shape, [heads]], 0),
        )
    )
