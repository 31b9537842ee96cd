"""Matching a graph's nodes, by id, to those that a layer was first fitted on."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import tensorflow as tf
from numpy.typing import ArrayLike

from tfgnn_zoo import arguments, ops

_UNSEEN = (
    "A model with Lookup or OneHotId learns a vector for each node that it is first fitted on, and cannot "
    "embed unseen nodes. Train a new model with them, or use one that reads only features and edges."
)


class NodeIds:
    """Mixed into a layer with a table of nodes. A task puts each node's row of the table in `Block.rows`."""

    ids: pd.Index | None = None

    def restore_ids(self, ids: ArrayLike | int | None) -> None:
        """Takes the ids, their number if they are the rows, or `None` to wait for `adapt`."""
        if ids is not None:
            self.adapt(np.arange(arguments.positive("ids", ids)) if np.ndim(ids) == 0 else ids)

    def ids_config(self) -> list[str] | int | None:
        """Returns what `restore_ids` takes."""
        return None if self.ids is None else len(self.ids) if self.ids_are_rows else self.ids.tolist()

    def adapt(self, ids: ArrayLike) -> None:
        """Gives each distinct id a row of the table, unless that is done. Ids are compared as text."""
        if self.ids is None:
            self.ids = pd.Index(ids, tupleize_cols=False).astype(str).unique()
            self.ids_are_rows = self.ids.equals(pd.RangeIndex(len(self.ids)).astype(str))

    def rows_of(self, ids: ArrayLike) -> np.ndarray:
        """Returns each id's row of the table."""
        wanted = pd.Index(ids, tupleize_cols=False).astype(str)
        rows = self.known_ids().get_indexer(wanted)
        if (rows < 0).any():
            unseen = wanted[rows < 0]
            raise ValueError(f"{len(unseen)} of the nodes are unseen, such as {unseen[0]!r}. {_UNSEEN}")
        return rows.astype(np.int32)

    def rows_of_graph(self, ids: ArrayLike) -> np.ndarray:
        """`rows_of`, for all of a graph's nodes, whose ids may be no more than their numbers."""
        rows = self.rows_of(ids)
        if self.ids_are_rows and len(rows) < len(self.known_ids()) and (rows == range(len(rows))).all():
            raise ValueError(f"{self._other_graph()} {len(rows)}. {_UNSEEN}")
        return rows

    def rows_in_request(self, ids: tf.Tensor | None, num_nodes: tf.Tensor) -> tf.Tensor:
        """`rows_of_graph`, inside an export. A request holds no ids if they are the rows."""
        if self.ids_are_rows:
            same = ops.require(num_nodes == len(self.known_ids()), self._other_graph(), num_nodes, _UNSEEN)
            with tf.control_dependencies([same]):
                return tf.range(num_nodes)
        rows = self.lookup_table.lookup(ids)
        checks = [
            ops.require(tf.size(ids) == num_nodes, "ids must hold one id per node, not", tf.size(ids)),
            ops.require(rows >= 0, _UNSEEN, "They are", tf.boolean_mask(ids, rows < 0)),
        ]
        with tf.control_dependencies(checks):
            return tf.cast(rows, tf.int32)

    @cached_property
    def lookup_table(self) -> tf.lookup.StaticHashTable:
        """From id to row. An export keeps it beside the weights."""
        ids = self.known_ids().to_numpy(object)
        with tf.init_scope():
            pairs = tf.constant(ids, tf.string), tf.range(len(ids), dtype=tf.int64)
            return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(*pairs), -1)

    def known_ids(self) -> pd.Index:
        if self.ids is None:
            raise ValueError(
                f"The {type(self).__name__} knows no nodes yet. Pass ids=graph.ids, or fit a task."
            )
        return self.ids

    def if_whole(self, features: ops.Features, adjacency: ops.Adjacency) -> ops.Features:
        """Returns the features, unless the adjacency is raw, and so without ids, and has other nodes."""
        first = adjacency[0] if isinstance(adjacency, Sequence) else adjacency
        if isinstance(adjacency, ops.Block) or isinstance(first, ops.Block):
            return features
        count = ops.num_rows(features)
        same = ops.require(count == len(self.known_ids()), self._other_graph(), count, _UNSEEN)
        with tf.control_dependencies([same]):
            return tf.identity(features)

    def one_hot(self, rows: tf.Tensor) -> tf.SparseTensor:
        """Returns a one in each of `rows`' column, and none for -1, which marks a node added to the graph."""
        size = len(self.known_ids())
        with tf.control_dependencies([ops.require(rows < size, _UNSEEN)]):
            columns = tf.cast(tf.clip_by_value(rows, 0, size - 1), tf.int64)
        count = tf.size(rows, tf.int64)
        return tf.SparseTensor(
            tf.stack([tf.range(count), columns], 1), tf.cast(rows >= 0, tf.float32), [count, size]
        )

    def _other_graph(self) -> str:
        return f"Nodes without ids must be the training graph's {len(self.known_ids())}, but this graph has"
