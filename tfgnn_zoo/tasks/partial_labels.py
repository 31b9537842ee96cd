"""Losses and metrics over label matrices in which NaN marks an unknown cell."""

from typing import Any, Self

import keras
import tensorflow as tf

from tfgnn_zoo._compat.objectives import copy_metric_direction

# Means over cells that depend only on the difference between a prediction and its label.
_DIFFERENCE_METRICS = (
    keras.metrics.MeanAbsoluteError,
    keras.metrics.MeanSquaredError,
    keras.metrics.RootMeanSquaredError,
    keras.metrics.LogCoshError,
)
_OTHER_CELL_MEANS = (
    keras.metrics.BinaryAccuracy,
    keras.metrics.BinaryCrossentropy,
    keras.metrics.MeanAbsolutePercentageError,
    keras.metrics.MeanSquaredLogarithmicError,
    keras.metrics.Poisson,
)
_CELL_WEIGHTED_METRICS = (
    keras.metrics.AUC,
    keras.metrics.BinaryIoU,
    keras.metrics.FalseNegatives,
    keras.metrics.FalsePositives,
    keras.metrics.Precision,
    keras.metrics.PrecisionAtRecall,
    keras.metrics.R2Score,
    keras.metrics.Recall,
    keras.metrics.RecallAtPrecision,
    keras.metrics.SensitivityAtSpecificity,
    keras.metrics.SpecificityAtSensitivity,
    keras.metrics.TrueNegatives,
    keras.metrics.TruePositives,
)


def rescale_row_weights(known: tf.Tensor, sample_weight: Any) -> tf.Tensor:
    """Returns row weights that turn a mean over all cells into a mean over the `known` ones.

    The loss of each unknown cell must be zero. If every cell is known, the weights are unchanged.
    """
    known_fractions = tf.reduce_mean(tf.cast(known, tf.float32), axis=1)
    weights = _get_row_weights(known, sample_weight)
    return weights * tf.math.divide_no_nan(tf.reduce_sum(weights), tf.reduce_sum(weights * known_fractions))


def mask_metrics(compile_arguments: dict[str, Any]) -> dict[str, Any]:
    """Returns the arguments of `compile` with each metric wrapped in a `MaskedMetric`."""

    def wrap_metric(metric: Any) -> Any:
        return metric if metric is None or isinstance(metric, MaskedMetric) else MaskedMetric(metric)

    return compile_arguments | {
        name: keras.tree.map_structure(wrap_metric, compile_arguments[name])
        for name in ("metrics", "weighted_metrics")
        if compile_arguments.get(name)
    }


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class MaskedMetric(keras.Metric):
    """Computes a metric over the known cells of `(rows, columns)` labels.

    Keras's element-wise, confusion-matrix and F-score metrics use every known cell. Any other metric may
    depend on whole rows, so it uses the rows without an unknown cell.

    Args:
        metric: A Keras metric, its name, or a function of labels and predictions.
    """

    def __init__(self, metric: Any) -> None:
        resolved = keras.metrics.get(metric)
        if not isinstance(resolved, keras.Metric):
            resolved = keras.metrics.MeanMetricWrapper(resolved, name=getattr(resolved, "__name__", None))
        super().__init__(name=metric if isinstance(metric, str) else resolved.name)
        self.metric = resolved
        self.metric.name = self.name
        copy_metric_direction(resolved, self)

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        labels, predictions = tf.convert_to_tensor(y_true), tf.convert_to_tensor(y_pred)
        dtype = tf.float64 if tf.float64 in (labels.dtype, predictions.dtype) else tf.float32
        labels, predictions = tf.cast(labels, dtype), tf.cast(predictions, dtype)
        labels = labels[:, None] if labels.shape.rank == 1 else labels
        if labels.shape[1] != 1:  # A row whose only cell is unknown is never scored.
            labels, predictions, sample_weight = self._mask_unknown_cells(labels, predictions, sample_weight)
        if dtype == tf.float64 and isinstance(self.metric, _DIFFERENCE_METRICS):
            labels, predictions = tf.zeros_like(labels), predictions - labels  # Before the cast rounds them.
        self.metric.update_state(
            tf.cast(labels, tf.float32), tf.cast(predictions, tf.float32), sample_weight=sample_weight
        )

    def _mask_unknown_cells(
        self, labels: tf.Tensor, predictions: tf.Tensor, sample_weight: Any
    ) -> tuple[tf.Tensor, ...]:
        """Returns labels, predictions and weights in which no unknown cell affects the metric."""
        known, zero = ~tf.math.is_nan(labels), tf.zeros([], labels.dtype)
        labels, predictions = tf.where(known, labels, zero), tf.where(known, predictions, zero)
        weights = _get_row_weights(known, sample_weight)
        if isinstance(self.metric, keras.metrics.FBetaScore):  # It ignores true negatives.
            return labels, predictions, weights
        cell_weights = weights[:, None] * tf.cast(known, tf.float32)
        if isinstance(self.metric, _DIFFERENCE_METRICS + _OTHER_CELL_MEANS):
            return tuple(tf.reshape(values, [-1, 1]) for values in (labels, predictions, cell_weights))
        if isinstance(self.metric, _CELL_WEIGHTED_METRICS):
            return labels, predictions, cell_weights
        return labels, predictions, weights * tf.cast(tf.reduce_all(known, axis=1), tf.float32)

    def result(self) -> Any:
        return self.metric.result()

    def reset_state(self) -> None:
        self.metric.reset_state()

    def get_config(self) -> dict[str, Any]:
        return {"metric": keras.saving.serialize_keras_object(self.metric)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(keras.saving.deserialize_keras_object(config["metric"]))


def _get_row_weights(known: tf.Tensor, sample_weight: Any) -> tf.Tensor:
    ones = tf.ones(tf.shape(known)[:1])
    return ones if sample_weight is None else ones * tf.reshape(tf.cast(sample_weight, tf.float32), [-1])
