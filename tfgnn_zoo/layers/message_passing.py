"""The general message-passing layer, and the base for users' own layers."""

from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.base import GraphLayer, Shape, known_width


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class MessagePassing(GraphLayer):
    """Sends a message along each edge, aggregates them, and joins the node's own.

        output_i = activation(COMBINE(h_i W_self, AGGREGATE(message(h_j, h_i) for each source j of i)) + b)

    The message is h_j W. To write a new layer, subclass this and override `message`.

    Args:
        units: Width of a message.
        aggregator: `"sum"` or `"mean"`, both weighted by the edges, or `"max"`, which ignores weights.
        combine: `"sum"`; `"concat"`, which puts the node's own message first and doubles the output's
            width; or `None`, to leave the node's own message out.
        **kwargs: As in `GraphLayer`, which also gives the shapes.
    """

    def __init__(
        self, units: int, aggregator: str = "sum", combine: str | None = "sum", **kwargs: Any
    ) -> None:
        super().__init__(units, **kwargs)
        self.aggregator = arguments.one_of("aggregator", aggregator, ("sum", "mean", "max"))
        self.combine = arguments.one_of("combine", combine, ("sum", "concat", None))

    @property
    def output_width(self) -> int:
        return 2 * self.units if self.combine == "concat" else self.units

    @property
    def _has_own_message(self) -> bool:
        return type(self).message is not MessagePassing.message

    def build(self, features_shape: Shape) -> None:
        """A subclass with weights of its own makes them first, then calls this."""
        width = known_width(features_shape)
        if self._has_own_message:
            # Builds whatever layers the message uses, so that saved weights have somewhere to load.
            self.message(*[tf.zeros((1, width), self.variable_dtype)] * 2)
        else:
            self.kernel = self.add_kernel("kernel", width, self.units)
        if self.combine:
            self.self_kernel = self.add_kernel("self_kernel", width, self.units)
        super().build(features_shape)

    def message(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """Returns `(edges, units)` messages from the `(edges, width)` features at each edge's two ends."""
        return ops.project(source, self.kernel)

    def convolve(self, features: ops.Features, block: ops.Block, training: bool) -> tf.Tensor:
        weighted = ops.row_normalize(block) if self.aggregator == "mean" else block
        received = self._received(features, weighted, training)
        if self.combine is None:
            return received
        own = ops.project_targets(block, features, self.self_kernel)
        return own + received if self.combine == "sum" else tf.concat([own, received], 1)

    def _received(self, features: ops.Features, block: ops.Block, training: bool) -> tf.Tensor:
        if not self._has_own_message:
            # The default message depends on the source alone, so it is computed per node, not per edge.
            if self.aggregator == "max":
                return ops.aggregate_max(block, ops.project(features, self.kernel), training)
            return ops.aggregate_projected(block, features, self.kernel)
        nodes = ops.widen(ops.dense(features))
        messages = ops.widen(self.message(ops.at_sources(block, nodes), ops.at_targets(block, nodes)))
        if messages.shape[1:] != [self.units]:
            raise ValueError(f"message must return the shape (edges, {self.units}), not {messages.shape}.")
        if self.aggregator == "max":
            return ops.max_by_target(block, messages)
        return ops.sum_by_target(block, messages * tf.cast(block.weights, messages.dtype)[:, None])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"aggregator": self.aggregator, "combine": self.combine}
