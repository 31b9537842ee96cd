"""Node vectors learned without labels."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from tfgnn_zoo import arguments, metrics, ops
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.sampling import walk_partners
from tfgnn_zoo.splits.records.edges import TrainedEdges, has_trained_edges
from tfgnn_zoo.splits.records.rows import select_untrained_rows
from tfgnn_zoo.tasks.batched import BatchedTask
from tfgnn_zoo.tasks.batches import Batching
from tfgnn_zoo.tasks.joined import as_one
from tfgnn_zoo.tasks.layerwise import stacked
from tfgnn_zoo.tasks.loop import Feed, Logs
from tfgnn_zoo.tasks.reading import GraphReader


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class NodeEmbedder(BatchedTask):
    """Learns node vectors by GraphSAGE's unsupervised loss (Hamilton et al., 2017, arXiv:1706.02216, eq. 1).

        loss = -log σ(z_u · z_v) - Q · mean over n of log σ(-z_u · z_n)

    v is met on a random walk from u, and the negatives n are drawn by degree^0.75. An epoch has a fresh walk
    from every node, in one step unless it is sampled. With `encoders.Lookup` this is DeepWalk.

    `predict` is `embed`, and `fit` reads no label. `evaluate` gives the loss and `walk_auc` on fixed walks,
    named `train_walk_auc` on a graph that was trained on. If the graph has classes and a split, it adds the
    `accuracy` of a logistic regression fitted to the training nodes' vectors.

    Args:
        walk_length: The steps of a walk.
        num_negatives: Q.
        temperature: Vectors are scaled so that z_u · z_v is their cosine over this. `None` leaves them be.
        **kwargs: As in `EncodingModel` and `Task`.
    """

    training_target = "edges"

    def __init__(
        self,
        encoder: keras.Model,
        *,
        walk_length: int = 5,
        num_negatives: int = 1,
        temperature: float | None = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.walk_length = arguments.positive("walk_length", walk_length)
        self.num_negatives = arguments.positive("num_negatives", num_negatives)
        if temperature is not None and not 0 < temperature < math.inf:
            raise ValueError(f"temperature must be above zero, or None, not {temperature!r}.")
        self.temperature = temperature

    @property
    def headline_metric(self) -> str:
        return "walk_auc"

    def default_loss(self) -> Any:
        return "binary_crossentropy"

    def default_metrics(self) -> list[Any]:
        return []

    def call(self, inputs: Sequence[Any], training: bool = False) -> tf.Tensor:
        return self.node_vectors(inputs, training)

    def node_vectors(self, inputs: Sequence[Any], training: bool = False) -> tf.Tensor:
        return self.scaled(super().node_vectors(inputs, training))

    def as_embedding(self, vectors: tf.Tensor) -> tf.Tensor:
        return self.scaled(vectors)

    def prediction_table(self, data: Graph, **options: Any) -> pd.DataFrame:
        return self.embedding_table(data, **options)

    def plan(self, data: Graph | Sequence[Graph], **options: Any) -> tuple[Feed, None]:
        graph = as_one(data)
        self.adapt(graph)
        rng = np.random.default_rng(np.random.randint(2**31))
        if options:
            return self._sampled_feed(graph, self.batching(**options), rng), None
        return Feed(self.preprocessed(graph), lambda: [self._weighted(*self._walk(graph, rng))]), None

    def record_training(self, data: Graph | Sequence[Graph]) -> None:
        if self.remember_split:
            self.training_record.add(map(TrainedEdges.from_data, _list_graphs(data)))

    def _sampled_feed(self, graph: Graph, batching: Batching, rng: np.random.Generator) -> Feed:
        reader = GraphReader(self, graph)

        def batches() -> Iterator[Any]:
            partners, met = self._walk(graph, rng)

            def make(starts: np.ndarray, rng: np.random.Generator) -> Any:
                places, seeds = pd.factorize(np.concatenate([starts, partners[starts].ravel()]))
                # The partners are seeds too, but without walks of their own.
                padding = [0, len(seeds) - len(starts)], [0, 0]
                local = places[len(starts) :].reshape(len(starts), -1).astype(np.int32)
                walks = self._weighted(np.pad(local, padding), np.pad(met[starts], padding))
                return *reader.inputs(batching.draw(reader.sampler, seeds, rng)), *walks

            return batching.epochs(graph.num_nodes, make, int(rng.integers(2**31)))()

        return Feed((), batches)

    def forward(self, fixed: Any, batch: Any, training: bool) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        features, block, partners, weights = fixed + batch
        vectors = self.scaled(self.encode(features, block, training)[: ops.num_rows(partners)])
        logits = tf.reshape(ops.partner_dots(vectors, partners), [-1, 1])
        on_walk = tf.cast(tf.range(partners.shape[1]) < self.walk_length, tf.float32)
        labels = tf.tile(on_walk, [ops.num_rows(partners)])[:, None]
        return labels, keras.activations.sigmoid(logits), tf.reshape(weights, [-1])

    def scorer(self, data: Graph | Sequence[Graph], split: str | None, **options: Any) -> Callable[[], Logs]:
        graph = as_one(data)
        batch = self._weighted(*self._walk(graph, np.random.default_rng(0)))
        if options := self.scoring_options(options):
            encoded = self.vector_batches(GraphReader(self, graph), np.arange(graph.num_nodes), **options)
            feed = Feed((), lambda: [(tf.constant(stacked(encoded(), graph.num_nodes)), (), *batch)])
        else:
            feed = Feed(self.preprocessed(graph), lambda: [batch])
        run = self.steps.scorer(feed)
        counted = batch[1].numpy().ravel() > 0

        def score() -> Logs:
            logs, labels, predictions = run()
            scores = (predictions[counted & (labels[:, 0] == label)] for label in (1, 0))
            return logs | {"walk_auc": metrics.auc(*scores)}

        return score

    def evaluation_scores(
        self, data: Graph | Sequence[Graph], split: str | None, unrelated: bool, **options: Any
    ) -> Logs:
        graph, part, record = as_one(data), split or "test", self.training_record
        scores = self.scorer(graph, split, **options)()
        if part != "train" and any(
            has_trained_edges(item, record.edges, unrelated) for item in _list_graphs(data)
        ):
            scores["train_walk_auc"] = scores.pop("walk_auc")
        scores["row_count"] = graph.num_nodes
        has_classes = graph.labels is not None and graph.labels.dtype.kind == "i"
        if has_classes and "train" in graph.split and (split or part in graph.split):
            if part != "train":  # The encoder may come from a classifier.
                graph = select_untrained_rows(graph, part, record.rows, bool(self.lookup), unrelated)
            scores |= _probe(self.embed(graph, **options), graph, part)
        return scores

    def _walk(self, graph: Graph, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return walk_partners(graph, self.walk_length, self.num_negatives, rng)

    def _weighted(self, partners: np.ndarray, met: np.ndarray) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns each node's partners, with weights that make Keras's mean the mean over positive pairs."""
        weights = np.empty(partners.shape, np.float32)
        weights[:, : self.walk_length] = met
        # A node's negatives serve each of its positive pairs.
        weights[:, self.walk_length :] = met.sum(axis=1, keepdims=True)
        return tf.constant(partners), tf.constant(weights * np.float32(weights.size / max(met.sum(), 1)))

    def scaled(self, vectors: tf.Tensor) -> tf.Tensor:
        vectors = ops.widen(vectors)
        if self.temperature is None:
            return vectors
        return tf.math.l2_normalize(vectors, 1) * self.temperature**-0.5

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "walk_length": self.walk_length,
            "num_negatives": self.num_negatives,
            "temperature": self.temperature,
        }


def _list_graphs(data: Graph | Sequence[Graph]) -> Sequence[Graph]:
    return [data] if isinstance(data, Graph) else data


def _probe(vectors: np.ndarray, graph: Graph, split: str) -> Logs:
    from sklearn.linear_model import LogisticRegression  # Here, because it takes a second to import.

    labels, train, scored = np.asarray(graph.labels), graph.labelled_rows("train"), graph.labelled_rows(split)
    if len(np.unique(labels[train])) < 2 or not len(scored):
        return {}
    classifier = LogisticRegression(max_iter=1000).fit(vectors[train], labels[train])
    return {"accuracy": float(classifier.score(vectors[scored], labels[scored])), "row_count": len(scored)}
