"""What Keras's own `fit`, `evaluate` and `predict` would get wrong about a graph, found on the call stack."""

import inspect
import traceback
from typing import Any

import keras
import scipy.sparse as sp
import tensorflow as tf

USE_DATASET = (
    "Keras's fit, evaluate and predict cut arrays into batches of rows, and fit shuffles them, which breaks "
    "a graph apart. Pass graph.as_dataset() instead."
)


def guard_running_loops() -> None:
    """Checks each Keras loop that is tracing a graph layer, and makes its metrics count the right nodes."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        in_keras = frame.f_globals.get("__name__", "").startswith("keras.")
        if in_keras and frame.f_code.co_name in ("fit", "evaluate", "predict"):
            _refuse_batched_arrays(frame.f_locals)
            weigh_metrics(frame.f_locals.get("self"))


def weigh_metrics(model: Any) -> None:
    """Makes a model's `metrics=` honour sample weights, unless it also has `weighted_metrics=`.

    Sample weights select a graph's labelled nodes. Without them a metric scores the blank labels too.
    """
    metrics = getattr(model, "_compile_metrics", None)
    if metrics is not None and not metrics.built and not metrics._user_weighted_metrics:
        metrics._user_metrics, metrics._user_weighted_metrics = None, metrics._user_metrics


def _refuse_batched_arrays(arguments: dict[str, Any]) -> None:
    # Nothing in the tensors can tell: an adjacency with shuffled rows is a valid one, of another graph.
    for array in keras.tree.flatten(arguments.get("x")):
        if (sp.issparse(array) or isinstance(array, tf.SparseTensor)) and len(set(array.shape)) == 1:
            cut = (arguments.get("batch_size") or 32) < array.shape[0]
            # Even a fit that does not shuffle: a later one that does would reuse its trace, unchecked.
            if cut or "shuffle" in arguments:
                raise ValueError(USE_DATASET)
