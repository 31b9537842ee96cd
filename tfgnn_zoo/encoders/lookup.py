"""The shallow encoder: a learned vector for each node id."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
from numpy.typing import ArrayLike

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.encoders.base import Encoder
from tfgnn_zoo.layers.base import Shape, known_width
from tfgnn_zoo.layers.node_ids import NodeIds


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class Lookup(NodeIds, Encoder):
    """An embedding table, alone or feeding a GNN: `Lookup(64)` or `Lookup(64, GCN([64]))`.

    Alone, it ignores features and edges. A GNN is given each node's vector plus a linear map of its features.
    A task matches a graph's nodes to the table by id. Called directly on a raw adjacency, which holds no
    ids, it takes only the table's nodes, in their order.

    Args:
        units: The width of the table.
        encoder: The encoder to feed, if any.
        ids: The nodes' ids, or their number if the ids are rows. A task's first `fit` sets it.
    """

    def __init__(
        self,
        units: int,
        encoder: keras.Model | None = None,
        *,
        ids: ArrayLike | int | None = None,
        trainable: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if encoder is not None and not isinstance(encoder, keras.Layer):
            raise ValueError(f"Lookup takes a width and then an encoder to feed, or None, not {encoder!r}.")
        self.units = arguments.positive("units", units)
        self.encoder = encoder
        if not trainable:
            self.trainable = False  # Last: Keras freezes only the layers that exist when this is set.
        self.restore_ids(ids)

    @property
    def hops(self) -> int | None:
        """How far a node's output sees, or `None` if the encoder that it feeds does not say."""
        return 0 if self.encoder is None else getattr(self.encoder, "hops", None)

    def build(self, input_shape: Any) -> None:
        self.width = known_width(input_shape[0])
        self.table = self.add_weight(
            name="table",
            shape=(len(self.known_ids()), self.units),
            initializer=keras.initializers.RandomNormal(stddev=self.units**-0.5),
        )
        self.output_width = self.units
        if self.encoder is not None:
            self.kernel = self.add_weight(name="kernel", shape=(self.width, self.units))
            inputs = [keras.KerasTensor((None, self.units)), keras.KerasTensor((None, None), sparse=True)]
            self.output_width = self.encoder(inputs).shape[-1]

    def call(self, inputs: Sequence[Any], training: bool = False) -> tf.Tensor:
        features, adjacency = inputs
        features, blocks = ops.as_blocks(self.if_whole(features, adjacency), adjacency, self.hops or 1)
        vectors = self.vectors(features, blocks[0])
        if self.encoder is None:
            return tf.cast(ops.first_rows(vectors, blocks[0]), self.compute_dtype)
        if not hasattr(self.encoder, "hops"):
            adjacency = blocks[0].adjacency
        return self.encoder([vectors, adjacency], training=training)

    def vectors(self, features: ops.Features, block: ops.Block) -> tf.Tensor:
        """Returns each source's row of the table, plus the map of its features if an encoder follows."""
        # A product, because a gather's sparse gradient sends the optimizer down a much slower path.
        vectors = ops.project(self.one_hot(block.rows), self.table)
        if self.encoder is None:
            return vectors
        return vectors + ops.project(ops.cast(features, self.compute_dtype), self.kernel)

    def compute_output_shape(self, input_shape: Any) -> Shape:
        return (None, self.output_width)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "units": self.units,
            "encoder": keras.saving.serialize_keras_object(self.encoder),
            "ids": self.ids_config(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Lookup":
        return cls(**config | {"encoder": keras.saving.deserialize_keras_object(config["encoder"])})
