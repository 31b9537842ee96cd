"""The stack of graph layers behind every built-in encoder."""

import json
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.encoders.base import Encoder
from tfgnn_zoo.layers import Dropout, GraphLayer
from tfgnn_zoo.layers.base import Shape, known_width

_MODEL_ARGUMENTS = ("name", "dtype")


class Stack(Encoder):
    """Graph layers in a row, each but the last followed by a norm, the activation and dropout.

    It is called on `[features, adjacency]`, where the adjacency may be a list with a block for each hop.
    A subclass says which layer to stack by implementing `make_layer`.

    Args:
        units: The width of each layer.
        activation: A Keras activation, its name, `"prelu"`, or a layer to copy after each graph layer.
        dropout: The dropout rate between layers.
        input_dropout: The dropout rate on the input features.
        norm: `"batch"`, `"layer"` or `None`.
        skip: `"residual"` adds a layer's input to its output, projected if the widths differ.
            `"concat"` passes on a layer's input beside its output. `"all"` gives the last layer the
            outputs of all the others. The last layer's own output is never joined with anything.
        activate_output: Whether the last layer too gets the norm, the activation and dropout. This suits
            an encoder followed by a head.
        **options: Passed to every graph layer. A list gives one value for each layer.
    """

    def __init__(
        self,
        units: Sequence[int],
        *,
        activation: Any = "relu",
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        norm: str | None = None,
        skip: str | None = None,
        activate_output: bool = False,
        trainable: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(**{key: options.pop(key) for key in _MODEL_ARGUMENTS if key in options})
        if not isinstance(units, Sequence) or not units:
            raise ValueError(f"units must list the width of each layer, such as [64, 7], not {units!r}.")
        self.units = [arguments.positive("units", width) for width in units]
        self.norm = arguments.one_of("norm", norm, ("batch", "layer", None))
        self.skip = arguments.one_of("skip", skip, ("residual", "concat", "all", None))
        self.activate_output = activate_output
        # Kept serialised, or an activation layer would count as an unused part of the model.
        self._serialized = json.dumps(
            keras.saving.serialize_keras_object({"activation": activation, **options})
        )
        self.input_dropout = Dropout(input_dropout)
        self.dropout = Dropout(dropout)

        depth = len(units)
        self.convolutions = [
            self.make_layer(width, last=index == depth - 1, dtype=self.dtype_policy, **layer_options)
            for index, (width, layer_options) in enumerate(
                zip(units, _per_layer(options, depth), strict=True)
            )
        ]
        activated = range(depth if activate_output else depth - 1)
        self.norms = [self._make_norm() for _ in activated] if norm else []
        self.activations = [self._make_activation(activation) for _ in activated]
        self.trainable = trainable  # Last: Keras freezes only the layers that exist when this is set.

    def make_layer(self, units: int, last: bool, **options: Any) -> GraphLayer:
        raise NotImplementedError

    @property
    def hops(self) -> int:
        """How far a node's output sees, and so how many blocks the encoder takes."""
        return sum(layer.hops for layer in self.convolutions)

    def build(self, input_shape: Any) -> None:
        self.width = width = known_width(input_shape[0])
        self.shortcuts = {}
        for index, layer in enumerate(self.convolutions):
            last = layer is self.convolutions[-1]
            if last and index and self.skip == "all":
                width = sum(earlier.output_width for earlier in self.convolutions[:-1])
            layer.build((None, width))
            for following in (*self.norms[index : index + 1], *self.activations[index : index + 1]):
                following.build((None, layer.output_width))
            if self.skip == "residual" and not last and width != layer.output_width:
                shape = (width, layer.output_width)
                self.shortcuts[str(index)] = self.add_weight(shape=shape, name=f"shortcut_{index}")
            width = layer.output_width + (width if self.skip == "concat" else 0)

    def call(self, inputs: Sequence[Any], training: bool = False) -> tf.Tensor:
        features, blocks = ops.as_blocks(inputs[0], inputs[1], self.hops)
        hidden = self.input_dropout(features, training=training)
        earlier: list[tf.Tensor] = []
        for index, layer in enumerate(self.convolutions):
            last = layer is self.convolutions[-1]
            own_blocks, blocks = blocks[: layer.hops], blocks[layer.hops :]
            if last and earlier:
                hidden = tf.concat([values[: ops.num_rows(hidden)] for values in earlier], 1)
            output = layer(ops.relayed(hidden) if layer.hops else hidden, own_blocks, training=training)
            hidden = self.after_layer(index, hidden, output, training)
            if self.skip == "all":
                earlier.append(hidden)
        return hidden

    def after_layer(
        self, index: int, before: ops.Features, output: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        """Returns what a graph layer passes on, given its input and its output."""
        if index < len(self.activations):
            output = self.norms[index](output, training=training) if self.norm else output
            output = self.dropout.after(self.activations[index], output, training)
        return output if index == len(self.convolutions) - 1 else self._join(index, before, output)

    def _join(self, index: int, before: ops.Features, after: tf.Tensor) -> tf.Tensor:
        if self.skip not in ("residual", "concat"):
            return after
        targets = ops.num_rows(after)
        if str(index) in self.shortcuts:
            kept = before if isinstance(before, tf.SparseTensor) else before[:targets]
            before = ops.project(kept, self.shortcuts[str(index)])
        before = tf.cast(ops.dense(before)[:targets], after.dtype)
        return before + after if self.skip == "residual" else tf.concat([before, after], 1)

    def _make_norm(self) -> keras.Layer:
        if self.norm == "batch":
            # One step an epoch is too few for Keras's momentum of 0.99 to catch up.
            return keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5, dtype=self.dtype_policy)
        return keras.layers.LayerNormalization(epsilon=1e-5, dtype=self.dtype_policy)

    def _make_activation(self, activation: Any) -> keras.Layer:
        if isinstance(activation, keras.Layer):
            return type(activation).from_config(activation.get_config() | {"name": None})
        if activation == "prelu":
            return keras.layers.PReLU(keras.initializers.Constant(0.25), dtype=self.dtype_policy)
        return keras.layers.Activation(activation, dtype=self.dtype_policy)

    def compute_output_shape(self, input_shape: Any) -> Shape:
        return (None, self.convolutions[-1].output_width)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": list(self.units),
            "dropout": self.dropout.rate,
            "input_dropout": self.input_dropout.rate,
            "norm": self.norm,
            "skip": self.skip,
            "activate_output": self.activate_output,
            **json.loads(self._serialized),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Stack":
        return cls(**keras.saving.deserialize_keras_object(config))


def _per_layer(options: dict[str, Any], depth: int) -> list[dict[str, Any]]:
    layers: list[dict[str, Any]] = [{} for _ in range(depth)]
    for name, value in options.items():
        values = value if isinstance(value, list | tuple) else [value] * depth
        if len(values) != depth:
            raise ValueError(f"{name} lists {len(values)} values, but there are {depth} layers.")
        for layer, item in zip(layers, values, strict=True):
            layer[name] = item
    return layers
