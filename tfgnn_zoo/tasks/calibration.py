"""Temperature scaling (Guo et al., 2017, arXiv:1706.04599), for every task that gives probabilities."""

import math
from numbers import Real
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import special

from tfgnn_zoo.tasks.task import Task

MAX_TEMPERATURE = 20.0
LOG_TEMPERATURE_BOUNDS = (-math.log(MAX_TEMPERATURE), math.log(MAX_TEMPERATURE))
_MAX_LOGITS = 2_000_000  # More would add time, and nothing to the estimate of one number.


class Calibrated(Task):
    """A task whose logits are divided by a temperature. It passes them through `tempered`.

    Args:
        temperature: Above 1 it makes the model less sure. `calibrate` sets it, and `fit` resets it to 1.
    """

    def __init__(self, *args: Any, temperature: float = 1.0, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._temperature = 1.0
        self.temperature = temperature

    @property
    def temperature(self) -> float:
        return self._temperature

    @temperature.setter
    def temperature(self, value: float) -> None:
        if not isinstance(value, Real) or not 0 < value < math.inf:
            raise ValueError(f"temperature must be a number above zero, not {value!r}.")
        if value != self._temperature:
            self._temperature = float(value)
            self.forget_traces()  # They hold the old one as a constant.

    def tempered(self, logits: tf.Tensor) -> tf.Tensor:
        return logits if self.temperature == 1 else logits / self.temperature

    def validation_logits(self, data: Any) -> tuple[np.ndarray, np.ndarray]:
        """Returns the labels and untempered logits of the validation part, as `fit_temperature` takes."""
        raise NotImplementedError

    def calibrate(self, data: Any) -> float:
        """Fits the temperature on the validation part of `data`, and returns it.

        Answers given with a probability of 0.8 should then be right about 8 times in 10. No predicted class
        and no ranking of links changes. The temperature is saved and exported with the model.
        """
        self.temperature = fit_temperature(*self.validation_logits(data))
        return self.temperature

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """As in `Task`. It resets the temperature, which was fitted to the old weights."""
        self._ensure_compiled()
        temperature, steps = self.temperature, self.optimizer.iterations.numpy()
        self.temperature = 1.0
        try:
            return super().fit(x, *args, **kwargs)
        except Exception:
            if self.optimizer.iterations.numpy() == steps:  # Refused before any weight changed.
                self.temperature = temperature
            raise

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"temperature": self.temperature}


def fit_temperature(labels: np.ndarray, logits: np.ndarray) -> float:
    """Returns the temperature with the least `misfit`.

    Args:
        labels: A class number for each row of `logits`, or else 0, 1 or NaN (unknown) for each logit.
        logits: What a softmax or a sigmoid would be given.
    """
    from scipy.optimize import minimize_scalar  # Here, so that loading a model does not wait for it.

    if not np.isfinite(logits).all():
        raise ValueError("The model's outputs are not finite, so it cannot be calibrated. Train it again.")
    if labels.shape == logits.shape:
        known = ~np.isnan(labels)
        labels, logits = labels[known], np.column_stack([np.zeros(known.sum()), logits[known]])
    count = min(len(logits), _MAX_LOGITS // logits.shape[1])
    rows = np.random.default_rng(0).choice(len(logits), count, replace=False)
    sample = labels[rows].astype(np.int64), logits[rows].astype(np.float64)
    return math.exp(minimize_scalar(misfit, args=sample, bounds=LOG_TEMPERATURE_BOUNDS, method="bounded").x)


def misfit(log_temperature: float, classes: np.ndarray, logits: np.ndarray) -> float:
    """Returns the cross-entropy of the tempered logits, summed over the rows, plus a prior.

    Each of n labels is doubted by 1 / (n + 2), as in Platt scaling, so that a set without a single mistake
    does not make the model certain. The prior is standard normal, and keeps the temperature near 1 for a
    tiny set.
    """
    (count, width), scaled = logits.shape, logits * math.exp(-log_temperature)
    right, doubt = scaled[np.arange(count), classes].sum(), 1 / (count + 2)
    expected = (1 - doubt) * right + doubt * (scaled.sum() - right) / (width - 1)
    return special.logsumexp(scaled, axis=1).sum() - expected + log_temperature**2 / 2
