"""The classification objective: one class of several, or any number of labels at once."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from tfgnn_zoo import arguments, metrics
from tfgnn_zoo._compat.objectives import get_cached_logits
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.graph import Labelled
from tfgnn_zoo.graph.labels import SIGNED_CLASS_NAMES, UNKNOWN_CLASS
from tfgnn_zoo.tasks import workers
from tfgnn_zoo.tasks.calibration import Calibrated
from tfgnn_zoo.tasks.loop import Logs
from tfgnn_zoo.tasks.partial_labels import MaskedMetric, mask_metrics, rescale_row_weights
from tfgnn_zoo.tasks.supervised import SupervisedTask, rows_with_labels

THRESHOLD = 0.5
_MASKED_LOGIT = -20.0  # Beside a label of 0, its cross-entropy is 2e-9.


class Classification(Calibrated, SupervisedTask):
    """Predicts a probability per class. Two classes are also scored by AUC, and several labels by F1.

    `fit` takes `class_weight`: `"balanced"`, or a weight for each class number or name.

    Args:
        num_classes: The number of classes; 2 for a binary label.
        multi_label: Whether labels are a 0/1 matrix, and a row may have any number of classes. A NaN cell is
            unknown: the loss and the metrics use the row's other cells.
        class_names: `fit` takes them from the data. Later data is matched to them by name.
    """

    def __init__(
        self,
        encoder: keras.Model,
        num_classes: int,
        *,
        multi_label: bool = False,
        class_names: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        if arguments.positive("num_classes", num_classes) < 2:
            raise ValueError("num_classes must be at least 2. A binary label has two classes.")
        super().__init__(encoder, int(num_classes), **kwargs)
        self.num_classes = self.num_outputs
        self.multi_label = multi_label
        self._name_classes(class_names)

    @classmethod
    def from_preset(cls, preset: PathLike, num_classes: int | None = None, **options: Any) -> Self:
        """Loads a trained model, given a preset's name or a folder.

        With `num_classes`, it keeps only the preprocessing and the encoder, of a preset for any task, and
        gets a fresh head. `options` then go to the constructor.
        """
        if num_classes is None:
            return super().from_preset(preset, **options)
        return cls.around_preset(preset, num_classes, **options)

    @property
    def headline_metric(self) -> str:
        return "f1" if self.multi_label else "accuracy"

    def default_loss(self) -> Any:
        return "binary_crossentropy" if self.multi_label else "sparse_categorical_crossentropy"

    def default_metrics(self) -> list[Any]:
        if self.multi_label:
            return [MaskedMetric(keras.metrics.F1Score("micro", THRESHOLD, name="f1"))]
        return [keras.metrics.SparseCategoricalAccuracy("accuracy")]

    def compile(self, optimizer: Any = None, loss: Any = None, **kwargs: Any) -> None:
        """As in `Task`. For several labels, `"accuracy"` is per label, where Keras would take the argmax."""

        def per_label(metric: Any) -> Any:
            return keras.metrics.BinaryAccuracy(metric) if metric in ("accuracy", "acc") else metric

        for name in ("metrics", "weighted_metrics"):
            if self.multi_label and kwargs.get(name):
                kwargs[name] = keras.tree.map_structure(per_label, kwargs[name])
        with workers.scope(self):
            kwargs = mask_metrics(kwargs) if self.multi_label else kwargs
        super().compile(optimizer, loss, **kwargs)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:
        if self.multi_label:
            y = tf.cast(y, tf.float32)
            known = ~tf.math.is_nan(y)
            y, sample_weight = tf.where(known, y, 0.0), rescale_row_weights(known, sample_weight)
            if (logits := get_cached_logits(y_pred)) is None:
                y_pred = tf.where(known, y_pred, tf.zeros_like(y_pred))
            else:
                y_pred = keras.activations.sigmoid(
                    tf.where(known, logits, tf.cast(_MASKED_LOGIT, logits.dtype))
                )
        return super().compute_loss(x, y, y_pred, sample_weight, training=training)

    def build_head(self, width: int) -> None:
        last = self.head or self.encoder
        while isinstance(last, keras.Sequential | keras.Function):  # Only their layers are in order.
            last = last.layers[-1]
        ours = keras.activations.sigmoid if self.multi_label else keras.activations.softmax
        if getattr(last, "activation", None) is ours or isinstance(last, keras.layers.Softmax):
            raise ValueError(
                f"{last.name} gives probabilities, but the task takes logits and applies the "
                f"{ours.__name__} itself. Remove that activation."
            )
        super().build_head(width)

    def activate(self, logits: tf.Tensor) -> tf.Tensor:
        logits = self.tempered(logits)
        # Keras's activations remember their logits, so its losses stay exact however they are set up.
        return keras.activations.sigmoid(logits) if self.multi_label else keras.activations.softmax(logits)

    def validation_logits(self, data: Any) -> tuple[np.ndarray, np.ndarray]:
        data = self.labelled(data)
        rows = rows_with_labels(data, "validation")
        return self.labels_of(data, rows), self.logits(tf.constant(self.embed(data)[rows])).numpy()

    def exact_scores(self, labels: np.ndarray, predictions: np.ndarray) -> Logs:
        if self.multi_label or self.num_classes > 2 or labels.min() == labels.max():
            return {}
        return {"auc": metrics.auc(predictions[labels == 1, 1], predictions[labels == 0, 1])}

    def named_outputs(self, predictions: tf.Tensor) -> dict[str, tf.Tensor]:
        names = tf.constant(np.array(self.names, object))
        if self.multi_label:
            return {"probabilities": predictions, "classes": tf.where(predictions > THRESHOLD, names, "")}
        return {"probabilities": predictions, "classes": tf.gather(names, tf.argmax(predictions, axis=1))}

    def table_columns(self, predictions: np.ndarray) -> dict[str, Any]:
        names = np.array(self.names, object)
        if not self.multi_label:
            return {
                "prediction": list(names[predictions.argmax(axis=1)]),
                "confidence": predictions.max(axis=1),
            }
        return {
            "prediction": ["|".join(names[row > THRESHOLD]) for row in predictions],
            "confidence": np.maximum(predictions, 1 - predictions).min(axis=1),  # Of the least certain label.
        }

    @property
    def names(self) -> list[str]:
        """What outputs call each class: its name, or else its number."""
        return list(self.class_names or map(str, range(self.num_classes)))

    def adapt_labels(self, data: Labelled, rows: np.ndarray) -> None:
        if self.class_names is not None:
            return
        labels = np.asarray(data.labels)
        is_binary = len(data.class_names or ()) == 2 and labels.ndim == 1
        if is_binary and np.array_equal(np.unique(labels), (UNKNOWN_CLASS, 1)):
            raise ValueError(
                "The labels are -1 and 1, but with class_names, -1 means unknown, which leaves one class to "
                "train on. If -1 is a class, pass the labels as 0 and 1, or omit class_names."
            )
        self._name_classes(data.class_names)

    def labels_of(self, data: Labelled, rows: np.ndarray) -> np.ndarray:
        labels = np.asarray(data.labels)[rows]
        if self.multi_label != (labels.ndim == 2):
            shape = "a matrix" if labels.ndim == 2 else "one class per row"
            raise ValueError(
                f"The labels are {shape}, so the model needs multi_label={not self.multi_label}."
                + (" If they are one-hot, pass labels.argmax(1) instead." if labels.ndim == 2 else "")
            )
        if self.multi_label:
            return self._label_matrix(labels, data.class_names)
        # The encoding of -1 and +1 as 0 and 1 must not be taken for a model's own classes 0 and 1.
        if data.class_names and (self.class_names or data.class_names == SIGNED_CLASS_NAMES):
            labels = self._renumbered(labels.astype(np.int64), data.class_names)
        wrong = labels[~np.isin(labels, np.arange(self.num_classes))]
        if len(wrong):
            raise ValueError(
                f"A label is {wrong[0]}, but the model's classes are 0 to {self.num_classes - 1}. Raise "
                "num_classes or, if the numbers are only names, pass the labels as text."
            )
        return labels.astype(np.int32)

    def sample_weights(
        self, labels: np.ndarray, class_weight: str | Mapping[Any, float] | None = None
    ) -> tuple[np.ndarray, ...]:
        if class_weight is None:
            return ()
        members = labels == 1 if self.multi_label else None
        if not isinstance(class_weight, Mapping):
            if not isinstance(class_weight, str) or class_weight != "balanced":
                raise ValueError(f"class_weight must be 'balanced' or a dict by class, not {class_weight!r}.")
            counts = (
                np.bincount(labels, minlength=self.num_classes) if members is None else members.sum(axis=0)
            )
            weights = counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
        else:
            weights = np.ones(self.num_classes)
            for key, weight in class_weight.items():
                if not 0 <= weight < np.inf:
                    raise ValueError(f"class_weight[{key!r}] must be finite and not negative, not {weight}.")
                known = self.names if isinstance(key, str) else list(range(self.num_classes))
                weights[known.index(arguments.one_of("A class_weight key", key, known))] = weight
        if members is None:
            return (weights[labels].astype(np.float32),)
        # A row with several classes takes the mean of their weights, and one with none takes 1.
        held = members.sum(axis=1)
        return (
            np.where(held > 0, members @ weights.astype(np.float32) / np.maximum(held, 1), 1).astype(
                np.float32
            ),
        )

    def _name_classes(self, names: Sequence[str] | None) -> None:
        if names is not None and len(names) != self.num_classes:
            raise ValueError(f"num_classes is {self.num_classes}, but there are {len(names)} class names.")
        self.class_names = None if names is None else tuple(map(str, names))

    def _renumbered(self, classes: np.ndarray, their_names: Sequence[str]) -> np.ndarray:
        numbers = pd.Index(self.names).get_indexer(list(their_names))[classes]
        if (numbers < 0).any():
            raise ValueError(
                f"The class {their_names[classes[numbers < 0][0]]!r} is not the model's: {self.names}. "
                "For other classes, load it with from_preset(name, num_classes=...)."
            )
        return numbers

    def _label_matrix(self, labels: np.ndarray, their_names: Sequence[str] | None) -> np.ndarray:
        if self.class_names and their_names:
            self._renumbered(np.flatnonzero(np.nansum(labels, axis=0)), their_names)  # Rejects other classes.
            columns = pd.Index(their_names).get_indexer(self.names)
            labels = np.where(columns >= 0, labels[:, columns], 0)
        if (
            labels.shape[1] != self.num_classes
            or not ((labels == 0) | (labels == 1) | np.isnan(labels)).all()
        ):
            raise ValueError(
                f"The labels must be {self.num_classes} columns of 0 and 1. Mark an unknown cell with NaN, "
                "not with -1."
            )
        return labels.astype(np.float32, copy=False)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "num_classes": self.num_classes,
            "multi_label": self.multi_label,
            "class_names": self.class_names and list(self.class_names),
        }
