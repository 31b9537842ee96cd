"""What every graph layer shares: argument handling, input checks and precision."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.calling import TakesGraphs

Shape = tuple[int | None, ...]


class GraphLayer(TakesGraphs):
    """The base of the graph layers. A subclass makes its weights in `build` and implements `convolve`.

    Args:
        units: Width of each node's output.
        activation: A Keras activation, its name, or a layer such as `PReLU`; `None` is linear.
        use_bias: Whether to learn a bias.
        kernel_initializer, kernel_regularizer, kernel_constraint: As in `Dense`, for every matrix.
        bias_initializer, bias_regularizer, bias_constraint: As in `Dense`.

    Shapes:
        features: `(sources, width)`, dense or sparse.
        adjacency: A `tf.SparseTensor` `(targets, sources)`, unnormalised, indexed `[target, source]`.
            The targets are the first rows of the features. A weight of zero is no edge.
        output: `(targets, units)`.
    """

    hops = 1  # How far a message travels, and so how many blocks the layer takes.

    def __init__(
        self,
        units: int,
        activation: str | Callable | None = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        # Keras's own casting would round the edge weights and degrees to half precision too.
        super().__init__(**kwargs | {"autocast": False})
        self.units = arguments.positive("units", units)
        self.activation = keras.activations.get(activation)
        self.use_bias = use_bias
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.bias_initializer = keras.initializers.get(bias_initializer)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)
        self.bias_regularizer = keras.regularizers.get(bias_regularizer)
        self.kernel_constraint = keras.constraints.get(kernel_constraint)
        self.bias_constraint = keras.constraints.get(bias_constraint)

    @property
    def output_width(self) -> int:
        return self.units

    def build(self, features_shape: Shape) -> None:
        """Makes the bias and sets `width`. A subclass calls this after making its kernels."""
        self.width = known_width(features_shape)
        self.bias = self.add_bias("bias", self.output_width)
        if isinstance(self.activation, keras.Layer) and not self.activation.built:
            self.activation.build((None, self.output_width))

    def add_kernel(self, name: str, rows: int, columns: int) -> keras.Variable:
        """Adds a matrix with the layer's initializer, regularizer and constraint."""
        return self.add_weight(
            name=name,
            shape=(rows, columns),
            initializer=_fresh(self.kernel_initializer, len(self.weights)),
            regularizer=self.kernel_regularizer,
            constraint=self.kernel_constraint,
        )

    def add_bias(self, name: str, size: int) -> keras.Variable | None:
        if not self.use_bias:
            return None
        return self.add_weight(
            name=name,
            shape=(size,),
            initializer=_fresh(self.bias_initializer, len(self.weights)),
            regularizer=self.bias_regularizer,
            constraint=self.bias_constraint,
        )

    def call(self, features: ops.Features, adjacency: ops.Adjacency, training: bool = False) -> tf.Tensor:
        features, blocks = self.checked(features, adjacency)
        return self.finish(self.convolve(features, *blocks, training=training))

    def convolve(self, features: ops.Features, *blocks: Any, **training: Any) -> tf.Tensor:
        """Returns the targets' output before the bias and the activation.

        It takes a block for each hop, so in a layer of one hop it is `convolve(features, block, training)`.
        """
        raise NotImplementedError

    def checked(
        self, features: ops.Features, adjacency: ops.Adjacency
    ) -> tuple[ops.Features, list[ops.Block]]:
        if features.shape[-1] not in (self.width, None) or features.shape.rank != 2:
            raise ValueError(
                f"{self.name} takes features of width {self.width}, but their shape is {features.shape}."
            )
        return ops.as_blocks(ops.cast(features, self.compute_dtype), adjacency, self.hops)

    def finish(self, output: tf.Tensor) -> tf.Tensor:
        output = self.activation(tf.cast(biased(output, self.bias), self.compute_dtype))
        return tf.cast(output, self.compute_dtype)

    def compute_output_shape(self, features_shape: Shape) -> Any:
        return (None, self.output_width)

    def get_build_config(self) -> dict[str, Any] | None:
        return {"input_shape": (None, self.width)} if hasattr(self, "width") else None

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "activation": keras.activations.serialize(self.activation),
            "use_bias": self.use_bias,
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
            "bias_initializer": keras.initializers.serialize(self.bias_initializer),
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            "bias_regularizer": keras.regularizers.serialize(self.bias_regularizer),
            "kernel_constraint": keras.constraints.serialize(self.kernel_constraint),
            "bias_constraint": keras.constraints.serialize(self.bias_constraint),
        }


def known_width(features_shape: Shape) -> int:
    width = features_shape[-1]
    if len(features_shape) != 2 or not width:  # A product of width zero would abort the process.
        raise ValueError(
            f"Features must have the shape (nodes, width), width known and above zero, not {features_shape}."
        )
    return width


def biased(values: tf.Tensor, bias: keras.Variable | None) -> tf.Tensor:
    return values if bias is None else tf.nn.bias_add(values, tf.cast(bias, values.dtype))


def _fresh(initializer: Any, number: int) -> Any:
    """Returns a copy that draws other numbers: one Keras initializer repeats itself for each shape."""
    if not isinstance(initializer, keras.Initializer):
        return initializer
    config = initializer.get_config()
    if isinstance(config.get("seed"), int):
        config["seed"] += number
    return type(initializer).from_config(config)
