"""The layer that propagates by personalised PageRank."""

from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.base import GraphLayer, Shape, known_width


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class APPNPConv(GraphLayer):
    """A projection, then propagation (Gasteiger, Bojchevski and Günnemann, 2019, arXiv:1810.05997, eq. 4).

        Z_0 = X W,   Z_k+1 = (1 - teleport) Â Z_k + teleport Z_0,   output = activation(Z_hops + b)

    Â is the adjacency as `GCNConv` normalises it.

    Args:
        units: Width of each node's output.
        hops: The number of steps. With none, this is a dense layer.
        teleport: The share of its own projection that a node gets back at each step.
        **kwargs: As in `GraphLayer`, which also gives the shapes.
    """

    def __init__(self, units: int, hops: int = 10, *, teleport: float = 0.1, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.hops = 0 if hops == 0 else arguments.positive("hops", hops)
        self.teleport = arguments.rate("teleport", teleport)

    def build(self, features_shape: Shape) -> None:
        self.kernel = self.add_kernel("kernel", known_width(features_shape), self.units)
        super().build(features_shape)

    def convolve(self, features: ops.Features, *blocks: ops.Block, training: bool) -> tf.Tensor:
        current = ops.project(features, self.kernel)
        restart = self.teleport * current
        for hop, block in enumerate(map(ops.renormalize, blocks)):
            current = ops.relayed(current) if hop else current
            damped = block.with_weights((1 - self.teleport) * block.weights)
            current = ops.aggregate(damped, current) + ops.first_rows(restart, block)
        return current

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"hops": self.hops, "teleport": self.teleport}
