"""Puts a two-class model's threshold where the validation labels say."""

import math
from typing import Any

import numpy as np

from tfgnn_zoo.tasks.calibration import LOG_TEMPERATURE_BOUNDS, fit_temperature, misfit
from tfgnn_zoo.tasks.classification import Classification


def centre(model: Classification, data: Any) -> np.ndarray | None:
    """`calibrate`, after moving the bias of the model's linear head, if it has one. No AUC changes.

    The epoch with the best AUC ranks well, but may give every row the same class, and no temperature can
    undo that. The two steps together are Platt scaling. It returns what it added to the bias.
    """
    labels, logits = model.validation_logits(data)
    bias, shift = getattr(model.head, "bias", None), None
    if bias is not None and np.isfinite(logits).all():
        shift = _best_shift(labels, logits.astype(np.float64)).astype(np.float32)
        bias.assign_add(shift)
        logits = logits + shift
    model.temperature = fit_temperature(labels, logits)
    return shift


def _best_shift(labels: np.ndarray, logits: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize  # Here, so that loading a model does not wait for it.

    middle = np.diff(logits).mean()

    def shift(log_temperature: float, intercept: float) -> np.ndarray:
        # The intercept is the mean row's log-odds, which makes it nearly independent of the temperature.
        return (intercept * math.exp(log_temperature) - middle) * np.array([-0.5, 0.5])

    def cost(point: np.ndarray) -> float:
        return misfit(point[0], labels, logits + shift(*point))

    return shift(*minimize(cost, [0, 0], bounds=[LOG_TEMPERATURE_BOUNDS, (None, None)]).x)
