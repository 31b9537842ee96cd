"""The encoder that only spreads known labels."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.encoders.base import Encoder
from tfgnn_zoo.layers.base import Shape, known_width

_LINKS = {
    "identity": lambda mean: mean,
    "log": lambda mean: tf.math.log(mean + 1e-4),
    "logit": lambda mean: tf.math.log(mean + 1e-4) - tf.math.log(1 - mean + 1e-4),
}


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class LabelPropagation(Encoder):
    """`baselines.label_propagation` as an encoder, for a task with `known_labels=True` and `head=None`.

    It learns a scale and a bias for each output.

    Args:
        units: The task's number of outputs.
        link: `"log"` for classes, `"logit"` for several labels at once, or `"identity"` for regression.
        alpha: The share of a node's state that comes from its neighbours.
        steps: The number of steps.
        symmetrize: Whether to add each edge's reverse, which an undirected graph has already. It is costly.
            With `False`, labels go from source to target only.
        use_features: Whether to add a linear function of the other features, which starts at zero. The model
            can then also predict on a graph without labels.
    """

    def __init__(
        self,
        units: int,
        link: str = "log",
        alpha: float = 0.9,
        steps: int = 50,
        symmetrize: bool = True,
        use_features: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = arguments.positive("units", units)
        self.link = arguments.one_of("link", link, _LINKS)
        self.alpha = arguments.rate("alpha", alpha)
        self.steps = arguments.positive("steps", steps)
        self.symmetrize, self.use_features = symmetrize, use_features

    def build(self, input_shape: Any) -> None:
        self.width = known_width(input_shape[0])
        self.scale = self.add_weight((self.units,), "ones", name="scale")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")
        if self.use_features:
            self.kernel = self.add_weight((self.width - self.units - 1, self.units), "zeros", name="kernel")

    def call(self, inputs: Sequence[Any], training: bool = False) -> tf.Tensor:
        features, (block,) = ops.as_blocks(*inputs)
        # The labels, and then the flag, whose spread is the weight to divide by.
        given = _slice_columns(ops.cast(features, tf.float32), self.units + 1)
        if self.symmetrize:
            target, source, weights = ops.undirected_edges(block)
            block = ops.whole_graph_block(ops.from_edges(target, source, weights, block.num_targets))
        spread = _normalize_adjacency(block)
        (state,) = tf.while_loop(
            lambda _: True,
            lambda state: [(1 - self.alpha) * given + self.alpha * ops.aggregate(spread, state)],
            [given],
            maximum_iterations=self.steps,
        )
        state = tf.stop_gradient(tf.where(state[:, -1:] > 0, state, tf.reduce_sum(given, 0)))
        mean = _LINKS[self.link](tf.math.divide_no_nan(state[:, :-1], state[:, -1:]))
        outputs = tf.cast(mean, self.compute_dtype) * self.scale + self.bias
        if not self.use_features:
            return outputs
        kernel = tf.pad(self.kernel, [[self.units + 1, 0], [0, 0]])  # Zero for the label columns.
        return outputs + ops.project(ops.cast(features, self.compute_dtype), kernel)

    def compute_output_shape(self, input_shape: Any) -> Shape:
        return (None, self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "link": self.link,
            "alpha": self.alpha,
            "steps": self.steps,
            "symmetrize": self.symmetrize,
            "use_features": self.use_features,
        }


def _slice_columns(features: ops.Features, count: int) -> tf.Tensor:
    """Returns the first `count` columns densely. Unlike `tf.sparse.slice`, it compiles under XLA."""
    if not isinstance(features, tf.SparseTensor):
        return features[:, :count]
    rows, columns = tf.unstack(features.indices, 2, axis=1)
    indices = tf.stack([rows, tf.minimum(columns, count - 1)], 1)
    values = tf.where(columns < count, features.values, 0.0)
    matrix = tf.scatter_nd(indices, values, tf.stack([features.dense_shape[0], count]))
    return tf.ensure_shape(matrix, [None, count])


def _normalize_adjacency(block: ops.Block) -> ops.Block:
    """Returns D_in^-1/2 A D_out^-1/2 without self loops, so that a source with no in-edge also sends."""
    target_scale, source_scale = (
        tf.math.reciprocal_no_nan(tf.sqrt(ops.degrees(block, outgoing))) for outgoing in (False, True)
    )
    weights = block.weights * tf.cast(block.target != block.source, block.weights.dtype)
    return block.with_weights(
        weights * tf.gather(target_scale, block.target) * tf.gather(source_scale, block.source)
    )
