"""Tensors and sparse matrices grown to a fixed size, which XLA needs."""

import tensorflow as tf


def padded_rows(values: tf.Tensor, size: int | tf.Tensor, filler: int = 0) -> tf.Tensor:
    padding = [[0, size - tf.shape(values)[0]]] + [[0, 0]] * (values.shape.rank - 1)
    return tf.pad(values, padding, constant_values=filler)


def padded_entries(
    matrix: tf.SparseTensor, size: int | tf.Tensor, height: int | tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns the int32 rows and columns, and the values, of `size` entries. The added ones are zero."""
    rows, columns = tf.unstack(tf.cast(matrix.indices, tf.int32), 2, axis=1)
    # Spread over the padded matrix's rows, since an accelerator adds into one row one entry at a time.
    rows = tf.concat([rows, tf.range(size - tf.size(rows)) % height], 0)
    return rows, padded_rows(columns, size), padded_rows(matrix.values, size)
