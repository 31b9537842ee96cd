"""A block's edges as plain lists, for work that changes or counts them."""

import tensorflow as tf

from tfgnn_zoo.ops import csr
from tfgnn_zoo.ops.backend import on_csr
from tfgnn_zoo.ops.block import Block
from tfgnn_zoo.ops.checks import in_row_order, require


def from_edges(target: tf.Tensor, source: tf.Tensor, weights: tf.Tensor, nodes: tf.Tensor) -> tf.SparseTensor:
    """Returns a square adjacency in row order."""
    target, source, shape = (tf.cast(part, tf.int64) for part in (target, source, tf.stack([nodes, nodes])))
    if not on_csr():
        return in_row_order(tf.SparseTensor(tf.stack([target, source], 1), weights, shape))
    ordered = csr.sort(target, source, shape)
    return ordered.with_values(csr.take(weights, ordered.values))


def undirected_edges(block: Block) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns targets, sources and weights: every edge both ways, at its larger weight, and no self loops."""
    target, source = block.target, block.source
    real = (block.weights != 0) & (target != source)
    high, low, weights = kept(real, tf.maximum(target, source), tf.minimum(target, source), block.weights)
    nodes = block.adjacency.dense_shape[0]
    keys, pairs = tf.unique(tf.cast(high, tf.int64) * nodes + tf.cast(low, tf.int64))
    weights = tf.math.unsorted_segment_max(weights, pairs, tf.size(keys))
    high, low = tf.cast(keys // nodes, tf.int32), tf.cast(keys % nodes, tf.int32)
    return tf.concat([high, low], 0), tf.concat([low, high], 0), tf.tile(weights, [2])


def kept(mask: tf.Tensor, *columns: tf.Tensor) -> list[tf.Tensor]:
    """Returns each of `columns` where `mask` holds."""
    places = tf.where(mask)[:, 0]
    return [tf.gather(column, places) for column in columns]


def count_by(rows: tf.Tensor, num_rows: tf.Tensor) -> tf.Tensor:
    size = tf.cast(num_rows, rows.dtype)
    if not on_csr():  # On a GPU, DenseBincount raises UnimplementedError under `enable_op_determinism`.
        return tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, size)
    return tf.raw_ops.DenseBincount(input=rows, size=size, weights=tf.zeros([0], rows.dtype))


def two_step_adjacency(block: Block, max_paths: int, one_step: bool = True) -> tf.SparseTensor:
    """Returns A², plus A with `one_step`, without the paths that end where they began.

    Raises:
        InvalidArgumentError: If there are more than `max_paths` paths of two edges, before making any.
    """
    nodes = block.num_targets
    target, source, weights = kept(block.weights != 0, block.target, block.source, block.weights)
    through = tf.cast(count_by(target, nodes), tf.int64) * tf.cast(count_by(source, nodes), tf.int64)
    paths = tf.reduce_sum(through)
    message = (
        f"Virtual edges would join more than max_paths={max_paths} paths of two edges. Use a deeper encoder "
        "instead, remove the hubs, put any VirtualNode later in the list, or raise max_paths. The number of "
        "paths, the row of the largest hub and the paths through it are"
    )
    hub = tf.argmax(tf.pad(through, [[0, 1]]))
    with tf.control_dependencies([require(paths <= max_paths, message, paths, hub, tf.reduce_max(through))]):
        first = from_edges(target, source, tf.identity(weights), nodes)
    # A (A + I) makes the sum without a second pass over the large result.
    second = tf.sparse.add(first, tf.sparse.eye(nodes, dtype=weights.dtype)) if one_step else first
    product = tf.raw_ops.SparseMatrixSparseMatMul(a=_as_csr(first), b=_as_csr(second), type=weights.dtype)
    indices, values, _ = tf.raw_ops.CSRSparseMatrixToSparseTensor(sparse_matrix=product, type=weights.dtype)
    diagonal = tf.where(indices[:, 0] == indices[:, 1])
    loops = tf.gather(block.loops, tf.gather_nd(indices, diagonal)[:, 0]) * float(one_step)
    values = tf.tensor_scatter_nd_update(values, diagonal, loops)
    return tf.SparseTensor(indices, values, block.adjacency.dense_shape)


def _as_csr(matrix: tf.SparseTensor) -> tf.Tensor:
    return csr.from_sparse(matrix.indices, matrix.values, matrix.dense_shape)
