"""The graph convolution layer."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.base import GraphLayer, Shape, known_width

_NORMALIZATIONS = {"symmetric": ops.renormalize, "mean": ops.row_normalize}


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class GCNConv(GraphLayer):
    """Graph convolution (Kipf and Welling, 2017, arXiv:1609.02907, eq. 2).

        output = activation(D^-1/2 Ã D^-1/2 X W + b)

    Ã is A with a self loop of weight 1 wherever it has none; D holds Ã's weighted in-degrees.

    Args:
        units: Width of each node's output.
        activation: A Keras activation or its name; `None` is linear.
        use_bias: Whether to learn b.
        normalization: `"symmetric"`, as above, or `"mean"` for D^-1 A, which adds no self loops.
        **kwargs: As in `GraphLayer`, which also gives the shapes.
    """

    def __init__(
        self,
        units: int,
        activation: str | Callable | None = None,
        use_bias: bool = True,
        *,
        normalization: str = "symmetric",
        **kwargs: Any,
    ) -> None:
        super().__init__(units, activation, use_bias, **kwargs)
        self.normalization = arguments.one_of("normalization", normalization, _NORMALIZATIONS)

    def build(self, features_shape: Shape) -> None:
        self.kernel = self.add_kernel("kernel", known_width(features_shape), self.units)
        super().build(features_shape)

    def convolve(self, features: ops.Features, block: ops.Block, training: bool) -> tf.Tensor:
        normalize = _NORMALIZATIONS[self.normalization]
        return ops.aggregate_projected(normalize(block), features, self.kernel)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"normalization": self.normalization}
