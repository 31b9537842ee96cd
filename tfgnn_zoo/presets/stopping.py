"""What ends a recipe's training: no more progress, or Ctrl-C."""

import math
import signal
import threading
from collections.abc import Sequence
from typing import Any, Self

import keras

from tfgnn_zoo.presets import brier
from tfgnn_zoo.presets.recipes import Recipe, merit


def early_stopping(recipe: Recipe) -> list[keras.callbacks.Callback]:
    """Returns the callbacks that stop the recipe and restore its best epoch, if it monitors a score."""
    if not recipe.monitor:
        return []

    def require_score(epoch: int, logs: dict[str, float]) -> None:
        if "val_loss" in logs and f"val_{recipe.monitor}" not in logs:
            raise ValueError(
                f"The recipe stops by validation {recipe.monitor}, which these labels do not give. It needs "
                "labels of the kind that it was made for; for others, train without a recipe."
            )

    check = keras.callbacks.LambdaCallback(on_epoch_end=require_score)
    if recipe.watch_loss:
        return [check, _BestScoreAndLoss(recipe.monitor, recipe.patience)]
    mode = "max" if merit(recipe.monitor, 1) > 0 else "min"
    return [
        check,
        _BestScore(f"val_{recipe.monitor}", patience=recipe.patience, mode=mode, restore_best_weights=True),
    ]


def get_best_epoch_count(callbacks: Sequence[keras.callbacks.Callback], epoch_count: int) -> int:
    """Returns the epochs up to the one that `early_stopping`'s callbacks restored, or else `epoch_count`."""
    best_epoch = getattr(callbacks[-1], "best_epoch", None) if callbacks else None
    return epoch_count if best_epoch is None else best_epoch + 1


class _BestScore(keras.callbacks.EarlyStopping):
    """Passes over the epochs that `validation_freq` leaves out, where Keras's would warn."""

    def on_train_begin(self, logs: Any = None) -> None:
        super().on_train_begin(logs)
        self.best_epoch = None

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if self.monitor in logs:
            super().on_epoch_end(epoch, logs)


class _BestScoreAndLoss(keras.callbacks.Callback):
    """A score such as accuracy moves in steps, so the loss breaks its ties and counts as progress too."""

    MIN_LOSS_GAIN = 0.002
    MIN_BRIER_GAIN = 1e-4  # On separable classes the Brier score falls in every epoch.
    checkpointed = ("_best", "_lowest_loss", "_last_progress", "_weights", "best_epoch")

    def __init__(self, monitor: str, patience: int) -> None:
        super().__init__()
        self._monitor, self._patience = monitor, patience
        self._best, self._lowest_loss, self._last_progress = (-math.inf, -math.inf), math.inf, 0
        self._weights: list[Any] | None = None
        self.best_epoch: int | None = None

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if "val_loss" not in logs:
            return
        score, loss = merit(self._monitor, logs[f"val_{self._monitor}"]), logs["val_loss"]
        if score > self._best[0] + (self.MIN_BRIER_GAIN if self._monitor == brier.NAME else 0):
            self._last_progress = epoch
        if loss < self._lowest_loss * (1 - self.MIN_LOSS_GAIN):
            self._lowest_loss, self._last_progress = loss, epoch
        if math.isfinite(loss) and (score, -loss) > self._best:
            self._best, self._weights, self.best_epoch = (score, -loss), self.model.get_weights(), epoch
        if epoch - self._last_progress >= self._patience:
            self.model.stop_training = True

    def on_train_end(self, logs: Any = None) -> None:
        if self._weights is not None:
            self.model.set_weights(self._weights)


class Interruption(keras.callbacks.Callback):
    """Inside its `with` block, Ctrl-C only stops training, at the end of the step. A second one aborts."""

    def __init__(self) -> None:
        super().__init__()
        self.happened = False
        self._handler: Any = None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._handler = signal.signal(signal.SIGINT, self._note)
        return self

    def __exit__(self, *error: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.happened:
            self.model.stop_training = True

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.on_epoch_end(batch)

    def _note(self, *signal_and_frame: object) -> None:
        if self.happened:
            raise KeyboardInterrupt
        self.happened = True
