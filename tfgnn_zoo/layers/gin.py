"""The graph isomorphism layer."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.base import GraphLayer, Shape, biased, known_width


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class GINConv(GraphLayer):
    """Graph isomorphism convolution (Xu et al., 2019, arXiv:1810.00826, eq. 4.1).

        output = activation(hidden_activation(((1 + ε) X + A X) W_hidden + b_hidden) W + b)

    The sum is weighted by the edges, and a self loop is an edge like any other.

    Args:
        units: Width of each node's output.
        hidden_units: Width of the perceptron's hidden layer; by default `units`, but at least 32.
        hidden_activation: The hidden layer's activation.
        learn_epsilon: Whether to learn ε, starting from zero. Otherwise it is zero.
        **kwargs: As in `GraphLayer`, which also gives the shapes.
    """

    def __init__(
        self,
        units: int,
        *,
        hidden_units: int | None = None,
        hidden_activation: str | Callable | None = "relu",
        learn_epsilon: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        self.hidden_units = arguments.positive("hidden_units", hidden_units or max(units, 32))
        self.hidden_activation = keras.activations.get(hidden_activation)
        self.learn_epsilon = learn_epsilon

    def build(self, features_shape: Shape) -> None:
        self.hidden_kernel = self.add_kernel("hidden_kernel", known_width(features_shape), self.hidden_units)
        self.hidden_bias = self.add_bias("hidden_bias", self.hidden_units)
        self.kernel = self.add_kernel("kernel", self.hidden_units, self.units)
        self.epsilon = self.add_weight((), "zeros", name="epsilon") if self.learn_epsilon else 0.0
        super().build(features_shape)

    def convolve(self, features: ops.Features, block: ops.Block, training: bool) -> tf.Tensor:
        projected = ops.project(features, self.hidden_kernel)
        own = (1 + tf.cast(self.epsilon, projected.dtype)) * ops.first_rows(projected, block)
        hidden = self.hidden_activation(biased(own + ops.aggregate(block, projected), self.hidden_bias))
        return ops.project(hidden, self.kernel)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "hidden_units": self.hidden_units,
            "hidden_activation": keras.activations.serialize(self.hidden_activation),
            "learn_epsilon": self.learn_epsilon,
        }
