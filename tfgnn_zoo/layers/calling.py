"""The forms in which features and an adjacency may be handed to a layer or an encoder."""

from typing import Any

import keras
import numpy as np
import scipy.sparse as sp
import tensorflow as tf

from tfgnn_zoo.layers.jit import ExplicitJitLayer


class TakesGraphs(ExplicitJitLayer):
    """Lets a layer take SciPy matrices, as Keras lets it take NumPy arrays."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        positional = keras.tree.flatten(args)
        if any(map(sp.issparse, [*positional, *kwargs.values()])):
            args, kwargs = keras.tree.map_structure(_from_scipy, (args, kwargs))
        _declare_sparse(kwargs.get("adjacency", positional[1] if len(positional) > 1 else None))
        return super().__call__(*args, **kwargs)


def _from_scipy(value: Any) -> Any:
    if not sp.issparse(value):
        return value
    entries = value.tocoo()
    return tf.SparseTensor(np.column_stack([entries.row, entries.col]), entries.data, entries.shape)


def _declare_sparse(adjacency: Any) -> None:
    """Keeps a Functional model from densifying its adjacency: `clone_model` drops `sparse=True`."""
    origin = getattr(adjacency, "_keras_history", None)
    if origin and isinstance(origin.operation, keras.layers.InputLayer):
        origin.operation.sparse = adjacency._sparse = True
