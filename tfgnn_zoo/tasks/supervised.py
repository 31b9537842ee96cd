"""What tasks with a label per row share, whether the rows are nodes or graphs."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.graph import Graph, Labelled
from tfgnn_zoo.splits.records.held_out_scores import HeldOutScores
from tfgnn_zoo.splits.records.overlap import TrainingOverlapError
from tfgnn_zoo.splits.records.rows import (
    TrainedRows,
    find_trained_rows,
    identify_labelled_rows,
    select_untrained_rows,
)
from tfgnn_zoo.tasks.loop import Feed, Logs
from tfgnn_zoo.tasks.task import Task, get_part_if_split


class SupervisedTask(Task):
    """A task that predicts labels. It has two halves, joined by inheritance.

    The level (nodes, graphs) implements `labelled`, `feed` and `forward`. The objective (classification,
    regression) implements `labels_of`, `activate` and the outputs, and gives the loss and metrics.

    Args:
        head: `"linear"`; `None` if the encoder's output is already the logits; or a Keras layer.
        held_out_scores: The saved form of what `store_held_out_scores` was given.
    """

    fit_options: ClassVar[tuple[str, ...]] = ("class_weight", "sample_weight")

    def __init__(
        self,
        encoder: keras.Model,
        num_outputs: int,
        *,
        head: Any = "linear",
        held_out_scores: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.num_outputs = num_outputs
        if not isinstance(head, keras.Layer) and arguments.one_of("head", head, ("linear", None)):
            head = keras.layers.Dense(num_outputs, dtype=self.dtype_policy)
        self.head = head
        self.held_out_scores = HeldOutScores(**held_out_scores) if held_out_scores else None

    def labelled(self, data: Any) -> Any:
        """Returns what the user passed as one object with labels and a split."""
        raise NotImplementedError

    def feed(self, data: Any, rows: np.ndarray, targets: tuple[np.ndarray, ...], training: bool) -> Feed:
        """Returns the steps over `rows`. `targets` holds their labels and, if any, their weights.

        Any further arguments are the level's options to `fit` or `evaluate`.
        """
        raise NotImplementedError

    def adapt_labels(self, data: Labelled, rows: np.ndarray) -> None:
        """Takes what the model must know from the training rows' labels."""

    def labels_of(self, data: Labelled, rows: np.ndarray) -> np.ndarray:
        """Returns the labels of `rows` as the loss takes them."""
        raise NotImplementedError

    def sample_weights(self, labels: np.ndarray, class_weight: Any = None) -> tuple[np.ndarray, ...]:
        """Returns a weight per training label, or nothing."""
        if class_weight is not None:
            raise ValueError(f"A {type(self).__name__} has no classes, so it takes no class_weight.")
        return ()

    def activate(self, logits: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def named_outputs(self, predictions: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns predictions as an export gives them."""
        raise NotImplementedError

    def table_columns(self, predictions: np.ndarray) -> dict[str, Any]:
        """Returns predictions as the columns of a table."""
        raise NotImplementedError

    def exact_scores(self, labels: np.ndarray, predictions: np.ndarray) -> Logs:
        """Returns metrics that need every prediction at once."""
        return {}

    def build_head(self, width: int) -> None:
        produced = self.head(keras.KerasTensor((None, width))).shape[-1] if self.head else width
        if produced != self.num_outputs:
            raise ValueError(
                f"The {'head' if self.head else 'encoder'} gives {produced} outputs, but the task needs "
                f"{self.num_outputs}. Change its last width, or pass head='linear'."
            )

    def logits(self, vectors: tf.Tensor, training: bool = False) -> tf.Tensor:
        return ops.widen(self.head(vectors, training=training) if self.head else vectors)

    def predictions(self, vectors: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.activate(self.logits(vectors, training))

    def plan(self, data: Any, **options: Any) -> tuple[Feed, Callable[[], Logs] | None]:
        data = self.labelled(data)
        rows = rows_with_labels(data, "train" if data.split else None)
        self.adapt(data)
        self.adapt_labels(data, rows)
        labels = self.labels_of(data, rows)
        weights = self.sample_weights(labels, options.pop("class_weight", None))
        if "sample_weight" in options:
            row_weights = _select_sample_weights(options.pop("sample_weight"), data, rows)
            weights = (row_weights * weights[0] if weights else row_weights,)
        feed = self.feed(data, rows, (labels, *weights), training=True, **options)
        if "validation" not in data.split or not len(data.labelled_rows("validation")):
            return feed, None
        return feed, self.scorer(data, "validation", **self.validation_options(options))

    def scorer(self, data: Any, split: str | None, **options: Any) -> Callable[[], Logs]:
        data = self.labelled(data)
        rows = rows_with_labels(data, split)
        feed = self.feed(data, rows, (self.labels_of(data, rows),), training=False, **options)
        run = self.steps.scorer(feed)

        def score() -> Logs:
            logs, labels, predictions = run()
            return logs | self.exact_scores(labels, predictions)

        return score

    def select_training_data(self, data: Any, unrelated: bool) -> Any:
        records = self.training_record.rows

        def remove_trained_rows(item: Any) -> Any:
            if not records or "validation" not in item.split or item.labels is None:
                return item
            trained, _ = find_trained_rows(
                identify_labelled_rows(item), records, bool(self.lookup), unrelated
            )
            validation = item.split["validation"]
            untrained = validation[~np.isin(validation, trained)]
            if len(untrained) == len(validation):
                return item
            warnings.warn(
                f"An earlier fit trained on {len(validation) - len(untrained):,} of the {len(validation):,} "
                "validation rows, so those are not validated on. For unrelated data, pass unrelated=True.",
                stacklevel=2,
            )
            return item.with_split(**{**item.split, "validation": untrained})

        return list(map(remove_trained_rows, data)) if _is_list(data) else remove_trained_rows(data)

    def record_training(self, data: Any) -> None:
        self.held_out_scores = None
        if not self.remember_split:
            return
        for item in data if _is_list(data) else [data]:
            if item.labels is not None and (not item.split or "train" in item.split):
                rows = item.labelled_rows("train" if item.split else None)
                self.training_record.add([TrainedRows.from_data(item, rows)])

    def select_evaluation_data(self, data: Any, split: str | None, unrelated: bool) -> tuple[Any, str | None]:
        if not _is_list(data):
            self.labelled(data)  # Refuses data of the wrong type.
        if split == "train":
            return data, get_part_if_split(data, split)
        records, part = self.training_record.rows, split or "test"
        arguments.one_of("split", part, ("train", "validation", "test"))

        def select_rows(item: Any) -> Any:
            return select_untrained_rows(item, part, records, bool(self.lookup), unrelated)

        if not _is_list(data):
            return select_rows(data), part
        # In a list, a graph without `part` is not scored if another has it.
        has_part = any(part in item.split for item in data)
        is_scored = [item.labels is not None and (part in item.split or not has_part) for item in data]
        return [
            select_rows(item) if scored else item for item, scored in zip(data, is_scored, strict=True)
        ], part

    def evaluation_scores(self, data: Any, split: str | None, unrelated: bool, **options: Any) -> Logs:
        try:
            data, part = self.select_evaluation_data(data, split, unrelated)
        except TrainingOverlapError:
            stored = self.held_out_scores
            if not stored or split == "validation" or not stored.describes(data) or "test" in data.split:
                raise
            warnings.warn(
                "The model was refitted on every labelled row of this graph. These are the held-out scores "
                "of its recipe from before the refit.",
                stacklevel=2,
            )
            return dict(stored.scores)
        data = self.labelled(data)
        return self.scorer(data, part, **options)() | {"row_count": len(data.labelled_rows(part))}

    def store_held_out_scores(self, graph: Graph, scores: Mapping[str, Any]) -> None:
        """Saves test scores from before a refit on all of `graph`, for `evaluate(graph)` to return."""
        self.held_out_scores = HeldOutScores.from_graph(graph, scores)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "head": keras.saving.serialize_keras_object(self.head),
            "held_out_scores": self.held_out_scores and asdict(self.held_out_scores),
        }


def _is_list(data: Any) -> bool:
    return isinstance(data, list | tuple)


def _select_sample_weights(sample_weight: Any, data: Labelled, rows: np.ndarray) -> np.ndarray:
    """Returns the weights of the training `rows`, given a weight for every row of `data`."""
    weights, row_count = np.asarray(sample_weight, np.float32), len(np.asarray(data.labels))
    if weights.shape != (row_count,):
        raise ValueError(
            f"sample_weight needs a number for each of the {row_count:,} rows, in their order, but its shape "
            f"is {weights.shape}. Only those of the training rows are used."
        )
    invalid = rows[~(np.isfinite(weights[rows]) & (weights[rows] >= 0))]
    if len(invalid):
        raise ValueError(f"sample_weight[{invalid[0]}] is {weights[invalid[0]]}. It must be finite and >= 0.")
    if not weights[rows].any():
        raise ValueError("sample_weight is 0 for every training row, so there is nothing to train on.")
    return weights[rows]


def rows_with_labels(data: Labelled, split: str | None) -> np.ndarray:
    rows = data.labelled_rows(split)
    if not len(rows):
        raise ValueError(f"No {f'{split} ' if split else ''}row has a label.")
    return rows
