"""A sparse matrix in a form that gives some of its rows in time proportional to their entries."""

from typing import NamedTuple, Self

import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.ops.checks import in_row_order
from tfgnn_zoo.ops.edges import count_by, kept


class SparseRows(NamedTuple):
    """Compressed rows: row i has the entries from `splits[i]` up to `splits[i + 1]`."""

    splits: tf.Tensor
    columns: tf.Tensor
    values: tf.Tensor

    @classmethod
    def of(cls, matrix: tf.SparseTensor) -> Self:
        matrix = in_row_order(matrix)
        rows, columns, values = kept(
            matrix.values != 0, *tf.unstack(matrix.indices, 2, axis=1), matrix.values
        )
        return cls(tf.pad(tf.cumsum(count_by(rows, matrix.dense_shape[0])), [[1, 0]]), columns, values)

    def count_entries(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.splits, rows + 1) - tf.gather(self.splits, rows)

    def take(self, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns, for each entry of each of `rows`, the place in `rows`, the column and the value."""
        starts, ends = tf.gather(self.splits, rows), tf.gather(self.splits, rows + 1)
        splits, entries = tf.raw_ops.RaggedRange(starts=starts, limits=ends, deltas=tf.constant(1, tf.int64))
        return row_of_each_entry(splits), tf.gather(self.columns, entries), tf.gather(self.values, entries)

    def below(self, first: ops.Features, rows: tf.Tensor) -> tf.SparseTensor:
        """Returns `first` with the given rows under it."""
        width = first.shape[-1]
        first = first if isinstance(first, tf.SparseTensor) else tf.sparse.from_dense(first)
        places, columns, values = self.take(rows)
        count = first.dense_shape[0]
        return tf.SparseTensor(
            tf.concat([first.indices, tf.stack([count + places, columns], 1)], 0),
            tf.concat([first.values, tf.cast(values, first.dtype)], 0),
            tf.stack([count + tf.size(rows, tf.int64), width]),
        )


def row_of_each_entry(splits: tf.Tensor) -> tf.Tensor:
    # TensorFlow's own function for this takes memory for every row times the longest.
    return tf.searchsorted(splits[1:], tf.range(splits[-1]), side="right", out_type=tf.int64)
