"""Tasks with a label per graph."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from tfgnn_zoo import arguments, ops, tensors
from tfgnn_zoo.graph import Graph, GraphCollection
from tfgnn_zoo.layers import Readout
from tfgnn_zoo.preprocessing import ColumnEncoder
from tfgnn_zoo.preprocessing.base import graph_of_every_node
from tfgnn_zoo.sampling.blocks import whole_graph
from tfgnn_zoo.tasks.batches import slices
from tfgnn_zoo.tasks.classification import Classification
from tfgnn_zoo.tasks.joined import JoinedGraphs
from tfgnn_zoo.tasks.loop import Feed
from tfgnn_zoo.tasks.prediction_tables import build_prediction_table, get_probability_columns
from tfgnn_zoo.tasks.regression import Regression
from tfgnn_zoo.tasks.supervised import SupervisedTask

Graphs = GraphCollection | Graph | Sequence[Graph]
_ROUND_NODES = 64
_SCORING_BATCH_SIZE = 1024


class GraphTask(SupervisedTask):
    """Predicts a row per graph, which does not depend on the other graphs.

    `fit` and `evaluate` take a `GraphCollection`, and `fit` a `batch_size` in graphs, 32 by default.
    `predict` and `embed` also take a `Graph` or a list of them. The model is called on
    `[features, adjacency, graph_index]`; without the last, the nodes are one graph.

    Args:
        readout: As in `layers.Readout`. It leaves out nodes that preprocessing added.
    """

    data_types: ClassVar[tuple[type, ...]] = (GraphCollection, Graph)
    fit_options: ClassVar[tuple[str, ...]] = (*SupervisedTask.fit_options, "batch_size")

    def __init__(self, *args: Any, readout: str | Sequence[str] = "mean", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.readout = Readout(readout, dtype=self.dtype_policy)
        self.supports_jit = False  # Each batch has other shapes, so XLA would compile every step anew.

    def build_head(self, width: int) -> None:
        self.readout.build((None, width))
        super().build_head(width * len(self.readout.modes))

    def call(self, inputs: Sequence[Any], training: bool = False) -> tf.Tensor:
        return self.predictions(self.graph_vectors(inputs, training), training)

    def graph_vectors(self, inputs: Sequence[Any], training: bool = False) -> tf.Tensor:
        vectors = self.node_vectors(inputs, training)
        graph_index = inputs[2] if len(inputs) > 2 else tf.zeros([ops.num_rows(vectors)], tf.int32)
        return self.readout(vectors, graph_index)

    def embed(self, graph: Graphs) -> np.ndarray:
        """Returns the readout's output, a row per graph."""
        return self._infer("embed", lambda inputs: ops.widen(self.graph_vectors(inputs)), graph)

    def request_specs(self) -> dict[str, tf.TensorSpec]:
        return {"graph_index": tf.TensorSpec([None], tf.int64)}

    def prediction_table(self, data: Graphs, *, probabilities: bool = False) -> pd.DataFrame:
        """Returns a row per graph: its index as `graph`, then its prediction.

        Args:
            data: A collection, a graph or a list of graphs.
            probabilities: Whether a classifier adds a `probability_<class>` column for each class.
        """
        columns = get_probability_columns(self, probabilities)
        predictions = self.predict(data)
        keys = pd.DataFrame({"graph": np.arange(len(predictions))})
        return build_prediction_table(self, keys, predictions, columns)

    def inputs_of(self, graph: Graphs) -> tuple[Any, ...]:
        return super().inputs_of(_joined(graph))

    def adapt(self, graph: Graphs) -> None:
        joined = _joined(graph)
        if not self.built and self.columns is None and isinstance(joined.features, pd.DataFrame):
            # Held-out graphs stay unseen, their columns' statistics included.
            train = graph.split.get("train") if isinstance(graph, GraphCollection) else None
            seen = joined.features if train is None else joined.features[np.isin(joined.graph_index, train)]
            self.columns = ColumnEncoder.from_frame(seen)
        super().adapt(joined)

    def labelled(self, data: Any) -> GraphCollection:
        if not isinstance(data, GraphCollection):
            raise ValueError(
                f"A {type(self).__name__} needs a label per graph, which a {type(data).__name__} lacks. "
                "Pass zoo.GraphCollection.from_graphs(graphs, labels), or from_subgraphs."
            )
        return data

    def feed(
        self,
        data: GraphCollection,
        rows: np.ndarray,
        targets: tuple[np.ndarray, ...],
        training: bool,
        batch_size: int = 32,
    ) -> Feed:
        size = arguments.positive("batch_size", batch_size) if training else _SCORING_BATCH_SIZE
        tensors_of = self._batcher(data, pad=training and self.hops_needed(training) is not None)
        rng = np.random.default_rng(np.random.randint(2**31) if training else 0)

        def make(chosen: np.ndarray) -> tuple[Any, ...]:
            return *tensors_of(rows[chosen]), tuple(tf.constant(values[chosen]) for values in targets)

        def batches() -> Iterator[Any]:
            order = rng.permutation(len(rows)) if training else np.arange(len(rows))
            return map(make, slices(order, size))

        return Feed((), batches if training else list(batches()).copy)

    def _batcher(self, data: GraphCollection, pad: bool) -> Callable[[np.ndarray], tuple[Any, ...]]:
        """Preprocesses every graph once, and returns a function from some graphs' rows to their tensors.

        With `pad`, a batch gets isolated nodes, outside every graph, up to a round number. On a CPU,
        TensorFlow compiles a kernel for each new shape of a product, which takes as long as a small step.
        """
        features, block = self.preprocessed(_joined(data))
        owners = graph_of_every_node(data.graph_index, block, block.num_targets).numpy()
        # Added nodes come last, and a collection needs each graph's nodes together.
        order = np.argsort(owners, kind="stable")
        whole = Graph(tensors.to_host(block.adjacency)[order][:, order], directed=True)
        graphs, statistics = GraphCollection(whole, owners[order]), whole_graph(whole.adjacency)
        features, rows = tensors.to_host(ops.widen(features))[order], block.rows.numpy()[order]
        is_own = order < data.graph.num_nodes

        def tensors_of(chosen: np.ndarray) -> tuple[Any, ...]:
            adjacency, nodes, graph_index = graphs.batch(chosen)
            spare = -len(nodes) % _ROUND_NODES if pad else 0
            graph_index = np.concatenate([np.where(is_own[nodes], graph_index, -1), np.full(spare, -1)])
            nodes = np.concatenate([nodes, np.full(spare, nodes[0])])
            adjacency.resize(len(nodes), len(nodes))
            parts = adjacency, rows[nodes], statistics.degrees[nodes], statistics.loops[nodes]
            return (
                tensors.to_tensor(features[nodes]),
                ops.Block(*map(tensors.to_tensor, parts)),
                tf.constant(graph_index),
            )

        return tensors_of

    def forward(
        self, fixed: Any, batch: Any, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor | None]:
        features, block, graph_index, (labels, *weights) = batch
        vectors = self.readout(self.encode(features, block, training), graph_index, ops.num_rows(labels))
        return labels, self.predictions(vectors, training), weights[0] if weights else None

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"readout": list(self.readout.modes)}


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class GraphClassifier(Classification, GraphTask):
    """Classifies graphs: `GraphClassifier(encoder, num_classes, readout="mean")`.

    `Classification`, `GraphTask`, `SupervisedTask` and `EncodingModel` describe the arguments.
    """


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class GraphRegressor(Regression, GraphTask):
    """Predicts numbers for graphs: `GraphRegressor(encoder, num_targets=1, readout="mean")`.

    `Regression`, `GraphTask`, `SupervisedTask` and `EncodingModel` describe the arguments.
    """


def _joined(graphs: Graphs) -> JoinedGraphs:
    if isinstance(graphs, JoinedGraphs):
        return graphs
    if isinstance(graphs, GraphCollection):
        return JoinedGraphs(graphs.graph, graphs.graph_index, graphs.node_ids)
    # Node labels play no part, so they need not agree.
    listed = [graphs] if isinstance(graphs, Graph) else graphs
    return JoinedGraphs.of([graph.with_labels(None) for graph in listed])
