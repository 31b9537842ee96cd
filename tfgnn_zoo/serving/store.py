"""A graph inside an export. Its nodes' states, many times its size, are worked out when a server loads it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import tensorflow as tf

from tfgnn_zoo import ops, tensors
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.serving import checks
from tfgnn_zoo.serving.sparse_rows import row_of_each_entry
from tfgnn_zoo.serving.stages import Stages

Derive = Callable[[ops.Features, ops.Block, tf.Tensor | None], dict[str, Any]]


class Store(tf.saved_model.experimental.TrackableResource):
    """The table from id to row, whose initializer also fills the states. A loader runs it after restoring.

    Args:
        stages: The model.
        graph: Its ids, edges, encoded features and sides are saved, and the labels that are model inputs.
        derive: From features, a block and any known labels to structures of tensors, which `read` gives back.
    """

    def __init__(self, stages: Stages, graph: Graph, derive: Derive) -> None:
        super().__init__(device="/CPU:0")
        features, block, *known = stages.inputs_of(graph)
        self._resource_handle = self._create_resource()  # Or the first trace to use it would make its own.
        self.num_nodes = graph.num_nodes
        self.ids = _saved(pd.Index(graph.ids).astype(str).to_numpy(object))
        self.sides = None if graph.node_types is None else _saved(graph.node_types.astype(np.int64))
        is_sparse = isinstance(features, tf.SparseTensor)
        saved_features = _SavedMatrix(tensors.to_host(features)) if is_sparse else _saved(features)
        saved_adjacency = _SavedMatrix(graph.adjacency)
        saved_table_rows = _saved(block.rows) if stages.lookup else None
        saved_known_labels = _saved(known[0]) if known else None

        def from_saved() -> dict[str, Any]:
            with tf.device("/CPU:0"):
                block = ops.whole_graph_block(saved_adjacency.read_value())
                if saved_table_rows is not None:
                    block = block._replace(rows=saved_table_rows.read_value())
                known = None if saved_known_labels is None else saved_known_labels.read_value()
                return derive(saved_features.read_value(), block, known)

        derived = tf.function(from_saved, autograph=False).get_concrete_function()
        try:  # Now, so that a graph that the model refuses fails here and not in the server.
            states = derived()
        except tf.errors.InvalidArgumentError as error:
            raise ValueError(f"The model cannot run on this graph: {error.message}") from error
        if any(values.shape[:1] != [self.num_nodes] for values in states["answers"].values()):
            raise ValueError("A stored graph needs a model whose every output has a row per node.")
        floats = [values for values in tf.nest.flatten(states) if values.dtype.is_floating]
        if not all(tf.reduce_all(tf.math.is_finite(values)) for values in floats):
            raise ValueError(f"The model cannot run on this graph. {checks.NON_FINITE_RESULT}")
        self._derived, self._slots = derived, tf.nest.map_structure(_empty, states)
        self.variables = [self.ids, *derived.variables, *tf.nest.flatten(self._slots)]

    def read(self, name: str) -> Any:
        # Whole, which copies nothing. A gather on the variable itself would make each later read a copy.
        return tf.nest.map_structure(lambda slot: slot.read_value(), self._slots[name])

    def find_rows(self, ids: tf.Tensor) -> tf.Tensor:
        """Returns the row of each id in a list, or -1 for an unknown id."""
        rows = tf.raw_ops.LookupTableFindV2(
            table_handle=self.resource_handle, keys=ids, default_value=tf.constant(-1, tf.int64)
        )
        rows.set_shape([None])
        return rows

    def _create_resource(self) -> tf.Tensor:
        return tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64, shared_name="stored_ids")

    def _initialize(self) -> None:
        with tf.device("/CPU:0"):
            rows = tf.range(self.num_nodes, dtype=tf.int64)
            tf.raw_ops.LookupTableImportV2(table_handle=self.resource_handle, keys=self.ids, values=rows)
            tf.nest.map_structure(lambda slot, values: slot.assign(values), self._slots, self._derived())

    def _destroy_resource(self) -> None:
        tf.raw_ops.DestroyResourceOp(resource=self.resource_handle, ignore_lookup_error=True)


class _SavedMatrix:
    """A CSR matrix in variables, as small as it can be saved without loss."""

    def __init__(self, matrix: sp.csr_array) -> None:
        self._width = matrix.shape[1]
        self.counts = _saved(np.diff(matrix.indptr).astype(np.int32))
        self.columns = _saved(matrix.indices.astype(np.uint16 if self._width <= 2**16 else np.int32))
        self.values = _saved(matrix.data) if (matrix.data != 1).any() else None

    def read_value(self) -> tf.SparseTensor:
        num_rows = self.counts.shape[0]
        splits = tf.pad(tf.cumsum(tf.cast(self.counts, tf.int64)), [[1, 0]])
        rows = row_of_each_entry(splits)
        indices = tf.stack([rows, tf.cast(self.columns, tf.int64)], 1)
        values = tf.ones_like(rows, tf.float32) if self.values is None else self.values.read_value()
        return tf.SparseTensor(indices, values, [num_rows, self._width])


def _saved(values: Any) -> tf.Variable:
    with tf.device("/CPU:0"):
        return tf.Variable(
            values, trainable=False, dtype=tf.string if values.dtype is np.dtype(object) else None
        )


def _empty(like: tf.Tensor) -> tf.Variable:
    """Returns a variable that is saved without rows."""
    with tf.device("/CPU:0"):
        return tf.Variable(tf.zeros([0, *like.shape[1:]], like.dtype), False, shape=[None, *like.shape[1:]])
