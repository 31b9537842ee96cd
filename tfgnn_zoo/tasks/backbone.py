"""A trained model without its head, as a part for a Keras model of your own."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.layers.calling import TakesGraphs
from tfgnn_zoo.tasks.encoding import EncodingModel


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class Backbone(TakesGraphs, EncodingModel):
    """A task's column encoding, preprocessing and encoder: `Backbone.of(model)([features, adjacency])`.

    It takes a graph as `graph.as_dataset()` gives it, so a table's features are a dict of raw columns. It
    returns a vector for each of the graph's own nodes. An adjacency holds no ids, so with `Lookup` or
    `OneHotId` the graph must be the training graph, in its order.
    """

    @classmethod
    def of(cls, model: EncodingModel) -> Self:
        """Returns the backbone of a trained task. The two share their weights."""
        return cls._around(model)

    def build_head(self, width: int) -> None:
        self.output_width = width

    def call(self, inputs: Sequence[Any], training: bool = False) -> tf.Tensor:
        return ops.widen(self.node_vectors(inputs, training))

    def compute_output_spec(self, inputs: Sequence[Any], training: bool = False) -> keras.KerasTensor:
        return keras.KerasTensor((None, self.output_width))
