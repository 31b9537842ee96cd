"""A dropout layer that also takes sparse features."""

from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.base import Shape


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class Dropout(keras.layers.Layer):
    """Like Keras's `Dropout`, but for sparse tensors too, and with a cheaper mask.

    Args:
        rate: The share of entries to zero in training, rounded to a multiple of 1/256.
    """

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.rate = arguments.rate("The dropout rate", rate)
        self.seed_generator = keras.random.SeedGenerator()
        self.built = True

    def call(self, features: ops.Features, training: bool = False) -> ops.Features:
        if not (training and self.rate):
            return features
        return ops.dropout(features, self.rate, self.seed_generator.next())

    def after(self, activation: keras.Layer, values: tf.Tensor, training: bool) -> tf.Tensor:
        """Applies `activation`, then this layer. For ReLU that is one step, which holds less memory."""
        is_relu = (
            type(activation) is keras.layers.Activation and activation.activation is keras.activations.relu
        )
        if training and self.rate and is_relu:
            values = tf.cast(values, activation.compute_dtype)
            return ops.dropout(values, self.rate, self.seed_generator.next(), relu=True)
        return self(activation(values), training=training)

    def compute_output_spec(self, features: keras.KerasTensor, training: bool = False) -> keras.KerasTensor:
        return keras.KerasTensor(features.shape, features.dtype, sparse=features.sparse)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"rate": self.rate}
