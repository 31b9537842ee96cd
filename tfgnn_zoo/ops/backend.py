"""Chooses between the CSR kernels, fastest on a CPU, and segment sums, which XLA can compile."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import tensorflow as tf

BACKENDS = ("csr", "segment")
_forced: ContextVar[str | None] = ContextVar("backend", default=None)


def current_backend() -> str:
    """Returns `"segment"` inside an XLA function or where there is an accelerator, and else `"csr"`."""
    if forced := _forced.get():
        return forced
    accelerated = any(device.device_type != "CPU" for device in tf.config.get_visible_devices())
    return "segment" if accelerated or tf.__internal__.get_enclosing_xla_context() is not None else "csr"


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Forces a back end on whatever runs or is traced inside, for instance to export for another machine."""
    if name not in BACKENDS:
        raise ValueError(f"The back end must be one of {', '.join(BACKENDS)}, not {name!r}.")
    token = _forced.set(name)
    try:
        yield
    finally:
        _forced.reset(token)


def on_csr() -> bool:
    return current_backend() == "csr"
