"""A moving average of a model's weights, which validation and early stopping see."""

from typing import Any

import keras
import numpy as np

from tfgnn_zoo import arguments


class WeightAveraging(keras.callbacks.Callback):
    """Averages the weights over training steps, each step counting `momentum` times as much as the next.

    The model holds the average while it is validated, between epochs and after `fit`. Training goes on from
    its own weights. List this before any callback that saves or keeps weights.
    """

    def __init__(self, momentum: float = 0.95) -> None:
        super().__init__()
        self.momentum = arguments.rate("The momentum of weight averaging", momentum)
        self._average: list[np.ndarray] = []
        self._own: list[np.ndarray] = []
        self._total, self._showing = 0.0, False

    def on_train_begin(self, logs: Any = None) -> None:
        # Batch norm's statistics too, but no table of ids or counts.
        self._variables = [weight for weight in self.model.weights if "float" in weight.dtype]
        self._average = [weight.numpy() for weight in self._variables]
        self._total, self._showing = 0.0, False

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._own = [weight.numpy() for weight in self._variables]
        self._total = self.momentum * self._total + 1
        pairs = zip(self._average, self._own, strict=True)
        self._average = [mean + (own - mean) / self._total for mean, own in pairs]

    def on_test_begin(self, logs: Any = None) -> None:
        self._show(average=True)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._show(average=True)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._show(average=False)

    def _show(self, average: bool) -> None:
        if self._total and average != self._showing:
            for weight, value in zip(self._variables, self._average if average else self._own, strict=True):
                weight.assign(value)
            self._showing = average
