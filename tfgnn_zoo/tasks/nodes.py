"""Tasks with a label per node."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from tfgnn_zoo import ops, tensors
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.tasks import streams
from tfgnn_zoo.tasks.batched import BatchedTask
from tfgnn_zoo.tasks.joined import as_one
from tfgnn_zoo.tasks.known_labels import KnownLabelsTask
from tfgnn_zoo.tasks.loop import Feed, Logs
from tfgnn_zoo.tasks.prediction_tables import build_prediction_table, get_probability_columns
from tfgnn_zoo.tasks.reading import GraphReader
from tfgnn_zoo.tasks.regression import Regression
from tfgnn_zoo.tasks.streams import SeedStream
from tfgnn_zoo.tasks.task import id_column


class NodeTask(KnownLabelsTask, BatchedTask):
    """Predicts a row per node. `fit` and `evaluate` take a `Graph`, a list of them, or `interop.Subgraphs`.

    A step takes `(features, blocks, rows, (labels, *weights))`: as the fixed part of a `Feed` for the whole
    graph, and else as its batch. `rows` picks the labelled vectors, or is `()` if all of them are.
    """

    data_types: ClassVar[tuple[type, ...]] = (Graph, SeedStream)
    fit_options: ClassVar[tuple[str, ...]] = (*KnownLabelsTask.fit_options, *BatchedTask.fit_options)

    def call(self, inputs: Sequence[Any], training: bool = False) -> tf.Tensor:
        return self.predictions(self.node_vectors(inputs, training), training)

    def from_vectors(self, vectors: tf.Tensor) -> tf.Tensor:
        return self.predictions(vectors)

    def fit_graph(self, data: Any, **options: Any) -> keras.callbacks.History:
        if isinstance(data, SeedStream) and options.get("batch_size") is None:
            options["batch_size"] = streams.BATCH_SIZE
        return super().fit_graph(data, **options)

    def plan(self, data: Any, **options: Any) -> tuple[Feed, Callable[[], Logs] | None]:
        if isinstance(data, SeedStream):
            return streams.training_feed(self, data, **self._for_stream("fit", options)), None
        return super().plan(data, **options)

    def scorer(self, data: Any, split: str | None, **options: Any) -> Callable[[], Logs]:
        if isinstance(data, SeedStream):
            return streams.scorer(self, data, split, **self._for_stream("evaluate", options))
        return super().scorer(data, split, **self.scoring_options(options))

    def predict_graph(self, data: Graph, **options: Any) -> np.ndarray:
        if isinstance(data, SeedStream):
            raise ValueError(
                "Sampled subgraphs are in no order, so their predictions need ids. Use "
                "model.prediction_table(subgraphs), or zoo.interop.predict_batches(model, subgraphs)."
            )
        return super().predict_graph(data, **options)

    def prediction_table(
        self, data: Graph | SeedStream, *, probabilities: bool = False, **options: Any
    ) -> pd.DataFrame:
        """Returns a row per node: its `id`, then its prediction.

        Args:
            data: A graph, or sampled subgraphs.
            probabilities: Whether a classifier adds a `probability_<class>` column for each class.
            **options: As in `predict`.
        """
        columns = get_probability_columns(self, probabilities)
        if isinstance(data, SeedStream):
            batches = streams.predict_batches(self, data, **self._for_stream("prediction_table", options))
            ids, predictions = map(np.concatenate, zip(*batches, strict=True))
            return build_prediction_table(self, pd.DataFrame({"id": ids}), predictions, columns)
        predictions = self.predict(data, **options)
        return build_prediction_table(self, id_column(data, options.get("nodes")), predictions, columns)

    def labelled(self, data: Graph | Sequence[Graph]) -> Graph:
        return as_one(data)

    def labelled_dataset(self, graph: Graph, split: str | None, fitting: bool) -> tf.data.Dataset:
        rows = tensors.supervised_rows(graph, split, partial=True)
        if not len(rows):
            raise ValueError(f"No {split or 'training'} row has a label.")
        inputs = self.dataset_inputs(graph, fitting)
        if fitting:
            self.adapt_labels(graph, rows)
        return tensors.one_batch(graph, rows, inputs, lambda rows: self.labels_of(graph, rows))

    def feed(
        self, data: Graph, rows: np.ndarray, targets: tuple[np.ndarray, ...], training: bool, **options: Any
    ) -> Feed:
        if options:
            return (self._sampled_feed if training else self._encoded_feed)(data, rows, targets, **options)
        answers = tuple(map(tf.constant, targets))
        hops = self.hops_needed(training)
        if not hops:
            return Feed((*self.preprocessed(data), tf.constant(rows), answers))
        # Only the nodes that can reach a label are computed.
        reader = GraphReader(self, data)
        features, blocks = reader.inputs(reader.sampler.blocks(rows, [None] * hops))
        return Feed((tensors.to_faster_tensor(tensors.to_host(ops.widen(features))), blocks, (), answers))

    def _for_stream(self, method: str, options: dict[str, Any]) -> dict[str, Any]:
        return self._options(f"{method} on sampled subgraphs", options, ["batch_size"])

    def _sampled_feed(self, graph: Graph, rows: np.ndarray, targets: Sequence[Any], **options: Any) -> Feed:
        batching, reader = self.batching(**options), GraphReader(self, graph)

        def make(chosen: np.ndarray, rng: np.random.Generator) -> Any:
            inputs = reader.inputs(batching.draw(reader.sampler, rows[chosen], rng))
            seeds = () if batching.subgraphs is None else tf.range(len(chosen))
            return *inputs, seeds, tuple(tf.constant(values[chosen]) for values in targets)

        return Feed((), batching.epochs(len(rows), make))

    def _encoded_feed(self, graph: Graph, rows: np.ndarray, targets: Sequence[Any], **options: Any) -> Feed:
        encoded = self.vector_batches(GraphReader(self, graph), rows, **options)

        def batches() -> Iterator[Any]:
            start = 0
            for vectors in encoded():
                part = slice(start, start := start + len(vectors))
                yield vectors, (), (), tuple(tf.constant(values[part]) for values in targets)

        return Feed((), batches)

    def forward(
        self, fixed: Any, batch: Any, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor | None]:
        features, blocks, rows, (labels, *weights) = fixed or batch
        weight = weights[0] if weights else None
        if training and self.known_labels:
            supervised = tf.cast(rows, tf.int32) if tf.is_tensor(rows) else tf.range(ops.num_rows(labels))
            features, weight = self.hide_labels(features, supervised, weight)
        vectors = self.encode(features, blocks, training)
        vectors = tf.gather(vectors, rows) if tf.is_tensor(rows) else vectors
        return labels, self.predictions(vectors, training), weight


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class NodeRegressor(Regression, NodeTask):
    """Predicts numbers for nodes: `NodeRegressor(encoder, num_targets=1)`.

    `Regression`, `KnownLabelsTask` and their bases describe the arguments.
    """

    @property
    def has_one_class(self) -> bool:
        return False

    def standardized(self, labels: tf.Tensor) -> tf.Tensor:
        return self.standardize_targets(labels)
