"""The link prediction task."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from numpy.typing import ArrayLike

from tfgnn_zoo import arguments, metrics, ops
from tfgnn_zoo.encoders import Lookup
from tfgnn_zoo.graph import Graph, ranges
from tfgnn_zoo.graph.adjacency import as_pairs, as_rows
from tfgnn_zoo.layers import Dropout
from tfgnn_zoo.splits import EdgeSplit
from tfgnn_zoo.splits.records.edges import (
    TrainedEdges,
    create_training_split,
    get_default_part,
    select_untrained_edges,
)
from tfgnn_zoo.tasks.batched import BatchedTask
from tfgnn_zoo.tasks.calibration import Calibrated
from tfgnn_zoo.tasks.links import neighbors
from tfgnn_zoo.tasks.links.decoders import DECODERS, DotDecoder
from tfgnn_zoo.tasks.links.recommending import Recommendations, best_targets
from tfgnn_zoo.tasks.links.sampled import EncodedPairs, sampled_epochs
from tfgnn_zoo.tasks.links.supervision import dropout_for, epoch_batches
from tfgnn_zoo.tasks.loop import Feed, Logs

# The nodes plus edges that the sources of one chunk of `recommend` may reach in all.
_RECOMMEND_CHUNK = 2**19


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class LinkPredictor(Calibrated, BatchedTask):
    """Predicts whether pairs of nodes are linked: `LinkPredictor(encoder)`.

    `fit` and `evaluate` take an `EdgeSplit`, or a `Graph` to split. An epoch is one step. It takes
    `supervised_share` of the training edges out of the graph, before even the preprocessing sees it, and
    learns to tell them from fresh non-edges. With the arguments of `BatchedTask`, an epoch takes every
    training edge, `batch_size` at a time, and each step hides its own.

    Its probabilities, calibrated or not, assume one non-edge for each edge. Among candidates with r
    non-edges for each edge, a probability p stands for p / (p + r (1 - p)).

    Args:
        encoder: Any encoder. On a bipartite graph without features or preprocessing, `fit` feeds a new one
            from a `Lookup`: the sides share no neighbours, so it could otherwise learn only popularity.
        decoder: `"common_neighbors"`, `"mlp"`, `"dot"`, or a decoder layer.
        feature_dropout: The dropout rate on the graph's features. Wide features let an encoder learn the
            training edges by heart, so by default the first `fit` chooses it from the width and the edges.
        **kwargs: As in `EncodingModel` and `Task`.
    """

    data_types = (Graph, EdgeSplit)
    fit_options = ("supervised_share", *BatchedTask.fit_options)
    predict_options = ("pairs", *BatchedTask.evaluate_options)
    training_target = "edges"
    assumption = (
        "Link probabilities assume one unlinked pair for each linked pair. Most graphs have far more, so "
        "they rank pairs well but overstate the chance that any one pair is linked."
    )

    def __init__(
        self,
        encoder: keras.Model,
        decoder: str | DotDecoder = "common_neighbors",
        *,
        feature_dropout: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, **kwargs)
        if not isinstance(decoder, DotDecoder):
            decoder = DECODERS[arguments.one_of("decoder", decoder, list(DECODERS))]()
        self.decoder = decoder
        self.feature_dropout = feature_dropout
        self.dropout = Dropout(feature_dropout or 0.0)

    @property
    def headline_metric(self) -> str:
        return "auc"

    def default_loss(self) -> Any:
        return "binary_crossentropy"

    def default_metrics(self) -> list[Any]:
        return []

    def compile(self, optimizer: Any = None, loss: Any = None, **kwargs: Any) -> None:
        """As in `Task`, but Adam's rate is 0.003: at 0.01, a wide encoder gives all nodes one vector."""
        super().compile(optimizer or keras.optimizers.Adam(0.003), loss, **kwargs)

    def adapt(self, graph: Graph) -> None:
        nothing_to_read = graph.features is None and graph.node_types is not None and not self.preprocessing
        if nothing_to_read and not (self.encoder.built or self.lookup):
            fed = Lookup(32, self.encoder, dtype=self.dtype_policy)
            # In the old one's place, so that the weights keep the order of a model made from the config.
            self._tracker.replace_tracked_value("layers", self.encoder, fed)
            self.encoder = fed
        super().adapt(graph)

    def build_head(self, width: int) -> None:
        if not self.decoder.built:
            self.decoder.directed = self.directed
            self.decoder.build((None, width))

    def call(self, inputs: Sequence[Any], training: bool = False) -> tf.Tensor:
        """Returns a probability per pair, given `(features, adjacency, pairs)`."""
        if len(inputs) != 3:
            raise ValueError("A LinkPredictor is called on (features, adjacency, pairs).")
        features, adjacency, pairs = inputs
        features = self.columns(features) if self.columns else features
        features, (block,) = ops.as_blocks(features, adjacency)
        return keras.activations.sigmoid(self._logits(features, block, tf.cast(pairs, tf.int64), training))

    def plan(
        self, data: Graph | EdgeSplit, supervised_share: float = 1 / 3, **options: Any
    ) -> tuple[Feed, Callable[[], Logs] | None]:
        split = data if isinstance(data, EdgeSplit) else self.select_training_data(data, unrelated=False)
        whole_steps = None if options else epoch_batches(split, supervised_share)
        self.require_direction(split.graph)
        self.adapt(split.train_graph)
        if self.feature_dropout is None:
            self.feature_dropout = self.dropout.rate = dropout_for(self.feature_width, len(split.train))
        if options:
            feed = Feed((), sampled_epochs(self, split, supervised_share, **options))
        else:
            feed = Feed(self._encoded_inputs(split.train_graph), whole_steps)
        scoring = self.validation_options(options)
        validate = self.scorer(split, "validation", **scoring) if len(split.validation) else None
        return feed, validate

    def select_training_data(self, data: Graph | EdgeSplit, unrelated: bool) -> EdgeSplit:
        records = self.training_record.edges
        split = data if isinstance(data, EdgeSplit) else create_training_split(_one(data), records, unrelated)
        return (
            select_untrained_edges(split, "validation", records, unrelated)
            if len(split.validation)
            else split
        )

    def record_training(self, data: EdgeSplit) -> None:
        if self.remember_split:
            self.training_record.add([TrainedEdges.from_data(data)])

    def select_evaluation_data(
        self, data: Graph | EdgeSplit, split: str | None, unrelated: bool = False
    ) -> tuple[EdgeSplit, str]:
        edges = select_untrained_edges(_one(data), split, self.training_record.edges, unrelated)
        return edges, split or get_default_part(edges)

    def forward(self, fixed: Any, batch: Any, training: bool) -> tuple[tf.Tensor, tf.Tensor, None]:
        if not fixed:
            return self._forward_batch(batch, training)
        features, block, *held_out = fixed
        positives, negatives = held_out or batch
        block = neighbors.without(block, positives) if training else block
        logits = self._logits(features, block, tf.concat([positives, negatives], 0), training)
        labels = tf.cast(tf.range(tf.size(logits)) < tf.shape(positives)[0], tf.float32)
        return labels[:, None], keras.activations.sigmoid(logits[:, None]), None

    def _forward_batch(self, batch: Any, training: bool) -> tuple[tf.Tensor, tf.Tensor, None]:
        features, blocks, pairs, labels = batch
        if blocks:
            first = blocks if isinstance(blocks, ops.Block) else blocks[0]
            features, _ = self.transformed(self.dropout(features, training=training), first)
        logits = self.tempered(pairs.logits(self.decoder, self.encode(features, blocks, training)))
        return labels, keras.activations.sigmoid(logits[:, None]), None

    def scorer(self, data: Graph | EdgeSplit, split: str | None, **options: Any) -> Callable[[], Logs]:
        """Gives every metric but MRR, which has 500 times as many pairs to score."""
        part = split or "validation"
        edges = data if isinstance(data, EdgeSplit) else self.select_evaluation_data(data, part)[0]
        sides = edges.positives(part), edges.negatives(part)
        if options := self.scoring_options(options):
            pairs, linked = np.vstack(sides), np.repeat([1, 0], len(sides[0]))
            encoded = EncodedPairs(self, edges.train_graph, pairs, **options)
            run = self.steps.scorer(Feed((), lambda: encoded.steps(pairs, linked)))
        else:
            run = self.steps.scorer(
                Feed((*self._encoded_inputs(edges.train_graph), *map(tf.constant, sides)))
            )

        def score() -> Logs:
            logs, labels, predictions = run()
            return logs | metrics.link_scores(predictions[labels == 1], predictions[labels == 0])

        return score

    def evaluation_scores(
        self, data: Graph | EdgeSplit, split: str | None, unrelated: bool, **options: Any
    ) -> Logs:
        edges, part = self.select_evaluation_data(data, split, unrelated)
        scores, ranking = self.scorer(edges, part, **options)(), edges.ranking(part)
        scores["row_count"] = len(edges.positives(part))
        if not len(ranking.positives):
            return scores
        logits_of = self._pair_scorer(edges.train_graph, **options)
        rivals = np.empty(ranking.targets.shape, np.float32)
        for chunk in ranges.chunks(np.full(len(rivals), ranking.targets[0].size)):
            pairs = np.stack(np.broadcast_arrays(ranking.sources[chunk, None], ranking.targets[chunk]), -1)
            rivals[chunk] = logits_of(pairs.reshape(-1, 2)).reshape(pairs.shape[:2])
        return scores | {"mrr": metrics.mrr(logits_of(ranking.positives), rivals, ranking.source_index)}

    def validation_logits(self, data: Graph | EdgeSplit) -> tuple[np.ndarray, np.ndarray]:
        edges, part = self.select_evaluation_data(data, "validation")
        pairs = np.vstack([edges.positives(part), edges.negatives(part)])
        logits = self._pair_scorer(edges.train_graph)(pairs) * self.temperature
        return np.repeat([1, 0], len(pairs) // 2), logits

    def predict_graph(self, data: Graph, pairs: ArrayLike | None = None, **options: Any) -> np.ndarray:
        """Returns a probability for each of `[count, 2]` rows of source and target, using every edge."""
        graph = _whole(data)
        if pairs is None:
            raise ValueError("Pass pairs=, a row of source and target each, or use recommend(graph, nodes).")
        pairs = as_pairs(pairs, graph.num_nodes)
        return tf.sigmoid(self._pair_scorer(graph, pairs, **options)(pairs)).numpy()

    def prediction_table(self, data: Graph, pairs: ArrayLike | None = None, **options: Any) -> pd.DataFrame:
        """Without `pairs`, it lists the held-out edges and as many non-edges, and which are `linked`."""
        truth = {}
        if pairs is None:
            edges, part = self.select_evaluation_data(data, None)
            data, pairs = edges.train_graph, np.vstack([edges.positives(part), edges.negatives(part)])
            truth = {"linked": np.repeat([True, False], len(pairs) // 2)}
        probabilities = self.predict(data, pairs=pairs, **options)
        source, target = data.ids[as_pairs(pairs, data.num_nodes).T]
        return pd.DataFrame({"source": source, "target": target, "probability": probabilities, **truth})

    def recommend(self, graph: Graph, nodes: ArrayLike, k: int = 10) -> Recommendations:
        """Returns, for each row in `nodes`, the `k` likeliest targets that it has no edge to yet.

        Every candidate is scored, for a few sources at a time. In a bipartite graph the candidates are
        the other side. A `k` above the number of nodes is cut to it.
        """
        graph = _whole(graph)
        sources = as_rows(nodes, graph.num_nodes, "nodes").ravel()
        k = min(arguments.positive("k", k), graph.num_nodes)
        # A node is never recommended one of its own group: its side, or else itself.
        groups = np.arange(graph.num_nodes) if graph.node_types is None else graph.node_types
        states, lists, block = self._prepared(graph)
        fixed = states, lists, neighbors.outgoing(block) if graph.directed else lists, tf.constant(groups)
        run = self.traced("recommend", self.best_for).bind(fixed)
        found = Recommendations(np.empty((len(sources), k), np.int64), np.empty((len(sources), k), "float32"))
        step = max(_RECOMMEND_CHUNK // (graph.num_nodes + graph.adjacency.nnz // 4), 1)
        for start in range(0, len(sources), step):
            chunk = slice(start, start + step)
            found.rows[chunk], found.probabilities[chunk] = run((tf.constant(sources[chunk]), tf.constant(k)))
        return found

    def request_specs(self) -> dict[str, tf.TensorSpec]:
        return {name: tf.TensorSpec([None], tf.int64) for name in ("pair_source", "pair_target")}

    def _vectors(self, features: ops.Features, block: ops.Block, training: bool) -> tf.Tensor:
        """Returns the graph's own nodes' vectors, given features whose raw columns are encoded already."""
        features = self.dropout(features, training=training)
        return self.encode(*self.transformed(features, block), training=training)[: block.num_targets]

    def _logits(self, features: Any, block: ops.Block, pairs: tf.Tensor, training: bool) -> tf.Tensor:
        # The decoder gets the graph as given: a virtual node would be everyone's common neighbour.
        vectors = self._vectors(features, block, training)
        return self.tempered(self.decoder(vectors, block, pairs, training=training))

    def _encoded_inputs(self, graph: Graph) -> tuple[ops.Features, ops.Block]:
        self.require_direction(graph)
        features, block, *_ = self.inputs_of(graph)
        return self.columns(features) if self.columns else features, block

    def _prepared(self, graph: Graph) -> tuple[Any, neighbors.Neighbors, ops.Block]:
        def prepare(inputs: Any, _: Any) -> tuple[Any, neighbors.Neighbors]:
            features, block = inputs
            vectors, lists = self._vectors(features, block, training=False), self.decoder.neighbors(block)
            return self.decoder.node_states(vectors, self.decoder.degrees(block, lists)), lists

        inputs = self._encoded_inputs(graph)
        states, lists = self.traced("prepare", prepare)(inputs)
        return states, lists, inputs[1]

    def _pair_scorer(
        self, graph: Graph, only: np.ndarray | None = None, **options: Any
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Encodes the graph once, and returns a function from pairs, or from `only` these, to logits."""
        if options := self.scoring_options(options):
            return EncodedPairs(self, graph, only, **options).scorer()
        fixed = self._prepared(graph)[:2]
        run = self.traced(
            "score", lambda fixed, pairs: self.decoder.score_in_chunks(fixed[0], fixed[1], pairs)
        )
        return lambda pairs: self.tempered(run(fixed, tf.constant(pairs, tf.int64))).numpy()

    def best_for(self, fixed: Any, batch: Any) -> tuple[tf.Tensor, tf.Tensor]:
        """`recommend` on tensors: a graph's states, neighbours, targets and groups, then sources and k."""
        (states, lists, known, groups), (sources, k) = fixed, batch
        own = {name: tf.gather(values, sources) for name, values in states.items()}
        logits = self.tempered(self.decoder.score_all(states, own, lists, lists.of(sources)))
        return best_targets(logits, known.of(sources), tf.gather(groups, sources)[:, None] != groups, k)

    def require_direction(self, graph: Graph) -> None:
        if self.built and graph.directed != self.decoder.directed:
            raise ValueError(
                f"The model predicts {'directed' if self.decoder.directed else 'undirected'} links, but the "
                f"graph has directed={graph.directed}. Make the graph with directed={not graph.directed}."
            )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "decoder": keras.saving.serialize_keras_object(self.decoder),
            "feature_dropout": self.feature_dropout,
        }


def _one(data: Any) -> Any:
    if not isinstance(data, Graph | EdgeSplit):
        raise ValueError("A LinkPredictor takes one graph or split. Join graphs with zoo.disjoint_union.")
    return data


def _whole(data: Any) -> Graph:
    if not isinstance(data, Graph):
        raise ValueError(
            f"Expected a Graph, not a {type(data).__name__}. Of a split, pass train_graph to keep its "
            "held-out edges hidden, or graph to use them all."
        )
    return data
