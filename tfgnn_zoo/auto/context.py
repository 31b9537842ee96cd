"""What the fits of one call of `train` share: the deadline, Ctrl-C, checkpoints and logging."""

import sys
from dataclasses import dataclass

import keras
import tensorflow as tf

from tfgnn_zoo.auto import scaling
from tfgnn_zoo.auto.checkpoints import Checkpoints
from tfgnn_zoo.presets.recipes import Recipe
from tfgnn_zoo.presets.stopping import Interruption


@dataclass(frozen=True)
class SearchContext:
    """`deadline` is a value of `time.monotonic`. The caller has entered `interruption`."""

    deadline: float
    interruption: Interruption
    verbose: int
    checkpoints: Checkpoints | None

    @property
    def fit_verbosity(self) -> int:
        """The `verbose` of `fit`: a progress bar on a terminal only."""
        return int(bool(self.verbose) and sys.stderr.isatty())

    def log_progress(self, line: str) -> None:
        if self.verbose:
            print(line, file=sys.stderr, flush=True)

    def log_start(self) -> None:
        self.log_progress(f"Device: {describe_device()}")
        if self.checkpoints and self.checkpoints.found:
            self.log_progress(f"Resuming from the checkpoints in {self.checkpoints.folder}")

    def create_callbacks(self, recipe: Recipe) -> list[keras.callbacks.Callback]:
        backup = [self.checkpoints.backup_for(recipe)] if self.checkpoints else []
        return [self.interruption, *scaling.callbacks_for(recipe), *backup]


def describe_device() -> str:
    """Returns the device on which TensorFlow creates a tensor in the current scope."""
    device = tf.DeviceSpec.from_string(tf.identity(0.0).device)
    name = f"{device.device_type}:{device.device_index}"
    if device.device_type != "GPU":
        return "CPU" if device.device_type == "CPU" else name
    gpus = tf.config.get_visible_devices("GPU")
    # Several logical devices may share one physical device.
    details = tf.config.experimental.get_device_details(gpus[min(device.device_index, len(gpus) - 1)])
    return f"{name} ({details.get('device_name', 'unknown model')})"
