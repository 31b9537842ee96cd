"""A feature that says which node this is."""

from typing import Any

import keras
import tensorflow as tf
from numpy.typing import ArrayLike

from tfgnn_zoo import ops
from tfgnn_zoo.layers.node_ids import NodeIds
from tfgnn_zoo.preprocessing.base import GraphTransform
from tfgnn_zoo.preprocessing.node_features import append_columns


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class OneHotId(NodeIds, GraphTransform):
    """Appends a column for each node that the model is first fitted on, which makes the features sparse.

    A task matches a graph's nodes to the columns by id, and refuses unseen ones. Called directly on a raw
    adjacency, which holds no ids, it needs exactly those nodes, and takes node i to be `ids[i]`.

    Args:
        ids: The nodes' ids, or their number if the ids are rows. A task's first `fit` sets it.
    """

    reads_edges = False

    def __init__(self, ids: ArrayLike | int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.restore_ids(ids)

    def call(
        self, features: ops.Features, adjacency: Any, training: bool = False, graph_index: Any = None
    ) -> tuple[ops.Features, Any]:
        return super().call(self.if_whole(features, adjacency), adjacency, training, graph_index)

    def transform(
        self, features: ops.Features, block: ops.Block, graph_index: tf.Tensor
    ) -> tuple[ops.Features, ops.Block]:
        return append_columns(features, self.one_hot(block.rows)), block

    def output_width(self, width: int) -> int:
        return width + len(self.known_ids())

    def compute_output_spec(self, features: Any, adjacency: Any, **options: Any) -> tuple[Any, Any]:
        return super().compute_output_spec(keras.KerasTensor(features.shape, sparse=True), adjacency)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"ids": self.ids_config()}
