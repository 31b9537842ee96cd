"""The callback that stops a fit on time, and measures what repeating it would cost."""

import math
import time
from typing import Any

import keras

from tfgnn_zoo.presets.training import Run

# Scoring on the test set, rendering the report and saving cost about this many times a recipe's set-up.
CLOSING_SETUPS = 1.0
# A baseline or a refit that takes no longer than this runs whatever the time limit.
_GRACE_SECONDS = 10.0
# A recipe that has cost its set-up trains for half as long again, or for this long, whatever the limit.
_MIN_SECONDS = 2.0


def get_grace_seconds(run: Run) -> float:
    """Returns the grace period, scaled by how long `run` waited for a processor on a loaded machine."""
    return _GRACE_SECONDS * max(run.seconds / (run.cpu_seconds or math.inf), 1)


class TimeLimitCallback(keras.callbacks.Callback):
    """Stops training at `stop_time`, or sooner if the work that must follow would overrun `deadline`.

    Both are values of `time.monotonic`.

    Attributes:
        setup_seconds: The time to the end of the first epoch, less its steps after the first. It is mostly
            preprocessing, tracing and validation.
        timed_out: Whether it stopped the fit.
        epoch_seconds, epoch_steps: The duration and the step count of each epoch. The first has the set-up.
    """

    checkpointed = ("timed_out", "epoch_seconds", "epoch_steps")

    def __init__(self, stop_time: float = math.inf, deadline: float = math.inf) -> None:
        super().__init__()
        self._stop_time, self._deadline = stop_time, deadline
        self._start = self._epoch_start = self._first_step_end = self._last_step_end = time.monotonic()
        self._step_count = 0
        self.setup_seconds, self.timed_out = 0.0, False
        self.epoch_seconds: list[float] = []
        self.epoch_steps: list[int] = []

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """A sampled epoch may by itself be longer than the time allowed."""
        self._last_step_end, self._step_count = time.monotonic(), batch + 1
        if not batch:
            self._first_step_end = self._last_step_end
        elif self._last_step_end > max(self._stop_time, self._first_step_end + _MIN_SECONDS):
            self.model.stop_training = self.timed_out = True

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        now = time.monotonic()
        duration, self._epoch_start = now - self._epoch_start, now
        self.epoch_seconds.append(duration)
        self.epoch_steps.append(self._step_count)
        next_end = now + (duration if self.setup_seconds else 0)
        setup = self.setup_seconds = self.setup_seconds or (
            duration - (self._last_step_end - self._first_step_end)
        )
        # Validation and calibration cost about half a set-up more.
        stop_time = min(self._stop_time, self._deadline - (0.5 + CLOSING_SETUPS) * setup)
        is_last = epoch + 1 == (self.params or {}).get("epochs")
        if not is_last and next_end > max(stop_time, self._start + setup + min(setup / 2, _MIN_SECONDS)):
            self.model.stop_training = self.timed_out = True
