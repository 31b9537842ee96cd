"""Products and sorting on TensorFlow's CPU kernels for CSR matrices, with their gradients."""

from collections.abc import Callable

import tensorflow as tf

from tfgnn_zoo.ops.chunks import edge_dots

# The product kernel is six times as slow on a width that does not fill its vector registers.
LANES = 8


def multiply(matrix: tf.SparseTensor, weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """Multiplies each head's slice of `values` by `matrix` holding that head's `(edges, heads)` weights."""
    fixed_weights, fixed_values = tf.stop_gradient(weights), tf.stop_gradient(values)
    product = _product(matrix, fixed_weights, fixed_values)

    # Two steps, so that the costly gradient of the weights is skipped unless they are learned.
    @tf.custom_gradient
    def through_weights(_: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        return product, lambda gradient: edge_dots(matrix.indices, gradient, values, weights.shape[1])

    @tf.custom_gradient
    def through_values(product: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        def backward(gradient: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            gradient = tf.ensure_shape(tf.convert_to_tensor(gradient), product.shape)
            return gradient, _transposed_product(matrix, weights, gradient)

        return product, backward

    return through_values(through_weights(weights), values)


def gather(values: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """`tf.gather` on a matrix, with a gradient that is a sparse product and several times as fast."""

    def backward(gradient: tf.Tensor) -> tf.Tensor:
        picks = _transposed(_one_a_row(tf.cast(rows, tf.int64), tf.shape(values, tf.int64)[0]))
        gradient = tf.ensure_shape(tf.convert_to_tensor(gradient), gathered.shape)
        return _product(picks, tf.ones_like(picks.values, values.dtype)[:, None], gradient)

    gathered = tf.gather(tf.stop_gradient(values), rows)
    return tf.custom_gradient(lambda _: (gathered, backward))(values)


def row_dots(indices: tf.Tensor, vectors: tf.Tensor) -> tf.Tensor:
    """Returns `(pairs, 1)` dot products between rows of `vectors`. `indices` ascend by their first row."""
    fixed = tf.stop_gradient(vectors)
    result = edge_dots(indices, fixed, fixed, 1)

    def backward(gradient: tf.Tensor) -> tf.Tensor:
        matrix = tf.SparseTensor(indices, gradient[:, 0], tf.repeat(tf.shape(vectors, tf.int64)[:1], 2))
        return _product(matrix, gradient, vectors) + _transposed_product(matrix, gradient, vectors)

    return tf.custom_gradient(lambda _: (result, backward))(vectors)


def sort(row: tf.Tensor, column: tf.Tensor, shape: tf.Tensor) -> tf.SparseTensor:
    """Returns a matrix of these int64 entries in row order, whose values say where each came from.

    A transposition is a counting sort, so this takes time in proportion to the entries, rows and columns.
    """
    by_column = _transposed(_one_a_row(column, shape[1]))
    entries = tf.stack([by_column.indices[:, 0], take(row, by_column.values)], 1)
    by_row = _transposed(tf.SparseTensor(entries, by_column.values, tf.reverse(shape, [0])))
    return by_row.with_values(take(by_column.values, by_row.values))


def take(values: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """`tf.gather` for a list of numbers, at which this op is nearly twice as fast."""
    return tf.gather_nd(values, places[:, None])


def from_sparse(indices: tf.Tensor, values: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.SparseTensorToCSRSparseMatrix(indices=indices, values=values, dense_shape=shape)


def _one_a_row(columns: tf.Tensor, width: tf.Tensor) -> tf.SparseTensor:
    count = tf.size(columns, tf.int64)
    return tf.SparseTensor(tf.stack([tf.range(count), columns], 1), columns, tf.stack([count, width]))


def _product(matrix: tf.SparseTensor, weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    heads = weights.shape[1]
    width = values.shape[1] // heads
    padding = -width % LANES
    if heads == 1:
        pairs = [(tf.reshape(weights, [-1]), values)]
    else:
        pairs = list(zip(tf.unstack(weights, axis=1), tf.split(values, heads, axis=1), strict=True))
    products = []
    for head_weights, head_values in pairs:
        product = tf.raw_ops.SparseMatrixMatMul(
            a=from_sparse(matrix.indices, head_weights, matrix.dense_shape),
            b=tf.pad(head_values, [[0, 0], [0, padding]]) if padding else head_values,
        )
        products.append(tf.slice(product, [0, 0], [-1, width]) if padding else product)
    return tf.ensure_shape(tf.concat(products, 1), [None, heads * width])


def _transposed_product(matrix: tf.SparseTensor, weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    flipped = _transposed(matrix)
    return _product(flipped, take(weights, flipped.values), values)


def _transposed(matrix: tf.SparseTensor) -> tf.SparseTensor:
    """Returns the transpose, with where each entry came from as its value: this depends on no weight."""
    positions = tf.cast(tf.range(tf.shape(matrix.indices)[0]), tf.float64)
    flipped = tf.raw_ops.SparseMatrixTranspose(
        input=from_sparse(matrix.indices, positions, matrix.dense_shape), type=tf.float64
    )
    indices, order, _ = tf.raw_ops.CSRSparseMatrixToSparseTensor(sparse_matrix=flipped, type=tf.float64)
    return tf.SparseTensor(
        tf.ensure_shape(indices, [None, 2]), tf.cast(order, tf.int32), tf.reverse(matrix.dense_shape, [0])
    )
