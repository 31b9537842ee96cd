"""Functions of graph tensors, traced once for graphs of every size."""

import threading
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.tasks.hoisting import hoist

# Held while Keras layers run in Python, because a call stores its activity losses on the layer. It is
# process-wide, because models may share layers. Calls of a traced function do not take it.
TRACING_LOCK = threading.RLock()


class Traced:
    """Traces `function(fixed, batch)` for each structure of its arguments, whatever their row counts.

    It is thread-safe, as are the functions that `bind` returns.
    """

    def __init__(self, function: Callable[[Any, Any], Any], jit_compile: bool, eager: bool = False) -> None:
        self._function, self._jit_compile, self._eager = function, jit_compile, eager
        self._traces: dict[str, Any] = {}
        self._halves: dict[Any, Any] = {}

    def __call__(self, fixed: Any, batch: Any = ()) -> Any:
        if self._eager:
            with TRACING_LOCK:
                return self._function(fixed, batch)
        return self._trace(fixed, batch)(*_flatten((fixed, batch)))

    def bind(self, fixed: Any) -> Callable[[Any], Any]:
        """Returns a function of the batch alone, which does the work that depends only on `fixed` once.

        After that it keeps only what the rest of the work reads.
        """
        if self._eager or self._jit_compile:
            return lambda batch: self(fixed, batch)
        bound: list[Any] = []
        bind_lock = threading.Lock()

        def prepare_fixed(batch: Any) -> None:
            nonlocal fixed
            trace, inputs = self._trace(fixed, batch), _flatten(fixed)
            if trace not in self._halves:
                with TRACING_LOCK:
                    self._halves[trace] = self._halves.get(trace) or hoist(trace, len(inputs))
            once, each = self._halves[trace]
            bound[:] = each, once(*inputs), trace.structured_outputs
            fixed = None

        def call(batch: Any) -> Any:
            if not bound:
                with bind_lock:
                    if not bound:
                        prepare_fixed(batch)
            each, hoisted, structure = bound
            return _packed(structure, each(*hoisted, *_flatten(batch)))

        return call

    def _trace(self, fixed: Any, batch: Any) -> Any:
        specs = specs_of((fixed, batch))
        key = repr(specs)
        if key not in self._traces:

            def flat(*tensors: tf.Tensor) -> Any:
                return self._function(*tf.nest.pack_sequence_as(specs, tensors, expand_composites=True))

            with TRACING_LOCK:
                if key not in self._traces:
                    function = tf.function(flat, jit_compile=self._jit_compile, autograph=False)
                    self._traces[key] = function.get_concrete_function(*_flatten(specs))
        return self._traces[key]


def _flatten(structure: Any) -> list[Any]:
    return tf.nest.flatten(structure, expand_composites=True)


def _packed(structure: Any, tensors: list[tf.Tensor]) -> Any:
    # The usual results skip tf.nest, which takes as long as a small graph's layer.
    if isinstance(structure, tf.Tensor):
        return tensors[0]
    if type(structure) is tuple and all(isinstance(item, tf.Tensor) for item in structure):
        return tuple(tensors)
    return tf.nest.pack_sequence_as(structure, tensors, expand_composites=True)


def specs_of(value: Any) -> Any:
    """Returns the specs of some nested tensors and blocks, with any number of rows."""
    if isinstance(value, ops.Block):
        return ops.Block(tf.SparseTensorSpec([None, None], value.weights.dtype), *map(specs_of, value[1:]))
    if isinstance(value, dict):
        return {name: specs_of(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        items = map(specs_of, value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    spec = tf.SparseTensorSpec if isinstance(value, tf.SparseTensor) else tf.TensorSpec
    return spec([None, *value.shape[1:]] if value.shape.rank else [], value.dtype)
