"""Converts metric results to the outputs of a traced step, and those to Keras-style logs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf


class LogLayout:
    """Packs all scalar results into one tensor, which takes one transfer, followed by each other result.

    Args:
        example: The eager result of `compute_metrics`. As in Keras, nested dicts are flattened.
    """

    def __init__(self, example: Mapping[str, Any]) -> None:
        results = _flatten_results(example)
        self.names = list(results)
        self._scalar_names = [name for name, value in results.items() if np.ndim(value) == 0]
        self._array_names = [name for name in results if name not in self._scalar_names]

    def pack(self, results: Mapping[str, Any]) -> tuple[tf.Tensor, ...]:
        results = _flatten_results(results)
        scalars = tf.stack([tf.cast(results[name], tf.float32) for name in self._scalar_names])
        return scalars, *(tf.convert_to_tensor(results[name]) for name in self._array_names)

    def unpack(self, tensors: Sequence[tf.Tensor]) -> dict[str, Any]:
        """Returns a float for each scalar result, and an array with its shape and dtype for each other."""
        logs = dict(zip(self._scalar_names, tensors[0].numpy().tolist(), strict=True))
        if not self._array_names:
            return logs
        logs |= {name: tensor.numpy() for name, tensor in zip(self._array_names, tensors[1:], strict=True)}
        return {name: logs[name] for name in self.names}


def format_logs(logs: Mapping[str, Any]) -> str:
    """Returns `logs` on one line, with four decimals. An array of over 8 values is abbreviated."""
    return "  ".join(f"{name} {_format_value(value)}" for name, value in logs.items())


def _format_value(value: Any) -> str:
    if np.ndim(value) == 0:
        return f"{value:.4f}"
    text = np.array2string(np.asarray(value), formatter={"float_kind": "{:.4f}".format}, threshold=8)
    return " ".join(text.split())


def _flatten_results(results: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in results.items():
        flat |= _flatten_results(value) if isinstance(value, Mapping) else {name: value}
    return flat
