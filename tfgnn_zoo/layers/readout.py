"""The layer that pools node vectors into a vector per graph."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.base import Shape, known_width
from tfgnn_zoo.layers.jit import ExplicitJitLayer

MODES = ("sum", "mean", "max", "attention")


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class Readout(ExplicitJitLayer):
    """Pools the nodes of each graph. A graph without nodes gets zeros.

    `"attention"` is the mean weighted by the softmax, within the graph, of a learned score h_i · a.

    Args:
        mode: `"sum"`, `"mean"`, `"max"` or `"attention"`, or a list of them to concatenate.

    Shapes:
        features: `(nodes, width)`.
        graph_index: `(nodes,)`, each node's graph in any order, or -1 to leave the node out.
        num_graphs: By default the highest index plus one. XLA needs it given.
        output: `(graphs, width * modes)`.
    """

    def __init__(self, mode: str | Sequence[str] = "mean", **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        modes = list(mode) if isinstance(mode, list | tuple) and mode else [mode]
        self.modes = tuple(arguments.one_of("The readout", str(name), MODES) for name in modes)

    def build(self, features_shape: Shape) -> None:
        self.width = known_width(features_shape)
        if "attention" in self.modes:
            self.attention = self.add_weight(name="attention", shape=(self.width, 1))

    def call(self, features: tf.Tensor, graph_index: tf.Tensor, num_graphs: Any = None) -> tf.Tensor:
        features, index = ops.widen(features), tf.cast(graph_index, tf.int32)
        count = tf.reduce_max(index) + 1 if num_graphs is None else tf.cast(num_graphs, tf.int32)
        # Nodes that are left out make up one more graph, which is cut off.
        index = tf.where(index < 0, count, index)
        pooled = [self._pool(mode, features, index, count + 1) for mode in self.modes]
        return tf.cast(tf.concat(pooled, 1)[:count], self.compute_dtype)

    def _pool(self, mode: str, features: tf.Tensor, index: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        if mode == "sum":
            return tf.math.unsorted_segment_sum(features, index, count)
        if mode == "max":
            highest = tf.math.unsorted_segment_max(features, index, count)
            return tf.where(highest > features.dtype.min, highest, tf.zeros([], features.dtype))
        shares = tf.ones_like(index, features.dtype)[:, None]
        if mode == "attention":
            scores = ops.project(features, self.attention)
            highest = tf.math.unsorted_segment_max(tf.stop_gradient(scores), index, count)
            shares = tf.exp(scores - tf.gather(highest, index))
            features = features * shares
        return tf.math.divide_no_nan(*(self._pool("sum", part, index, count) for part in (features, shares)))

    def compute_output_shape(self, features_shape: Shape) -> Shape:
        return (None, known_width(features_shape) * len(self.modes))

    def get_build_config(self) -> dict[str, Any] | None:
        return {"input_shape": (None, self.width)} if hasattr(self, "width") else None

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mode": list(self.modes)}
