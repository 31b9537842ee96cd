"""A signature before it is traced."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from tfgnn_zoo.serving.checks import with_declared_ranks

Tensors = dict[str, tf.Tensor]
Specs = dict[str, tf.TensorSpec]


def lists(dtype: tf.DType, *names: str) -> Specs:
    return {name: tf.TensorSpec([None], dtype) for name in names}


@dataclass(frozen=True)
class Signature:
    """What a request holds, the function that answers it, and valid requests, which may hold more."""

    specs: Specs
    answer: Callable[[Tensors], Tensors]
    examples: list[dict[str, Any]]

    def traced(self) -> tf.types.experimental.ConcreteFunction:
        def serve(*values: tf.Tensor) -> Tensors:
            # On a GPU, the CSR kernels want another order of entries, and a bad index gives zeros.
            with tf.device("/CPU:0"):
                return self.answer(with_declared_ranks(dict(zip(self.specs, values, strict=True))))

        named = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in self.specs.items()]
        return tf.function(serve, autograph=False).get_concrete_function(*named)

    def requests(self) -> list[dict[str, np.ndarray]]:
        return [
            {name: np.array(example[name], spec.dtype.as_numpy_dtype) for name, spec in self.specs.items()}
            for example in self.examples
        ]
