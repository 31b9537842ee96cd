"""Hashes that tell whether two runs have the same data and the same model."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import pandas as pd
import scipy.sparse as sp

from tfgnn_zoo.graph import Graph, GraphCollection
from tfgnn_zoo.graph.columns import get_vector_width
from tfgnn_zoo.splits import EdgeSplit
from tfgnn_zoo.tables.feature_arrays import to_float_array

_FIELDS = {
    Graph: ("adjacency", "directed", "features", "labels", "class_names", "ids", "node_types", "_split"),
    GraphCollection: ("graph", "graph_index", "labels", "class_names", "node_ids", "_split"),
    EdgeSplit: ("train_graph", "validation", "test"),
    sp.csr_array: ("shape", "data", "indices", "indptr"),
}
# Keras numbers its layers' names by how many the process has made, and callbacks change the learning rate.
_INCIDENTAL = {"name", "shared_object_id", "inbound_nodes", "input_layers", "output_layers", "learning_rate"}
# Each `fit` extends this record, so it differs between the attempts of one run. `of_data` covers the rows.
_INCIDENTAL |= {"training_record"}


def of_data(data: Any) -> str:
    """Hashes graph data, or a list of it. Memory-mapped features are read, but not copied."""
    digest = hashlib.sha256()
    for piece in _pieces(data):
        digest.update(piece)
    return digest.hexdigest()


def of_model(model: keras.Model) -> str:
    """Hashes the settings of a model, its optimizer and its loss, and the shapes of its variables."""
    settings = [_settings(part) for part in (model, model.optimizer, model.loss)]
    shapes = [[*variable.shape, variable.dtype] for variable in model.variables + model.optimizer.variables]
    return hashlib.sha256(json.dumps([settings, shapes], sort_keys=True, default=str).encode()).hexdigest()


def _pieces(value: Any) -> Iterator[Any]:
    fields = next((fields for kind, fields in _FIELDS.items() if isinstance(value, kind)), None)
    if fields:
        yield from _pieces([getattr(value, field) for field in fields])
    elif isinstance(value, dict | pd.DataFrame):
        yield from _pieces(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, pd.Series) and get_vector_width(value):  # pandas cannot hash lists.
        yield from _pieces(to_float_array(value, "vector"))
    elif isinstance(value, pd.Series):
        yield from _pieces([value.dtype.name, pd.util.hash_pandas_object(value, index=False).to_numpy()])
    elif isinstance(value, np.ndarray) and value.dtype.kind not in "biuf":
        yield from _pieces(pd.Series(value).astype(str))
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value)
    else:
        yield f"{value!r},".encode()


def _settings(part: Any) -> Any:
    try:
        return _essential(keras.saving.serialize_keras_object(part))
    except (NotImplementedError, TypeError):  # A user's own layer need not have a config.
        return type(part).__name__


def _essential(config: Any) -> Any:
    if isinstance(config, dict):
        return {str(key): _essential(value) for key, value in config.items() if key not in _INCIDENTAL}
    return list(map(_essential, config)) if isinstance(config, list | tuple) else config
