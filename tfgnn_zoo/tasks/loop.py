"""The training and scoring loops. Keras's own cost several times a small graph's step in overhead."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, MofNCompleteColumn, Progress

from tfgnn_zoo import arguments
from tfgnn_zoo.tasks import workers
from tfgnn_zoo.tasks.logs import LogLayout, format_logs
from tfgnn_zoo.tasks.resuming import split_off_backup
from tfgnn_zoo.tasks.tracing import Traced

Logs = dict[str, Any]  # A float for each scalar metric, and an array for any other.
Epoch = Callable[[keras.callbacks.CallbackList], Logs]


@dataclass(frozen=True)
class Feed:
    """What a task's `forward` is given.

    Attributes:
        fixed: Tensors that are the same in every step. Work on them alone is done only once.
        batches: Makes an epoch's batches of tensors, all of one structure. Without it, an epoch is one step.
    """

    fixed: Any
    batches: Callable[[], Iterable[Any]] | None = None

    def spent(self) -> "Feed":
        """Returns it without `fixed`, whose memory is then freed as soon as the work on it is done."""
        return Feed((), self.batches)

    def skip(self, epochs: int) -> None:
        """Passes over some epochs' random draws, so that a resumed run does not repeat them."""
        for _ in range(epochs):
            next(iter(self.batches() if self.batches else ()), None)


class Steps:
    """A compiled model's traced steps, kept so that a second `fit` or `evaluate` does not trace again.

    The model provides `forward(fixed, batch, training)`, which returns labels, predictions and weights.
    """

    def __init__(self, model: keras.Model) -> None:
        self._model = model
        self._kept: dict[Any, Any] = {}
        self._log_layout = LogLayout({})

    def trainer(self, feed: Feed, step: Callable[[Any], Any] | None = None) -> Epoch:
        """Returns a function that trains for an epoch, by the plain step unless given another."""
        model = self._model
        if not model.trainable_weights:
            raise ValueError("The model has no trainable weights. Unfreeze the encoder, or give it a head.")
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_weights)
        step, feed = step or self._bind(feed, training=True), feed.spent()

        def epoch(callbacks: keras.callbacks.CallbackList) -> Logs:
            logs: Logs = {}
            for number, batch in enumerate(self._start(feed)):
                callbacks.on_train_batch_begin(number)
                results = step(batch)  # The first call sets `_log_layout`.
                logs = self._log_layout.unpack(results)
                callbacks.on_train_batch_end(number, logs)
                if model.stop_training:
                    break
            return logs

        return epoch

    def scorer(self, feed: Feed) -> Callable[[], tuple[Logs, np.ndarray, np.ndarray]]:
        """Returns a function that gives the loss and metrics, and all the labels and predictions."""
        step, feed = self._bind(feed, training=False), feed.spent()

        def score() -> tuple[Logs, np.ndarray, np.ndarray]:
            labels, predictions = [], []
            for batch in self._start(feed):
                batch_labels, batch_predictions, *results = step(batch)
                labels.append(batch_labels)
                predictions.append(batch_predictions)
            return self._log_layout.unpack(results), np.concatenate(labels), np.concatenate(predictions)

        return score

    def kept(self, key: Any, make: Callable[[], Any]) -> Any:
        """Returns what `make` gave the first time for this key."""
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    @property
    def loss_tracker(self) -> keras.Metric:
        return next(metric for metric in self._model.metrics if metric.name == "loss")

    def pack_logs(self, logs: dict[str, Any]) -> tuple[tf.Tensor, ...]:
        """Returns the loss and the metrics as the outputs of a training step."""
        return self._log_layout.pack(logs)

    def _start(self, feed: Feed) -> Iterable[Any]:
        if feed.batches is None:
            return [()]
        self._model.reset_metrics()
        return feed.batches()

    def _bind(self, feed: Feed, training: bool) -> Callable[[Any], Any]:
        model, only_step = self._model, feed.batches is None
        # Scoring never uses XLA, which would compile for each graph and batch shape, and drop assertions.
        jit_compile = training and model.jit_compile
        key = training, only_step, jit_compile, model.run_eagerly, *map(id, model.trainable_weights)
        step = partial(self._step, training=training, only_step=only_step)
        traced = self.kept(key, lambda: Traced(step, jit_compile, model.run_eagerly))
        # Reading a mirrored metric is a collective operation, which must stay in the function that made it.
        return partial(traced, feed.fixed) if workers.is_distributed(model) else traced.bind(feed.fixed)

    def _step(self, fixed: Any, batch: Any, training: bool, only_step: bool) -> tuple[tf.Tensor, ...]:
        model = self._model
        tape = tf.GradientTape()
        with tape if training else nullcontext():
            labels, predictions, weights = model.forward(fixed, batch, training)
            loss = mean_loss(model, labels, predictions, weights, training)
            scaled_loss = model.optimizer.scale_loss(loss) if training else None
        if training:
            variables = model.trainable_weights
            gradients = tape.gradient(scaled_loss, variables)
            model.optimizer.apply(gradients, variables)
        self.build_metrics(labels, predictions)
        if only_step:
            model.reset_metrics()  # Far cheaper inside the trace than outside.
        self.loss_tracker.update_state(loss, sample_weight=tf.shape(labels)[0])
        results = self.pack_logs(model.compute_metrics(None, labels, predictions, weights))
        return results if training else (labels, predictions, *results)

    def build_metrics(self, *examples: tf.Tensor) -> None:
        if self._log_layout.names:
            return
        # Metrics that made their variables during a trace would have TensorFlow trace everything twice.
        with tf.init_scope(), workers.scope(self._model):
            # More rows than columns, so that no broadcast hides a metric meant for other labels.
            rows = examples[1].shape[-1] + 1
            blanks = [tf.zeros([rows, *example.shape[1:]], example.dtype) for example in examples]
            try:
                self._log_layout = LogLayout(self._model.compute_metrics(None, *blanks))
            except tf.errors.InvalidArgumentError as error:
                raise ValueError(
                    f"A metric given to compile cannot compare labels of shape {examples[0].shape} with "
                    f"predictions of shape {examples[1].shape}. For class numbers, use Keras's Sparse "
                    "metrics. Two classes are scored by AUC without being asked."
                ) from error
            self._model.reset_metrics()


