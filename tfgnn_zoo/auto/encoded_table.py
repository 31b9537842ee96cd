"""Encodes a table with text once for a whole search, because every fit and score would tokenise it again."""

from dataclasses import dataclass, replace
from typing import Any, Self

import keras
import pandas as pd

from tfgnn_zoo import tensors
from tfgnn_zoo.auto import memory
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.preprocessing import ColumnEncoder
from tfgnn_zoo.splits import EdgeSplit
from tfgnn_zoo.tables.kinds import infer_kind
from tfgnn_zoo.tasks import Task


@dataclass(frozen=True)
class EncodedTable:
    """The user's `graph`, and the `search_graph` with its encoded features. Without text they are one."""

    graph: Graph
    search_graph: Graph
    columns: ColumnEncoder | None = None

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        frame = graph.features
        if not isinstance(frame, pd.DataFrame) or all(
            infer_kind(column) != "text" for _, column in frame.items()
        ):
            return cls(graph, graph)
        memory.check_text_fits(graph)
        columns = ColumnEncoder.from_frame(frame)
        return cls(graph, graph.with_features(tensors.to_host(columns(columns.tensors(frame)))), columns)

    def restore_features(self, data: Any) -> Any:
        """Returns a graph or edge split of `search_graph` with the user's features."""
        if isinstance(data, EdgeSplit):
            graph, train_graph = map(self.restore_features, (data.graph, data.train_graph))
            return replace(data, graph=graph, train_graph=train_graph)
        return data.with_features(self.graph.features) if self.columns else data

    def attach_columns(self, model: Any, training_data: Any) -> Task:
        """Returns a copy that takes the user's columns, of a model that was fitted on `training_data`."""
        if self.columns is None:
            return model
        columns = keras.saving.serialize_keras_object(self.columns)
        copy = type(model).from_config(model.get_config() | {"columns": columns, "training_record": None})
        copy.build(model.get_build_config()["input_shape"])
        copy.set_weights(model.get_weights())
        copy.scoring_batch_size = model.scoring_batch_size
        copy.record_training(self.restore_features(training_data))
        if held_out := getattr(model, "held_out_scores", None):
            copy.store_held_out_scores(self.graph, held_out.scores)
        return copy
