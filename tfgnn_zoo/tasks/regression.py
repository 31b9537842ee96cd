"""The regression objective: one number per row, or several."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tfgnn_zoo import arguments
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.graph import Labelled
from tfgnn_zoo.graph.labels import SIGNED_CLASS_NAMES, UNKNOWN_CLASS
from tfgnn_zoo.graph.precision import MAX_EXACT_INTEGER, MAX_OFFSET_RATIO, has_large_offset
from tfgnn_zoo.tasks import workers
from tfgnn_zoo.tasks.loop import Logs
from tfgnn_zoo.tasks.partial_labels import MaskedMetric, mask_metrics, rescale_row_weights
from tfgnn_zoo.tasks.supervised import SupervisedTask


class Regression(SupervisedTask):
    """Predicts a column per target. Predictions and metrics are in the labels' own units.

    The first `fit` stores each target's mean and standard deviation over the training rows. The head learns
    standardised values, and the loss, squared error by default, is in standard deviations. A NaN cell is
    unknown: the loss and the metrics use the row's other cells. Predictions are float32, or float64 for
    targets that float32 would round, such as Unix times.

    Args:
        num_targets: The number of label columns.
        target_names: `fit` takes them from the data's `class_names`. Later data is matched to them by name.
        target_mean_residual: For float64 predictions, the part of each mean that the float32 weight
            `target_mean` cannot hold. `fit` sets it.
    """

    def __init__(
        self,
        encoder: keras.Model,
        num_targets: int = 1,
        *,
        target_names: Sequence[str] | None = None,
        target_mean_residual: Sequence[float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, arguments.positive("num_targets", num_targets), **kwargs)
        self.num_targets = self.num_outputs
        self._name_targets(target_names)
        self.target_mean_residual = (
            None
            if target_mean_residual is None
            else np.array(target_mean_residual, float).reshape(num_targets)
        )
        fixed = {"dtype": "float32", "trainable": False, "autocast": False}
        self.target_mean = self.add_weight((num_targets,), "zeros", name="target_mean", **fixed)
        self.target_scale = self.add_weight((num_targets,), "ones", name="target_scale", **fixed)
        self.is_scaled = self.add_weight((), "zeros", name="is_scaled", **fixed)

    @classmethod
    def from_preset(cls, preset: PathLike, num_targets: int | None = None, **options: Any) -> Self:
        """Loads a trained model or, with `num_targets`, gives the encoder of any preset a fresh head."""
        if num_targets is None:
            return super().from_preset(preset, **options)
        return cls.around_preset(preset, num_targets, **options)

    @property
    def headline_metric(self) -> str:
        return "rmse"

    def default_loss(self) -> Any:
        return "mean_squared_error"

    def default_metrics(self) -> list[Any]:
        metrics = keras.metrics.MeanAbsoluteError("mae"), keras.metrics.RootMeanSquaredError("rmse")
        return list(map(MaskedMetric, metrics))

    def compile(self, optimizer: Any = None, loss: Any = None, **kwargs: Any) -> None:
        """As in `Task`. Each metric is computed over the known cells of the labels."""
        with workers.scope(self):
            kwargs = mask_metrics(kwargs)
        super().compile(optimizer, loss, **kwargs)

    @property
    def label_dtype(self) -> str:
        """The dtype of predictions, and of labels as the model takes them."""
        return "float32" if self.target_mean_residual is None else "float64"

    def activate(self, logits: tf.Tensor) -> tf.Tensor:
        mean, scale = self._get_mean_and_scale()
        return tf.cast(logits, self.label_dtype) * scale + mean

    def standardize_targets(self, labels: tf.Tensor) -> tf.Tensor:
        """The inverse of `activate`. The result is float32."""
        mean, scale = self._get_mean_and_scale()
        return tf.cast((tf.cast(labels, self.label_dtype) - mean) / scale, tf.float32)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:
        y = tf.reshape(tf.cast(y, self.label_dtype), [-1, self.num_targets])
        y_pred, (mean, scale) = tf.cast(y_pred, self.label_dtype), self._get_mean_and_scale()
        if self.target_mean_residual is not None:
            # Centring would change a loss of relative errors, so it is done only where the cast requires it.
            center = tf.where(tf.abs(mean) > MAX_OFFSET_RATIO * scale, mean, tf.zeros_like(mean))
            y, y_pred = y - center, y_pred - center
        y, y_pred = tf.cast(y / scale, tf.float32), tf.cast(y_pred / scale, tf.float32)
        if self.num_targets > 1:
            known = ~tf.math.is_nan(y)
            y, y_pred = tf.where(known, y, 1.0), tf.where(known, y_pred, 1.0)
            sample_weight = rescale_row_weights(known, sample_weight)
        return super().compute_loss(x, y, y_pred, sample_weight, training=training)

    def exact_scores(self, labels: np.ndarray, predictions: np.ndarray) -> Logs:
        scored = ~np.isnan(labels).all(axis=0)
        labels, predictions = labels[:, scored].astype(np.float64), predictions[:, scored]
        variance, error = np.nanvar(labels, axis=0), np.nanmean(np.square(labels - predictions), axis=0)
        return {"r2": float(np.mean(1 - error / variance))} if variance.all() else {}

    def named_outputs(self, predictions: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"values": predictions}

    def table_columns(self, predictions: np.ndarray) -> dict[str, Any]:
        if self.num_targets == 1:
            return {"prediction": predictions[:, 0]}
        return {f"prediction_{name}": column for name, column in zip(self.names, predictions.T, strict=True)}

    @property
    def names(self) -> list[str]:
        """What outputs call each target: its name, or else its number."""
        return list(self.target_names or map(str, range(self.num_targets)))

    def adapt_labels(self, data: Labelled, rows: np.ndarray) -> None:
        labels = self._select_targets(data, rows).astype(np.float64)
        if self.target_names is None:
            self._name_targets(data.class_names)
        if self.is_scaled.numpy():  # A later fit must start from the predictions that the last one left.
            return
        if (unlabelled := np.isnan(labels).all(axis=0)).any():
            raise ValueError(
                f"The target {self.names[unlabelled.argmax()]!r} has no known value in the training rows. "
                "Label some, or remove that column from labels."
            )
        mean, deviation = np.nanmean(labels, axis=0), np.nanstd(labels, axis=0).astype(np.float32)
        scale = np.where(deviation >= np.finfo(np.float32).tiny, deviation, 1)
        self.target_mean.assign(mean.astype(np.float32))
        self.target_scale.assign(scale)
        self.is_scaled.assign(1)
        if (has_large_offset(mean, scale) | (scale > MAX_EXACT_INTEGER)).any():
            self.target_mean_residual = mean - mean.astype(np.float32)
            self.forget_traces()  # They return float32.

    def labels_of(self, data: Labelled, rows: np.ndarray) -> np.ndarray:
        # Before the first fit, the precision that the targets need is unknown.
        return self._select_targets(data, rows).astype(self.label_dtype if self.is_scaled.numpy() else float)

    def _select_targets(self, data: Labelled, rows: np.ndarray) -> np.ndarray:
        """Returns the labels of `rows` with their columns in the model's order."""
        labels, names = np.asarray(data.labels), data.class_names
        if labels.dtype.kind == "i" and (
            names == SIGNED_CLASS_NAMES or (not names and UNKNOWN_CLASS in labels)
        ):
            raise ValueError(
                "The labels are integers that include -1 or None, so they were read as classes. For "
                "regression pass floats, in which -1 is a value and NaN is unknown: labels.astype(float), or "
                "label_kind='regression' for a table."
            )
        if names and labels.dtype.kind == "i":
            raise ValueError(
                f"The labels are the classes {list(names[:8])}, not numbers. Use a classifier, or read the "
                "table with label_kind='regression'."
            )
        labels = labels[rows].reshape(len(rows), -1)
        if labels.shape[1] != self.num_targets:
            raise ValueError(
                f"The model predicts {self.num_targets} values per row, but the labels have "
                f"{labels.shape[1]}. Pass num_targets={labels.shape[1]}."
            )
        if names and self.target_names:
            if set(names) != set(self.target_names):
                raise ValueError(
                    f"The model predicts {list(self.target_names)}, but the labels are {list(names)}. "
                    "For other targets, load it with from_preset(name, num_targets=...)."
                )
            labels = labels[:, [names.index(name) for name in self.target_names]]
        return labels

    def _get_mean_and_scale(self) -> tuple[tf.Tensor, tf.Tensor]:
        mean, scale = (
            tf.cast(self.target_mean, self.label_dtype),
            tf.cast(self.target_scale, self.label_dtype),
        )
        return mean if self.target_mean_residual is None else mean + self.target_mean_residual, scale

    def _name_targets(self, names: Sequence[str] | None) -> None:
        if names is not None and len(names) != self.num_targets:
            raise ValueError(f"num_targets is {self.num_targets}, but there are {len(names)} target names.")
        self.target_names = None if names is None else tuple(map(str, names))

    def get_config(self) -> dict[str, Any]:
        residual = self.target_mean_residual
        return super().get_config() | {
            "num_targets": self.num_targets,
            "target_names": self.target_names and list(self.target_names),
            "target_mean_residual": None if residual is None else residual.tolist(),
        }
