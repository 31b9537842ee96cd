"""Node tasks that may take some nodes' labels as inputs."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.encoders import LabelPropagation
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.preprocessing.node_features import append_columns
from tfgnn_zoo.splits.records.format_1 import StoredLabels
from tfgnn_zoo.splits.records.rows import find_held_out_rows
from tfgnn_zoo.tasks import streams
from tfgnn_zoo.tasks.loop import Feed, Logs
from tfgnn_zoo.tasks.supervised import SupervisedTask

HIDDEN_FRACTION = 0.5
# The fraction of steps that hide every label, so that the model also learns to predict without any.
UNLABELLED_STEP_FRACTION = 0.1


class KnownLabelsTask(SupervisedTask):
    """The base of the node tasks.

    With `known_labels`, the encoder's input is each node's label, a flag that says whether it is known, and
    then the preprocessed features. Each training step hides a fresh half of the training labels, and learns
    from those nodes alone (Shi et al., 2021, arXiv:2009.03509). The labels come from the graph that is being
    scored, and the model saves none. An export takes them in the form that `known_labels_of` returns.

    Args:
        known_labels: Whether training labels are inputs.
        stored_labels: The labels that a format-1 model saved. It uses them on its own graph until a `fit`.
    """

    def __init__(
        self,
        *args: Any,
        known_labels: bool = False,
        stored_labels: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.known_labels = known_labels
        self.stored_labels = StoredLabels.from_config(stored_labels) if stored_labels else None
        if known_labels:
            self.label_seeds = keras.random.SeedGenerator()

    @property
    def label_width(self) -> int:
        return self.num_outputs + 1 if self.known_labels else 0

    @property
    def has_one_class(self) -> bool:
        """Whether a label is a class number rather than a row of numbers."""
        raise NotImplementedError

    def standardized(self, labels: tf.Tensor) -> tf.Tensor:
        """Returns rows of numbers on a scale that suits an input."""
        return labels

    def known_labels_of(self, graph: Graph) -> np.ndarray:
        """Returns a class number per node, -1 where unknown; or else a row of floats, NaN where unknown.

        They are the labels of the graph's train split. Without one, they are all its labels except those of
        a validation or test split: the graph's own, or the one that `fit` held out of this same graph.
        """
        if self.has_one_class:
            known = np.full(graph.num_nodes, -1, np.int64)
        else:
            known = np.full((graph.num_nodes, self.num_outputs), np.nan, self._get_label_dtype())
        if self.stored_labels and (rows := self.stored_labels.find_rows(graph)) is not None:
            known[rows] = self.stored_labels.labels
        elif len(rows := self._find_input_rows(graph)):
            known[rows] = self.labels_of(graph, rows)
        elif self.known_labels:
            self._check_unlabelled_graph(graph)
        return known

    def _find_input_rows(self, graph: Graph) -> np.ndarray:
        if graph.labels is None:
            return np.zeros(0, int)
        if "train" in graph.split:
            return graph.labelled_rows("train")
        held_out = graph.split.values() or [find_held_out_rows(graph, self.training_record.rows)]
        return np.setdiff1d(graph.labelled_rows(), np.concatenate([*held_out]))

    def _check_unlabelled_graph(self, graph: Graph) -> None:
        message = (
            "The model takes known labels as inputs, but the graph has no training labels. Include the "
            "label column with the labels that are known and, to score others, put these in a train split."
        )
        has_inputs = graph.features is not None or self.preprocessing
        reads_inputs = not isinstance(self.encoder, LabelPropagation) or self.encoder.use_features
        if self.stored_labels or not (has_inputs and reads_inputs):
            raise ValueError(message)
        warnings.warn(f"{message} These predictions use only features and edges.", stacklevel=2)

    def inputs_of(self, graph: Graph) -> tuple[Any, ...]:
        """As in `EncodingModel`, followed by any known labels."""
        inputs = super().inputs_of(graph)
        return (*inputs, tf.constant(self.known_labels_of(graph))) if self.known_labels else inputs

    def preprocess(
        self, features: Any, adjacency: ops.Adjacency, *rest: tf.Tensor
    ) -> tuple[ops.Features, ops.Block]:
        if not self.known_labels:
            return super().preprocess(features, adjacency, *rest)
        if not rest:
            raise ValueError("The model takes known labels after the features and the adjacency.")
        features, block = super().preprocess(features, adjacency, *rest[:-1])
        return self.with_known_labels(features, rest[-1]), block

    def with_known_labels(self, features: ops.Features, known: tf.Tensor | None = None) -> ops.Features:
        """Returns the encoder's input, given preprocessed features and the labels of their first rows."""
        if not self.known_labels:
            return features
        columns = tf.zeros([0, self.label_width]) if known is None else self._label_columns(known)
        columns = tf.pad(columns, [[0, ops.num_rows(features) - ops.num_rows(columns)], [0, 0]])
        joined = append_columns(columns, ops.cast(features, tf.float32))
        joined.set_shape([None, self.label_width + features.shape[-1]])
        return joined

    def hide_labels(
        self, features: ops.Features, rows: tf.Tensor, weights: tf.Tensor | None
    ) -> tuple[ops.Features, tf.Tensor]:
        """Hides some nodes' labels. Returns the features, and loss weights for only those among `rows`."""
        # Drawn for every node, because a sampled batch holds training nodes other than its seeds.
        seed = tf.cast(self.label_seeds.next(), tf.int32)
        draws = tf.random.stateless_uniform([ops.num_rows(features) + 1], seed)
        hidden_fraction = tf.where(draws[0] < UNLABELLED_STEP_FRACTION, 1.0, HIDDEN_FRACTION)
        hidden = tf.cast(draws[1:] < hidden_fraction, tf.float32)
        # As in dropout, what stays is scaled up to what inference will see.
        kept = (1 - hidden) / (1 - HIDDEN_FRACTION)
        if isinstance(features, tf.SparseTensor):
            row, column = tf.unstack(features.indices, 2, axis=1)
            scale = tf.where(column < self.label_width, tf.gather(kept, row), 1.0)
            features = ops.with_values(features, features.values * scale)
        else:
            features *= tf.where(tf.range(features.shape[1]) < self.label_width, kept[:, None], 1.0)
        return features, tf.gather(hidden, rows) / hidden_fraction * (1.0 if weights is None else weights)

    def plan(self, data: Any, **options: Any) -> tuple[Feed, Callable[[], Logs] | None]:
        self.stored_labels = None
        graph = self.labelled(data)
        # Every label is trained on, whatever an earlier fit held out.
        if self.known_labels and not graph.split:
            graph = graph.with_split(graph.labelled_rows())
        return super().plan(graph, **options)

    def scorer(self, data: Any, split: str | None, **options: Any) -> Callable[[], Logs]:
        if self.known_labels and split is None:  # Every label is scored, so none of them may be an input.
            graph = self.labelled(data)
            data, split = graph.with_split(test=graph.labelled_rows()), "test"
        return super().scorer(data, split, **options)

    def select_training_data(self, data: Any, unrelated: bool) -> Any:
        return data if isinstance(data, streams.SeedStream) else super().select_training_data(data, unrelated)

    def record_training(self, data: Any) -> None:
        if not isinstance(data, streams.SeedStream):
            super().record_training(data)
        elif self.remember_split:
            streams.record_training(self, data)

    def evaluation_scores(self, data: Any, split: str | None, unrelated: bool, **options: Any) -> Logs:
        if not isinstance(data, streams.SeedStream):
            return super().evaluation_scores(data, split, unrelated, **options)
        options = self._options("evaluate on sampled subgraphs", options, ["batch_size"])
        return streams.evaluate(self, data, split, unrelated, **options)

    def request_specs(self) -> dict[str, tf.TensorSpec]:
        if not self.known_labels:
            return {}
        if self.has_one_class:
            return {"known_labels": tf.TensorSpec([None], tf.int64)}
        return {"known_labels": tf.TensorSpec([None, self.num_outputs], self._get_label_dtype())}

    def requested_labels(self, request: Mapping[str, tf.Tensor], block: ops.Block) -> tuple[tf.Tensor, ...]:
        """Returns a request's checked `known_labels`, or nothing if the model takes none."""
        if not self.known_labels:
            return ()
        known, count = request["known_labels"], ops.num_rows(request["known_labels"])
        checks = [ops.require(count == block.num_targets, "known_labels needs a row per node, not", count)]
        if self.has_one_class:
            message = f"known_labels must be class numbers below {self.num_outputs}, or -1 where unknown."
            checks.append(ops.require((known >= -1) & (known < self.num_outputs), message))
        else:
            checks.append(ops.require(~tf.math.is_inf(known), "known_labels hold an infinite value."))
        with tf.control_dependencies(checks):
            return (tf.identity(known),)

    def _get_label_dtype(self) -> str:
        return getattr(self, "label_dtype", "float32")  # A regressor's is float64 for large offsets.

    def _label_columns(self, known: tf.Tensor) -> tf.Tensor:
        if self.has_one_class:
            flag, values = known[:, None] >= 0, tf.one_hot(known, self.num_outputs)
        else:
            flag = ~tf.reduce_any(tf.math.is_nan(known), 1, keepdims=True)
            values = tf.where(flag, self.standardized(known), 0.0)
        return tf.concat([values, tf.cast(flag, tf.float32)], 1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "known_labels": self.known_labels,
            "stored_labels": self.stored_labels and self.stored_labels.config,
        }
