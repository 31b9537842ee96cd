"""The life cycle that every task shares: fit, evaluate, predict, embed, presets and export."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.ops.keras_loops import weigh_metrics
from tfgnn_zoo.splits.records.format_1 import migrate_config
from tfgnn_zoo.tasks import replicas, static_shapes, workers
from tfgnn_zoo.tasks.contract import TaskContract
from tfgnn_zoo.tasks.encoding import EncodingModel
from tfgnn_zoo.tasks.kept_traces import KeptTraces
from tfgnn_zoo.tasks.logs import format_logs
from tfgnn_zoo.tasks.loop import Steps, run_epochs
from tfgnn_zoo.tasks.tracing import Traced
from tfgnn_zoo.tasks.training_record import TrainedDataset, TrainingRecord


class Task(TaskContract):
    """An encoder with a head, a loss and metrics. `EncodingModel` describes the shared arguments.

    Given graph data, `fit`, `evaluate` and `predict` do the work; given anything else, they are Keras's own.
    `TaskContract` lists what a subclass implements.

    Args:
        remember_split: Whether `fit` saves hashes of the rows or edges that it trains on, with which
            `evaluate` avoids scoring them.
        training_record: The saved form of those hashes.
    """

    def __init__(
        self,
        encoder: keras.Model,
        *,
        remember_split: bool = True,
        training_record: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.remember_split = remember_split
        if training_record:
            self.training_record.load_config(training_record)
        self._traces = KeptTraces()
        # Makes the files that describe these weights, for `save_to_preset`. `zoo.train` sets it.
        self.documents: Callable[[PathLike], dict[str, str]] | None = None

    @property
    def training_record(self) -> TrainingRecord:
        """What this model, or any part of its encoder in another model, was trained on."""
        return TrainingRecord(self._flatten_layers())

    def record_dataset(self, name: str, edge_split: Mapping[str, Any] | None = None) -> None:
        """Replaces the training record by the name of the one dataset that the model was trained on."""
        self.training_record.clear()
        entry = TrainedDataset(name, self.training_target, edge_split)
        self.training_record.add([entry], include_frozen=True)

    def dataset_inputs(self, graph: Graph, fitting: bool = False) -> tuple[Any, ...]:
        if fitting or not self.built:
            self.adapt(graph)
        # Never known labels: Keras's own loops would not hide them from the nodes that they score.
        return EncodingModel.inputs_of(self, graph)

    def compile(self, optimizer: Any = None, loss: Any = None, **kwargs: Any) -> None:
        """As in Keras, with defaults: Adam at a rate of 0.01, and the task's own loss and metrics."""
        with workers.scope(self), static_shapes.create_auto_jit_scope(self.encoder):
            if kwargs.get("metrics") is None and kwargs.get("weighted_metrics") is None:
                kwargs["weighted_metrics"] = self.default_metrics()
            super().compile(optimizer or keras.optimizers.Adam(0.01), loss or self.default_loss(), **kwargs)
        weigh_metrics(self)
        self._traces.steps = None

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # Keras skips this for a model with its own `compile`, and a saved optimizer's state would be lost.
        self.compile(**keras.saving.deserialize_keras_object(config))
        if self.built:
            self.optimizer.build(self.trainable_variables)

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """Trains on graph data, validating each epoch. `fit_graph` lists the arguments."""
        self._ensure_compiled()
        self.documents = None
        if not self._is_graph_data(x):
            x = self._matched(x, fitting=True)
            return super().fit(x, *args, **{name: self._matched(value) for name, value in kwargs.items()})
        if args:
            raise ValueError("Graph data holds its own labels, so name fit's other arguments: epochs=...")
        with workers.scope(self), workers.use_chief_random_state(self.distribute_strategy):
            return self.fit_graph(x, **kwargs)

    def fit_graph(
        self,
        data: Any,
        *,
        epochs: int = 200,
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        verbose: int | str = "auto",
        validation_data: Any = None,
        validation_freq: int | Sequence[int] = 1,
        initial_epoch: int = 0,
        padded: bool | None = None,
        unrelated: bool = False,
        **options: Any,
    ) -> keras.callbacks.History:
        """What `fit` does with graph data. After `keras.utils.set_random_seed`, a run repeats exactly.

        Args:
            data: Its `"train"` part is trained on, and its `"validation"` part is scored.
            verbose: 0 is silent, 1 shows one progress bar, and 2 prints a line per epoch.
            validation_data: Other graph data to validate on instead.
            epochs, callbacks, validation_freq, initial_epoch: As in Keras.
            padded: Whether to pad sampled batches to one shape and compile the step with XLA. By default
                it does under a `TPUStrategy`, and where the model is compiled with `jit_compile`.
            unrelated: As in `evaluate`. Validation leaves out what an earlier `fit` trained on.
            **options: The task's own, such as `class_weight`, `sample_weight`, `batch_size` and `fanouts`.
        """
        self._traces.forget_graph()  # Fitting can change a graph's inputs, such as its known labels.
        options = self._options("fit", options, self.fit_options)
        if validation_data is not None and not self._is_graph_data(validation_data):
            raise ValueError(
                f"validation_data must be graph data too, not a {type(validation_data).__name__}. "
                "Without it, fit validates on the data's own validation part."
            )
        training_data = self.select_training_data(data, unrelated)
        feed, validate = self.plan(training_data, **replicas.replica_options(self, data, options))
        if validation_data is not None:
            part = get_part_if_split(validation_data, "validation")
            validate = self.scorer(validation_data, part, **self.validation_options(options))
        train, feed = replicas.trainer(self, feed, padded), feed.spent()
        self.record_training(training_data)
        return run_epochs(
            self,
            train,
            validate,
            epochs=epochs,
            initial_epoch=initial_epoch,
            validation_freq=validation_freq,
            callbacks=callbacks,
            verbose=verbose,
            data=(data, validation_data),
            feed=feed,
        )

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Scores graph data: `evaluate(graph, split="test", return_dict=True)`.

        What the model was trained on is never scored: a little of it is left out with a warning, and a
        quarter of a split or more is a `ValueError`.

        Args:
            split: `"test"` by default, or every untrained labelled row where there is no split. `"train"`
                gives the training score.
            return_dict: Whether to return a dict, which also holds `row_count`, the number of nodes, graphs
                or edges scored. Otherwise it is a list of the loss and the metrics.
            unrelated: Whether the data is unrelated to the training data, so that any shared ids are
                coincidences. The training data itself is still recognised.
        """
        with self._traces.evaluation_lock:
            self._ensure_compiled()
            if self._is_graph_data(x):
                return self._evaluate_graph(x, *args, **kwargs)
            return super().evaluate(self._match_untrained_rows(x), *args, **kwargs)

    def _evaluate_graph(
        self,
        data: Any,
        split: str | None = None,
        *,
        return_dict: bool = False,
        verbose: int | str = 0,
        unrelated: bool = False,
        **options: Any,
    ) -> Any:
        options = self._options("evaluate", options, self.evaluate_options)
        scores = dict(self.evaluation_scores(data, split, unrelated, **options))
        row_count = int(scores.pop("row_count"))
        scores = dict(sorted(scores.items(), key=lambda item: item[0] != "loss"))
        if verbose:
            print(format_logs(scores), f" row_count {row_count}")
        return scores | {"row_count": row_count} if return_dict else list(scores.values())

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        """Returns the predictions for graph data, in its order. `predict_graph` lists the arguments."""
        if not self._is_graph_data(x):
            if hasattr(x, "made_from"):
                x = tf.data.Dataset.from_tensors((self.dataset_inputs(x.made_from[0]),))
            return super().predict(x, *args, **kwargs)
        kwargs.pop("verbose", None)
        options = self._options("predict", kwargs, self.predict_options)
        return require_finite(self.predict_graph(x, *args, **options))

    def predict_graph(self, data: Any) -> np.ndarray:
        return self._infer("predict", self, data)

    def embed(self, graph: Graph) -> np.ndarray:
        """Returns the encoder's output, a row per node in the graph's order."""
        return require_finite(
            self._infer("embed", lambda inputs: ops.widen(self.node_vectors(inputs)), graph)
        )

    def _infer(self, name: str, function: Callable[[Any], tf.Tensor], data: Any) -> np.ndarray:
        return self._traces.infer(name, function, data, self.inputs_of)

    def embedding_table(self, graph: Graph, **options: Any) -> pd.DataFrame:
        """Returns `embed`'s result as a table, with the user's ids."""
        vectors = pd.DataFrame(self.embed(graph, **options)).add_prefix("embedding_")
        return pd.concat([id_column(graph, options.get("nodes")), vectors], axis=1)

    def preprocessed(self, graph: Graph) -> tuple[ops.Features, ops.Block]:
        """Returns what `encode` takes for a whole graph."""
        return self.preprocess(*self.inputs_of(graph))

    def traced(self, name: str, function: Callable[[Any, Any], Any]) -> Traced:
        """Returns `function(fixed, batch)` traced for graphs of any size, and kept under `name`."""
        return self._traces.traced(name, function)

    def forget_traces(self) -> None:
        """Makes every function trace again, after a change to something other than a weight."""
        self._traces = KeptTraces()
        self.train_function = self.test_function = self.predict_function = None

    @property
    def steps(self) -> Steps:
        self._traces.steps = self._traces.steps or Steps(self)
        return self._traces.steps

    def save_weights(self, filepath: Any, overwrite: bool = True, **kwargs: Any) -> None:
        """As in Keras. A local `.weights.h5` file also gets the training record."""
        is_written = overwrite or not _is_weights_file(
            filepath
        )  # Otherwise Keras asks, and may keep the file.
        super().save_weights(filepath, overwrite, **kwargs)
        if is_written and _is_weights_file(filepath):
            self.training_record.save_in_weights_file(filepath)

    def load_weights(self, filepath: Any, *args: Any, **kwargs: Any) -> None:
        """As in Keras. It adds the training record that `save_weights` wrote."""
        super().load_weights(filepath, *args, **kwargs)
        if _is_weights_file(filepath):
            self.training_record.load_from_weights_file(filepath)

    def save_to_preset(self, folder: PathLike, overwrite: bool = False) -> None:
        """Saves the model as a preset folder, which `from_preset` and the command line can load."""
        from tfgnn_zoo.presets import storage

        storage.save(self, folder, overwrite=overwrite)

    @classmethod
    def from_preset(cls, preset: PathLike) -> Self:
        """Loads a trained model, given a preset's name or a folder."""
        from tfgnn_zoo.presets import storage

        model = storage.load(preset)
        if not isinstance(model, cls):
            kind = type(model).__name__
            raise ValueError(f"{preset} holds a {kind}, not a {cls.__name__}. Use zoo.{kind}.from_preset.")
        return model

    @classmethod
    def around_preset(cls, preset: PathLike, *args: Any, **kwargs: Any) -> Self:
        """Makes this task, with a fresh head, on the preprocessing and encoder of a preset for any task."""
        return cls._around(Task.from_preset(preset), *args, **kwargs)

    def export(self, path: PathLike, **options: Any) -> Path:
        """Writes the next numbered SavedModel version under `path`. See `zoo.export`."""
        from tfgnn_zoo import serving

        return serving.export(self, path, **options)

    def _matched(self, data: Any, fitting: bool = False) -> Any:
        if not hasattr(data, "made_from"):
            return data
        graph, split = data.made_from
        dataset = self.labelled_dataset(graph, split, fitting)
        if fitting:
            self.record_training(graph.with_split(graph.split[split]) if split else graph)
        return dataset

    def _match_untrained_rows(self, data: Any) -> Any:
        """As `_matched`, for `evaluate`. A dataset of the train split is scored as it is."""
        graph, split = getattr(data, "made_from", (None, None))
        if graph is None or split == "train" or (split is None and (graph.split or graph.labels is None)):
            return self._matched(data)
        return self.labelled_dataset(*self.select_evaluation_data(graph, split, unrelated=False), False)

    def get_config(self) -> dict[str, Any]:
        record = self.training_record.get_config()
        return super().get_config() | {"remember_split": self.remember_split, "training_record": record}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> EncodingModel:
        return super().from_config(migrate_config(config))

    def _ensure_compiled(self) -> None:
        if not self.compiled:
            with workers.scope(self):  # A subclass may make its own optimizer.
                self.compile()


def _is_weights_file(path: Any) -> bool:
    return isinstance(path, str | Path) and str(path).endswith(".weights.h5") and Path(path).is_file()


def require_finite(outputs: np.ndarray) -> np.ndarray:
    """Returns `outputs`, or raises an error if any is NaN or infinite."""
    if not np.isfinite(outputs).all():
        row = np.argwhere(~np.isfinite(outputs))[0, 0]
        raise ValueError(
            f"The model's output for row {row} is not finite. Either training diverged, so lower the "
            "learning rate, or features or edge weights are too large for float32, so scale them."
        )
    return outputs


def id_column(graph: Graph, nodes: Any = None) -> pd.DataFrame:
    """Returns a table of the ids of some rows, or of all."""
    return pd.DataFrame({"id": graph.ids if nodes is None else graph.ids[np.asarray(nodes, int)]})


def get_part_if_split(data: Any, part: str) -> str | None:
    parts = data if isinstance(data, list | tuple) else [data]
    return part if any(getattr(item, "split", True) for item in parts) else None
