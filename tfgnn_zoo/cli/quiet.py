"""Starts TensorFlow quickly, and without its log noise."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext


def start_tensorflow() -> None:
    """Imports TensorFlow silently, unless `TF_CPP_MIN_LOG_LEVEL` is set."""
    with nullcontext() if "tensorflow" in sys.modules else _without_collecting():
        if "TF_CPP_MIN_LOG_LEVEL" in os.environ:
            import tensorflow  # noqa: F401
        else:
            _import_silently()


@contextmanager
def _without_collecting() -> Iterator[None]:
    """An import's objects all last, so the collector need not go through them now, later or at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _import_silently() -> None:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    # Its first messages come from C++ before it reads that setting.
    sys.stderr.flush()
    saved, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(sink, 2)
    try:
        import tensorflow as tf

        tf.config.list_logical_devices()
        tf.get_logger().setLevel("ERROR")
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(sink)
