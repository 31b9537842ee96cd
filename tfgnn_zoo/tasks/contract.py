"""What a task says about itself, for `Task` to train, score and export it by."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import pandas as pd
import tensorflow as tf

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.tasks.encoding import EncodingModel
from tfgnn_zoo.tasks.loop import Feed, Logs


class TaskContract(EncodingModel):
    """A task implements the methods here that raise `NotImplementedError`, and `call`."""

    data_types: ClassVar[tuple[type, ...]] = (Graph,)
    fit_options: ClassVar[tuple[str, ...]] = ()  # What `plan` takes beside the data.
    evaluate_options: ClassVar[tuple[str, ...]] = ()  # What `scorer` takes beside the data and the split.
    predict_options: ClassVar[tuple[str, ...]] = ()
    training_target: ClassVar[str] = "rows"  # Or "edges": what the training record lists.

    @property
    def headline_metric(self) -> str:
        """The one score to show, where there is room for one."""
        raise NotImplementedError

    def default_loss(self) -> Any:
        raise NotImplementedError

    def default_metrics(self) -> list[Any]:
        raise NotImplementedError

    def select_training_data(self, data: Any, unrelated: bool) -> Any:
        """Returns the data for `plan`, whose validation part holds nothing that an earlier fit trained on."""
        return data

    def record_training(self, data: Any) -> None:
        """Adds what a fit on `data` trains on to the training record."""
        raise NotImplementedError

    def select_evaluation_data(self, data: Any, split: str | None, unrelated: bool) -> tuple[Any, Any]:
        """Returns the data and the part for `scorer`, which holds nothing that was trained on."""
        return data, split

    def evaluation_scores(self, data: Any, split: str | None, unrelated: bool, **options: Any) -> Logs:
        """Returns what `evaluate` reports, with `row_count`. It may cost too much for every epoch."""
        raise NotImplementedError

    def plan(self, data: Any, **options: Any) -> tuple[Feed, Callable[[], Logs] | None]:
        """Adapts the model to `data`. Returns what to train on, and a function that validates, if any."""
        raise NotImplementedError

    def scorer(self, data: Any, split: str | None, **options: Any) -> Callable[[], Logs]:
        """Returns a function that scores the current weights on one part of `data`."""
        raise NotImplementedError

    def validation_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the options of the `scorer` that validates a `fit` with these options."""
        return {}

    def forward(
        self, fixed: Any, batch: Any, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor | None]:
        """Returns the labels, predictions and sample weights of one step of a `Feed`."""
        raise NotImplementedError

    def prediction_table(self, data: Any) -> pd.DataFrame:
        """Returns `predict`'s result as a table, with the user's ids and class names."""
        raise NotImplementedError

    def request_specs(self) -> dict[str, tf.TensorSpec]:
        """Describes what a request to an export holds beside the graph."""
        return {}

    def labelled_dataset(self, graph: Graph, split: str | None, fitting: bool) -> tf.data.Dataset:
        """Returns `graph.as_dataset(split)` with the columns, ids and classes matched to the model's."""
        raise ValueError(
            f"A {type(self).__name__} is not trained or scored on node labels. Pass the graph itself."
        )

    def _is_graph_data(self, data: Any) -> bool:
        several = isinstance(data, list | tuple) and len(data) > 0
        return isinstance(data[0] if several else data, self.data_types)

    def _options(self, method: str, options: dict[str, Any], known: Sequence[str]) -> dict[str, Any]:
        """Returns the options that are set, and refuses those that mean nothing for graph data."""
        options = {name: value for name, value in options.items() if value is not None}
        if unknown := [name for name in options if name not in known]:
            raise ValueError(
                f"A {type(self).__name__}'s {method} takes no {', '.join(unknown)}. "
                f"Leave {'it' if len(unknown) == 1 else 'them'} out."
            )
        return options
