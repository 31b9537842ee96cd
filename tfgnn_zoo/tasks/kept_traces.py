"""A task's traced functions, held where Keras will neither track nor save them."""

import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import tensorflow as tf

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.tasks.loop import Steps
from tfgnn_zoo.tasks.tracing import Traced


class KeptTraces:
    def __init__(self) -> None:
        self.steps: Steps | None = None
        # Serializes `evaluate`, whose calls all accumulate into the model's metric variables.
        self.evaluation_lock = threading.RLock()
        self._inference: dict[str, Traced] = {}
        # For the last graph seen, and while it lives: functions that hold what depends on no weight.
        self._prepared: WeakKeyDictionary[Graph, dict[str, Callable[[Any], Any]]] = WeakKeyDictionary()

    def traced(self, name: str, function: Callable[[Any, Any], Any]) -> Traced:
        # Inference is not compiled with XLA: each new graph size would compile again.
        return self._inference.setdefault(name, Traced(function, jit_compile=False))

    def infer(
        self, name: str, function: Callable[[Any], tf.Tensor], data: Any, inputs_of: Callable[[Any], Any]
    ) -> np.ndarray:
        """Returns `function(inputs_of(data))`, preparing a graph only once if it is given repeatedly."""
        run = self.traced(name, lambda inputs, _: function(inputs))
        if not isinstance(data, Graph):
            return run(inputs_of(data)).numpy()
        bound = self._prepared.get(data)
        if bound is None:
            self._prepared = WeakKeyDictionary({data: {}})  # One assignment, so atomic for other threads.
            return run(inputs_of(data)).numpy()
        if name not in bound:
            bound.setdefault(name, run.bind(inputs_of(data)))
        return bound[name](()).numpy()

    def forget_graph(self) -> None:
        self._prepared = WeakKeyDictionary()
