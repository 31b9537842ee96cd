"""Work with a vector per edge, done a few edges at a time so that edges x width numbers are never held."""

from collections.abc import Callable

import tensorflow as tf

# The elements that one chunk of edges may gather, so that it stays in cache.
_CHUNK = 2**20


def edge_dots(indices: tf.Tensor, at_rows: tf.Tensor, at_columns: tf.Tensor, heads: int) -> tf.Tensor:
    """Returns `(edges, heads)` dot products between the vectors at each edge's two ends."""
    width = at_columns.shape[1]
    size = _edges_per_chunk(width)
    row, column = tf.unstack(tf.cast(indices, tf.int32), 2, axis=1)

    def dots(number: tf.Tensor) -> tf.Tensor:
        chunk = slice(number * size, (number + 1) * size)
        products = tf.gather(at_rows, row[chunk]) * tf.gather(at_columns, column[chunk])
        return tf.reduce_sum(tf.reshape(products, [-1, heads, width // heads]), axis=2)

    return _joined(dots, tf.size(row) // size + 1, heads, at_columns.dtype)


def max_by_row(matrix: tf.SparseTensor, values: tf.Tensor) -> tf.Tensor:
    """Returns, for each row, the column-wise maximum of `values` at its entries, or zero if it has none."""
    width = values.shape[1]
    size = _edges_per_chunk(width)
    row, column = tf.unstack(tf.cast(matrix.indices, tf.int32), 2, axis=1)
    # Chunks are cut between rows. A hub's may be longer, but has no more entries than there are nodes.
    firsts = tf.concat([[0], row[size::size], tf.shape(matrix)[:1]], 0)
    starts = tf.searchsorted(row, firsts)

    def reduced(number: tf.Tensor) -> tf.Tensor:
        chunk, first = slice(starts[number], starts[number + 1]), firsts[number]
        results = tf.math.segment_max(tf.gather(values, column[chunk]), row[chunk] - first)
        return tf.pad(results, [[0, firsts[number + 1] - first - tf.shape(results)[0]], [0, 0]])

    return _joined(reduced, tf.size(firsts) - 1, width, values.dtype)


def _edges_per_chunk(width: int) -> int:
    return max(_CHUNK // width, 1)


def _joined(
    chunk: Callable[[tf.Tensor], tf.Tensor], count: tf.Tensor, width: int, dtype: tf.DType
) -> tf.Tensor:
    _, results = tf.while_loop(
        lambda number, _: number < count,
        lambda number, results: (number + 1, results.write(number, chunk(number))),
        (0, tf.TensorArray(dtype, count, infer_shape=False, element_shape=[None, width])),
        parallel_iterations=4,
    )
    return tf.ensure_shape(results.concat(), [None, width])
