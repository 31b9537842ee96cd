"""Criteria for keeping values in float64 instead of float32."""

import numpy as np
from numpy.typing import ArrayLike

FLOAT32_MAX = float(np.finfo(np.float32).max)
# Above this magnitude, float32 merges consecutive integers.
MAX_EXACT_INTEGER = 2**24
# At this ratio of center to scale, the rounding error of float32 is 6e-5 times the scale.
MAX_OFFSET_RATIO = 2**10


def has_large_offset(center: ArrayLike, scale: ArrayLike) -> np.ndarray:
    """Returns whether values at about `scale` from `center` must be centred before a cast to float32."""
    return np.abs(center) > np.minimum(MAX_OFFSET_RATIO * np.asarray(scale, np.float64), MAX_EXACT_INTEGER)


def downcast_if_exact(values: np.ndarray) -> np.ndarray:
    """Returns floats as float32 if that changes no value, and unchanged otherwise."""
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32, copy=False)
    return rounded if ((rounded == values) | np.isnan(values)).all() else values
