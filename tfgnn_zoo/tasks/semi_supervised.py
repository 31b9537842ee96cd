"""Training a node classifier on all the nodes, labelled or not."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.tasks.classification import Classification
from tfgnn_zoo.tasks.loop import Feed, Logs
from tfgnn_zoo.tasks.nodes import NodeTask
from tfgnn_zoo.tasks.soft_targets import Consistency, SoftTargets


class _AllNodes(NamedTuple):
    """A step's fixed tensors. `taught` has a row for each of the graph's own nodes, even if it is empty."""

    features: ops.Features
    block: ops.Block
    rows: tf.Tensor
    answers: tuple[tf.Tensor, ...]
    taught: tf.Tensor


@dataclass
class _Losses:
    """The settings that the traced step holds, and the loss that `forward` leaves for `compute_loss`."""

    consistency: Consistency | None = None
    distillation: SoftTargets | None = None
    pending: list[tf.Tensor] = field(default_factory=list, compare=False)


class SemiSupervised(Classification, NodeTask):
    """A node classifier whose `fit` can also learn from nodes without a training label.

    Neither option reads a label. `fit` takes:

        consistency: A weight, or a dict of `Consistency`'s settings. Predictions under different dropout
            are pulled towards their sharpened mean.
        teacher: A trained `NodeClassifier` with the same classes, whose predictions are learned.
            What it was trained on counts as trained on by this model too.
        distillation: A weight, or a dict of `SoftTargets`'s settings, for the teacher's loss.
    """

    fit_options: ClassVar[tuple[str, ...]] = (*NodeTask.fit_options, "consistency", "teacher", "distillation")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._soft = _Losses()

    def plan(self, data: Any, **options: Any) -> tuple[Feed, Callable[[], Logs] | None]:
        losses = _Losses()
        if "consistency" in options:
            losses.consistency = Consistency.of("consistency", options.pop("consistency"))
        if "teacher" in options:
            losses.distillation = SoftTargets.of("distillation", options.pop("distillation", {}))
        elif "distillation" in options:
            raise ValueError("distillation needs a teacher. Pass teacher=, a trained NodeClassifier.")
        if losses != _Losses() and (
            others := sorted(set(options) - {"class_weight", "sample_weight", "teacher"})
        ):
            raise ValueError(
                f"consistency and teacher train on the whole graph at once. Leave out {' and '.join(others)}."
            )
        if losses != self._soft:
            self._soft = losses
            self.forget_traces()
        planned = super().plan(data, **options)
        if "teacher" in options:  # The student learns what the teacher was trained on.
            self.training_record.add(options["teacher"].training_record.entries)
        return planned

    def feed(
        self, data: Graph, rows: np.ndarray, targets: tuple[np.ndarray, ...], training: bool, **options: Any
    ) -> Feed:
        if not training or self._soft == _Losses():
            return super().feed(data, rows, targets, training, **options)
        taught = self._taught(options["teacher"], data) if options else tf.zeros([data.num_nodes, 0])
        features, block = self.preprocessed(data)
        return Feed(
            _AllNodes(features, block, tf.constant(rows, tf.int32), tuple(map(tf.constant, targets)), taught)
        )

    def forward(
        self, fixed: Any, batch: Any, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor | None]:
        if not isinstance(fixed, _AllNodes):
            return super().forward(fixed, batch, training)
        features, block, rows, (labels, *weights), taught = fixed
        consistency, distillation = self._soft.consistency, self._soft.distillation
        weight = weights[0] if weights else None
        if self.known_labels:
            features, weight = self.hide_labels(features, rows, weight)

        def view(training: bool) -> tf.Tensor:
            return self.logits(self.encode(features, block, training)[: ops.num_rows(taught)], training)

        # First, because each call of the encoder forgets the activity penalties of the one before.
        clean = [tf.stop_gradient(view(False))] if consistency and consistency.views == 1 else []
        views = [view(True) for _ in range(consistency.views if consistency else 1)]
        grouped, step = [self._by_label(logits) for logits in views], self.optimizer.iterations
        costs = [distillation.cost(grouped, taught, step)] if distillation else []
        if consistency:
            opinions = [tf.nn.softmax(self._by_label(logits)) for logits in clean or views]
            costs.append(consistency.cost(grouped, tf.add_n(opinions) / len(opinions), step))
        self._soft.pending = costs
        predictions = self.activate(tf.concat([tf.gather(logits, rows) for logits in views], 0))
        weight = None if weight is None else tf.concat([weight] * len(views), 0)
        return tf.concat([labels] * len(views), 0), predictions, weight

    def compute_loss(self, *args: Any, **kwargs: Any) -> tf.Tensor:
        costs, self._soft.pending = self._soft.pending, []
        return sum(costs, super().compute_loss(*args, **kwargs))

    def _by_label(self, logits: tf.Tensor) -> tf.Tensor:
        return tf.stack([tf.zeros_like(logits), logits], 2) if self.multi_label else logits[:, None]

    def _taught(self, teacher: Any, graph: Graph) -> tf.Tensor:
        if not isinstance(teacher, SemiSupervised):
            raise ValueError(f"teacher must be a trained NodeClassifier, not a {type(teacher).__name__}.")
        if (teacher.names, teacher.multi_label) != (self.names, self.multi_label):
            raise ValueError(
                f"The teacher's classes are {teacher.names} (multi_label={teacher.multi_label}), but this "
                f"model's are {self.names} (multi_label={self.multi_label}). Train both on the same labels."
            )
        # Without the teacher's calibration, which was fitted to validation labels.
        return tf.nn.softmax(self._by_label(teacher.logits(tf.constant(teacher.embed(graph)))))
