"""The bridge between a graph on the host and tensors."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.graph.precision import downcast_if_exact
from tfgnn_zoo.sampling.blocks import HostBlock, whole_graph
from tfgnn_zoo.tables.feature_arrays import infer_feature_kind, to_float_array

# Below this share of non-zero features, the sparse product is faster than the dense one.
_SPARSE_DENSITY = 0.1
_ALIGNMENT = 64
_SMALL = 2**14


def to_tensor(matrix: Any) -> ops.Features:
    """Returns an array as a tensor, and a CSR matrix as a `tf.SparseTensor` in row order."""
    if not sp.issparse(matrix):
        if not isinstance(matrix, np.ndarray) or matrix.size < _SMALL or matrix.dtype.kind not in "if":
            return tf.constant(matrix)
        return _filled(matrix.shape, matrix.dtype, lambda space: np.copyto(space, matrix))

    def write_indices(space: np.ndarray) -> None:
        space[:, 0] = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
        space[:, 1] = matrix.indices

    indices = _filled((matrix.nnz, 2), np.int64, write_indices)
    return tf.SparseTensor(indices, to_tensor(matrix.data), tf.constant(matrix.shape, tf.int64))


def to_faster_tensor(features: Any) -> ops.Features:
    """Returns features as a sparse or a dense tensor, whichever is multiplied faster."""
    size, is_sparse = math.prod(features.shape), sp.issparse(features)
    if (features.nnz if is_sparse else np.count_nonzero(features)) < _SPARSE_DENSITY * size:
        return to_tensor(sp.csr_array(features))
    if not is_sparse:
        return to_tensor(features)
    return _filled(features.shape, features.dtype, lambda space: features.toarray(out=space))


def gathered(matrix: Any, rows: np.ndarray) -> ops.Features:
    """Returns some rows of a dense, sparse or memory-mapped matrix as a tensor, or ones if there is none."""
    if matrix is None:
        return tf.ones((len(rows), 1))
    if sp.issparse(matrix):
        return to_tensor(matrix[rows])
    # The default mode goes through a buffer.
    shape = len(rows), matrix.shape[1]
    return _filled(shape, matrix.dtype, lambda space: np.take(matrix, rows, axis=0, out=space, mode="clip"))


def _filled(shape: tuple[int, ...], dtype: Any, write: Callable[[np.ndarray], object]) -> tf.Tensor:
    """Returns a tensor whose numbers `write` puts in place. `tf.constant` would copy them twice more."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + _ALIGNMENT, np.uint8)
    start = -room.ctypes.data % _ALIGNMENT
    space = room[start : start + size].view(dtype).reshape(shape)
    write(space)
    return tf.raw_ops.Identity(input=space)  # A raw op takes over an aligned array.


def to_host(tensor: ops.Features) -> Any:
    """The reverse of `to_tensor`."""
    if not isinstance(tensor, tf.SparseTensor):
        return tensor.numpy()
    matrix = sp.csr_array((tensor.values.numpy(), tensor.indices.numpy().T), shape=tuple(tensor.shape))
    matrix.eliminate_zeros()
    return matrix


def to_block(block: HostBlock | sp.csr_array) -> ops.Block:
    """Returns a block, or a whole graph's adjacency, in the form that layers take without checking."""
    return ops.Block(*map(to_tensor, block if isinstance(block, HostBlock) else whole_graph(block)))


def features_of(graph: Graph) -> Any:
    """Returns a matrix, a dict of raw columns, or a column of ones if the graph has no features."""
    if graph.features is None:
        return tf.ones((graph.num_nodes, 1))
    if not isinstance(graph.features, pd.DataFrame):
        return to_tensor(graph.features)
    return {name: tf.constant(_read_raw_column(column)) for name, column in graph.features.items()}


def _read_raw_column(column: pd.Series) -> np.ndarray:
    kind = infer_feature_kind(column)
    if kind in ("datetime", "vector") or column.dtype.kind in "biufm":
        return downcast_if_exact(to_float_array(column, kind))
    return column.astype("string").fillna("").to_numpy(object)


def as_dataset(graph: Graph, split: str | None) -> tf.data.Dataset:
    """Implements `Graph.as_dataset`. Its `made_from` lets a task read the graph in the task's own terms."""
    inputs = features_of(graph), to_tensor(graph.adjacency)
    rows = None if graph.labels is None and split is None else supervised_rows(graph, split)
    dataset = one_batch(graph, rows, inputs, lambda rows: np.asarray(graph.labels)[rows])
    dataset.made_from = graph, split
    return dataset


def one_batch(
    graph: Graph, rows: np.ndarray | None, inputs: Any, labels_of: Callable[[np.ndarray], np.ndarray]
) -> tf.data.Dataset:
    """Returns `inputs` with the labels of `rows`, if any, and sample weights that select them."""
    if rows is None:
        return tf.data.Dataset.from_tensors((inputs,))
    known = labels_of(rows)
    labels = np.zeros((graph.num_nodes, *known.shape[1:]), known.dtype)
    weights = np.zeros(graph.num_nodes, np.float32)
    labels[rows] = known
    # Keras divides the loss by all rows, whatever their weights.
    weights[rows] = graph.num_nodes / max(len(rows), 1)
    return tf.data.Dataset.from_tensors((inputs, labels, weights))


def supervised_rows(graph: Graph, split: str | None, partial: bool = False) -> np.ndarray:
    """Returns the rows whose labels `as_dataset` gives.

    Rows with an unknown cell are included only with `partial`, since Keras's losses cannot mask a cell.
    """
    # A graph that is split but has no training rows gives no labels, rather than its test labels.
    part = split or ("train" if graph.split else None)
    return graph.labelled_rows(part, partial) if split or part in (*graph.split, None) else np.zeros(0, int)
