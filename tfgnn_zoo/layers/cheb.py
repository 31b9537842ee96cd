"""The Chebyshev spectral convolution layer."""

from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.base import GraphLayer, Shape, known_width


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class ChebConv(GraphLayer):
    """Chebyshev convolution (Defferrard, Bresson and Vandergheynst, 2016, arXiv:1606.09375).

        output = activation(sum over k = 0..order of T_k(2L/λmax - I) X W_k + b)

    L = I - D^-1/2 A D^-1/2, where A has its self loops removed and D holds its weighted in-degrees.

    Args:
        units: Width of each node's output.
        order: The highest polynomial, and so the number of hops. `kernels` holds each W_k.
        lambda_max: The largest eigenvalue of L, or a bound on it.
        **kwargs: As in `GraphLayer`, which also gives the shapes.
    """

    def __init__(self, units: int, order: int = 2, *, lambda_max: float = 2.0, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        if not lambda_max > 0:
            raise ValueError(f"lambda_max must be above zero, not {lambda_max!r}.")
        self.order = self.hops = arguments.positive("order", order)
        self.lambda_max = lambda_max

    def build(self, features_shape: Shape) -> None:
        width = known_width(features_shape)
        self.kernels = [self.add_kernel(f"kernel_{k}", width, self.units) for k in range(self.order + 1)]
        super().build(features_shape)

    def convolve(self, features: ops.Features, *blocks: ops.Block, training: bool) -> tf.Tensor:
        # Clenshaw's recurrence runs from the highest order down, so only `units` columns cross the edges.
        terms = tf.split(ops.project(features, tf.concat(list(self.kernels), 1)), self.order + 1, axis=1)
        previous, current = tf.zeros_like(terms[-1]), terms[-1]
        for k, block in zip(reversed(range(self.order)), blocks, strict=True):
            current = ops.relayed(current) if k < self.order - 1 else current
            spread = ops.aggregate(ops.scaled_laplacian(block, self.lambda_max), current)
            own = ops.first_rows(terms[k], block) - ops.first_rows(previous, block)
            previous, current = current, own + (2 * spread if k else spread)
        return current

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"order": self.order, "lambda_max": self.lambda_max}
