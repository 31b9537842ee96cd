"""A model's or a baseline's scores on held-out rows, with what their intervals and paired tests need."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import tensorflow as tf

from tfgnn_zoo import metrics
from tfgnn_zoo.auto.uncertainty import Interval, RowScores
from tfgnn_zoo.splits import EdgeSplit
from tfgnn_zoo.tasks.supervised import SupervisedTask

Scores = dict[str, float]


@dataclass(frozen=True)
class Evaluation:
    """`scores` includes `row_count`. `row_scores` has the metrics that have a confidence interval."""

    scores: Scores
    row_scores: dict[str, RowScores]

    @classmethod
    def from_model(cls, model: Any, data: Any) -> Self:
        """Scores a supervised task or a link predictor on the test split, in one forward pass."""
        if isinstance(data, EdgeSplit):
            pairs = np.vstack([data.positives("test"), data.negatives("test")])
            return cls.from_link_scores(*np.split(model.predict(data.train_graph, pairs=pairs), 2))
        rows = data.labelled_rows("test")
        predictions = model.predictions(tf.constant(model.embed(data)[rows])).numpy()
        return cls.from_predictions(model, model.labels_of(data, rows), predictions)

    @classmethod
    def from_predictions(cls, task: SupervisedTask, labels: np.ndarray, predictions: np.ndarray) -> Self:
        """`task` gives the metrics, and need not be trained."""
        scores = {metric.name: float(metric(labels, predictions)) for metric in task.default_metrics()}
        scores |= task.exact_scores(labels, predictions)
        return cls(scores | {"row_count": len(labels)}, _compute_row_scores(scores, labels, predictions))

    @classmethod
    def from_link_scores(cls, positive: np.ndarray, negative: np.ndarray) -> Self:
        scores, labels = metrics.link_scores(positive, negative), np.repeat([1, 0], len(positive))
        row_scores = _compute_row_scores(scores, labels, np.concatenate([positive, negative])[:, None])
        return cls(scores | {"row_count": len(positive)}, row_scores)

    def compute_intervals(self) -> dict[str, Interval]:
        intervals = {metric: rows.compute_interval() for metric, rows in self.row_scores.items()}
        return {metric: interval for metric, interval in intervals.items() if interval}


def _compute_row_scores(scores: Scores, labels: np.ndarray, predictions: np.ndarray) -> dict[str, RowScores]:
    row_scores = {metric: RowScores.from_predictions(metric, labels, predictions) for metric in scores}
    return {metric: rows for metric, rows in row_scores.items() if rows}
