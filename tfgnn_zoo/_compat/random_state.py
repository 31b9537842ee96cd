"""Saves and restores the global state that `keras.utils.set_random_seed` overwrites."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from keras.src.backend.common import global_state
from tensorflow.python.eager import context

_KERAS_ATTRIBUTES = ("global_random_seed", "global_seed_generator")


@contextmanager
def preserve_random_state() -> Iterator[None]:
    """Restores the global generators of Python, NumPy, TensorFlow and Keras on exit."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    keras_state = {name: global_state.get_global_attribute(name) for name in _KERAS_ATTRIBUTES}
    eager_context = context.context()
    seed = eager_context._seed
    operation_seed_state = None if seed is None else eager_context._rng.getstate()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        for name, value in keras_state.items():
            global_state.set_global_attribute(name, value)
        context.set_global_seed(seed)
        if operation_seed_state is not None:
            eager_context._rng.setstate(operation_seed_state)
