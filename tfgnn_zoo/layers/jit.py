"""Keeps Keras's default, `jit_compile="auto"`, from enabling XLA on a GPU for a model with graph layers.

XLA compiles again for each new node or edge count, has no kernels for some structural features, and drops the
assertions that validate a raw adjacency. An explicit `jit_compile=True` is still honoured.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import keras

from tfgnn_zoo._compat.jit import is_validating_jit_compile

_auto_jit_allowed = ContextVar("auto_jit_allowed", default=False)


class ExplicitJitLayer(keras.Layer):
    """A layer whose `supports_jit` is true only for an explicit request, or inside `allow_auto_jit`."""

    @property
    def supports_jit(self) -> bool:
        return self._can_compile and (_auto_jit_allowed.get() or is_validating_jit_compile())

    @supports_jit.setter
    def supports_jit(self, value: bool) -> None:
        self._can_compile = value


@contextmanager
def allow_auto_jit() -> Iterator[None]:
    """Lets "auto" resolve to XLA, for a model that validates its inputs and gives them static shapes."""
    token = _auto_jit_allowed.set(True)
    try:
        yield
    finally:
        _auto_jit_allowed.reset(token)