def mean_loss(model: keras.Model, labels: Any, predictions: Any, weights: Any, training: bool) -> tf.Tensor:
    """Returns the loss as on one device. In a strategy's scope, Keras divides it by the replicas."""
    loss = model.compute_loss(None, labels, predictions, weights, training=training)
    replicas = tf.distribute.get_strategy().num_replicas_in_sync
    return loss * replicas if replicas > 1 else loss


def run_epochs(
    model: keras.Model,
    train: Epoch,
    validate: Callable[[], Logs] | None,
    *,
    epochs: int,
    initial_epoch: int,
    validation_freq: int | Sequence[int],
    callbacks: Sequence[keras.callbacks.Callback] | None,
    verbose: int | str,
    data: Any,
    feed: Feed,
) -> keras.callbacks.History:
    """Calls the callbacks in the order that Keras's `fit` does.

    `data` and `feed` serve resuming: a checkpoint must be of the same data, and the feed is moved on to it.
    """
    callbacks, backup = split_off_backup(callbacks)
    bar = _ProgressBar(visible=verbose in ("auto", 1))
    hooks = _Hooks(
        [*callbacks, bar],
        add_history=True,
        add_progbar=verbose == 2,
        model=model,
        verbose=verbose,
        epochs=epochs,
        steps=None,
    )
    if workers.are_several(model.distribute_strategy):
        hooks.add_last(workers.StopTogether())
    if backup:
        hooks.add_last(backup)  # To save the others as the epoch left them.
    model.stop_training = False
    if not isinstance(validation_freq, Sequence):
        validation_freq = range(0, epochs + 1, arguments.positive("validation_freq", validation_freq))
    logs: Logs = {}
    with bar.progress:
        with backup.preserve_csv_logs(callbacks) if backup else nullcontext():
            hooks.on_train_begin()
        # A subclass of BackupAndRestore leaves the epoch to resume from on the model.
        resumed = backup.restore(data, hooks.callbacks) if backup else model._initial_epoch
        model._initial_epoch = None
        if resumed and resumed < epochs and not model.stop_training:
            feed.skip(resumed)
        for epoch in range(resumed or initial_epoch, epochs):
            if model.stop_training:
                break
            hooks.on_epoch_begin(epoch)
            logs = train(hooks)
            if validate and epoch + 1 in validation_freq:
                hooks.on_test_begin()
                scores = validate()
                hooks.on_test_end(scores)
                logs = logs | {f"val_{name}": value for name, value in scores.items()}
            hooks.on_epoch_end(epoch, logs)
        if logs or resumed:
            model.optimizer.finalize_variable_values(model.trainable_weights)
        hooks.on_train_end(logs)
    return model.history


class _Hooks(keras.callbacks.CallbackList):
    def _configure_async_dispatch(self, callbacks: Any) -> None:
        """Calls each hook directly. Handing it to a thread costs a tenth of a small graph's epoch."""

    def add_last(self, callback: keras.callbacks.Callback) -> None:
        callback.set_model(self.model)
        callback.set_params(self.params)
        self.callbacks.append(callback)


class _ProgressBar(keras.callbacks.Callback):
    """One bar over the epochs: Keras's bar per epoch takes longer to draw than a small graph to train."""

    def __init__(self, visible: bool) -> None:
        super().__init__()
        columns: list[Any] = ["Epoch", BarColumn(), MofNCompleteColumn(), "{task.fields[scores]}"]
        self.progress = Progress(
            *columns, console=Console(stderr=True), disable=not visible, refresh_per_second=4
        )

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._task = self.progress.add_task("Epoch", total=self.params["epochs"], scores="")

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        shown = {name: value for name, value in logs.items() if name.startswith("val_")} or logs
        self.progress.update(self._task, completed=epoch + 1, scores=escape(format_logs(shown)))
