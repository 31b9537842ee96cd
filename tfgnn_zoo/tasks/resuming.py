"""Resumes a `fit` that was killed.

Keras's `BackupAndRestore` is how a user asks for it, but on graph data `Backup` does the work in its place.
Keras's writes over its last checkpoint, forgets what early stopping has seen, loads any checkpoint whose
shapes fit, and ends by deleting its folder with all that is in it.
"""

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras

from tfgnn_zoo import arguments
from tfgnn_zoo._compat.callbacks import STATE_ATTRIBUTES, defer_ema_finalization
from tfgnn_zoo.files import PathLike, to_local_path
from tfgnn_zoo.tasks import checkpoint_files, fingerprints, workers
from tfgnn_zoo.tasks.averaging import WeightAveraging

# The attributes to save. Any other callback may list its own as `checkpointed`.
_STATE = STATE_ATTRIBUTES | {WeightAveraging: ("_average", "_own", "_total", "_showing")}


class Backup(keras.callbacks.Callback):
    """Saves and restores the weights, the optimizer, dropout's seeds and the other callbacks' state.

    Args:
        folder, save_freq, delete_checkpoint: As in `BackupAndRestore`.
        least_seconds: An epoch that ends sooner than this after the last save is saved only if it is last.
        whole_history: Whether the `History` of a resumed run starts with the earlier epochs.
    """

    def __init__(
        self,
        folder: PathLike,
        save_freq: int | str = "epoch",
        delete_checkpoint: bool = True,
        *,
        least_seconds: float = 0.0,
        whole_history: bool = False,
    ) -> None:
        super().__init__()
        self._folder, self._delete = to_local_path(folder, "The checkpoint directory"), delete_checkpoint
        self._steps_between = 0 if save_freq == "epoch" else arguments.positive("save_freq", save_freq)
        self._least_seconds, self._whole_history = least_seconds, whole_history

    @contextmanager
    def preserve_csv_logs(self, callbacks: Sequence[keras.callbacks.Callback]) -> Iterator[None]:
        """Wraps `on_train_begin`. If there is a checkpoint, each `CSVLogger` appends to its file."""
        loggers = [callback for callback in callbacks if isinstance(callback, keras.callbacks.CSVLogger)]
        is_resuming = (self._folder / checkpoint_files.NAME).exists()
        truncating = [logger for logger in loggers if is_resuming and not logger.append]
        for logger in truncating:
            logger.append = True
        try:
            yield
        finally:
            for logger in truncating:
                logger.append = False

    def restore(self, data: Any, callbacks: Sequence[keras.callbacks.Callback]) -> int:
        """Returns the epochs that are done. Call it once the callbacks have begun, and reset themselves."""
        self._callbacks, self._steps, self._saved_at = callbacks, 0, time.monotonic()
        self._identity = {"data": fingerprints.of_data(data), "model": fingerprints.of_model(self.model)}
        self._finalize_ema = defer_ema_finalization(callbacks)
        self._writes = 0 in workers.own_replicas(self.model.distribute_strategy)
        self._folder.mkdir(parents=True, exist_ok=True)  # Fails now, not after the first long epoch.
        state = checkpoint_files.read(self._folder)
        workers.require_same(
            self.model.distribute_strategy,
            state["epochs"] if state else -1,
            f"The workers find different checkpoints in {self._folder}. Name a folder that they share.",
        )
        if state is None:
            return 0
        for part, other in (("data", "other data"), ("model", "another model, optimizer or loss")):
            if state[part] != self._identity[part]:
                path = self._folder / checkpoint_files.NAME
                raise ValueError(f"The checkpoint {path} is of {other}. {checkpoint_files.START_AFRESH}")
        for variable, value in zip(self._variables(), state["variables"], strict=True):
            variable.assign(value)
        for key, callback, _ in self._stateful():
            vars(callback).update(state["callbacks"].get(key, {}))
        self.model.stop_training = state["stopped"]
        if state["epochs"] >= self.params["epochs"]:
            self._finalize_ema()
        if self.params["verbose"]:
            print(f"Resuming after epoch {state['epochs']}, from {self._folder}.", file=sys.stderr)
        return state["epochs"]

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._steps += 1
        if self._steps_between and self._steps % self._steps_between == 0:
            self._save(self._epoch)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        last = self.model.stop_training or epoch + 1 == self.params["epochs"]
        if last or time.monotonic() - self._saved_at >= self._least_seconds:
            self._save(epoch + 1)
        if epoch + 1 == self.params["epochs"]:
            self._finalize_ema()

    def on_train_end(self, logs: Any = None) -> None:
        if self._delete and self._writes:
            checkpoint_files.delete(self._folder)

    def _save(self, epochs: int) -> None:
        if not self._writes:
            return
        state = {
            "epochs": epochs,
            "stopped": bool(self.model.stop_training),
            "variables": [variable.numpy() for variable in self._variables()],
            "callbacks": {
                key: {name: getattr(callback, name) for name in names}
                for key, callback, names in self._stateful()
            },
        }
        checkpoint_files.write(self._folder, self._identity | state)
        self._saved_at = time.monotonic()

    def _variables(self) -> list[keras.Variable]:
        return self.model.variables + self.model.optimizer.variables

    def _stateful(self) -> Iterator[tuple[str, keras.callbacks.Callback, Sequence[str]]]:
        """Yields each callback that has state, with a key that is the same in the next run."""
        known = _STATE | ({keras.callbacks.History: ("epoch", "history")} if self._whole_history else {})
        counts: Counter[str] = Counter()
        for callback in self._callbacks:
            inherited = [name for kind in known if isinstance(callback, kind) for name in known[kind]]
            if names := [*inherited, *getattr(callback, "checkpointed", ())]:
                key = f"{type(callback).__name__} {getattr(callback, 'monitor', '')}"
                counts[key] += 1
                yield f"{key} {counts[key]}", callback, names


def split_off_backup(callbacks: Sequence[Any] | None) -> tuple[list[Any], Backup | None]:
    """Returns the other callbacks, and the `Backup` that is among them or that one of them asks for."""
    others: list[Any] = []
    backups: list[Backup] = []
    for callback in keras.tree.flatten(callbacks or []):
        if type(callback) is keras.callbacks.BackupAndRestore:
            callback = Backup(callback.backup_dir, callback.save_freq, callback.delete_checkpoint)
        (backups if isinstance(callback, Backup) else others).append(callback)
    if len(backups) > 1:
        raise ValueError("fit takes one BackupAndRestore. Leave out the others.")
    return others, next(iter(backups), None)
