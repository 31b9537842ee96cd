"""The parts of Keras's `jit_compile` handling that have no public hook."""

import inspect
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import keras

_JIT_COMPILE_SETTER = keras.Model.jit_compile.fset.__code__
_suspension_lock = threading.RLock()


def is_validating_jit_compile() -> bool:
    """Returns whether Keras is validating `jit_compile=True`, as opposed to resolving `"auto"`.

    Both read each layer's `supports_jit`, so only the call stack distinguishes them.
    """
    frames = traceback.walk_stack(inspect.currentframe())
    return any(frame.f_code is _JIT_COMPILE_SETTER for frame, _ in frames)


@contextmanager
def suspend_jit_compile(model: keras.Model) -> Iterator[None]:
    """Sets `model.jit_compile` to false temporarily. The public setter would validate the restored value."""
    with _suspension_lock:
        previous, model._jit_compile = model._jit_compile, False
        try:
            yield
        finally:
            model._jit_compile = previous
