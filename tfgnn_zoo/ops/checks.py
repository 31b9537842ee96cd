"""Checks and orders a raw adjacency where it enters a layer."""

from collections.abc import Sequence

import tensorflow as tf
from keras.src.backend.common.symbolic_scope import in_symbolic_scope

from tfgnn_zoo.ops.backend import on_csr
from tfgnn_zoo.ops.block import Adjacency, Block, Features, num_rows, whole_graph_block
from tfgnn_zoo.ops.csr import take
from tfgnn_zoo.ops.features import widen
from tfgnn_zoo.ops.keras_loops import USE_DATASET, guard_running_loops

REPEATED_EDGE = "An edge is repeated with different weights. Merge them first."
_BAD_WEIGHT = "Edge weights must be finite and not negative, but their least and their sum are"
_MISMATCH = "The adjacency must have a column for each row of the features, and no more rows than columns."


def as_blocks(features: Features, adjacency: Adjacency, hops: int = 1) -> tuple[Features, list[Block]]:
    """Returns the features, usable only once the checks have passed, and a block for each hop."""
    one_per_hop = isinstance(adjacency, Sequence) and not isinstance(adjacency, Block)
    given = list(adjacency) if one_per_hop else [adjacency]
    if one_per_hop and len(given) != hops:
        raise ValueError(f"Expected one adjacency, or one for each of {hops} hops, but got {len(given)}.")
    blocks, checks = [], []
    sources = num_rows(features)
    for item in given:
        if not isinstance(item, Block):
            item, passed = _checked_block(item, sources, square=hops > len(given))
            checks += passed
        blocks.append(item)
        sources = item.num_targets
    if checks:
        with tf.control_dependencies(checks):
            features = tf.identity(features)
    return features, blocks if one_per_hop else blocks * hops


def require(condition: tf.Tensor, *message: str | tf.Tensor) -> tf.Operation:
    """Raises `InvalidArgumentError` unless `condition` holds everywhere. XLA drops the check."""
    if tf.__internal__.get_enclosing_xla_context() is not None:
        return tf.no_op()  # The message would put strings in a function meant for a TPU.
    # The raw op, because tf.debugging wraps it in a branch that is slow to trace.
    return tf.raw_ops.Assert(condition=tf.reduce_all(condition), data=list(message), summarize=8)


def require_rows(rows: tf.Tensor, num_nodes: tf.Tensor, name: str) -> tf.Operation:
    """Raises `InvalidArgumentError` unless each of `rows` is a node's."""
    num_nodes = tf.cast(num_nodes, rows.dtype)
    outside = (rows < 0) | (rows >= num_nodes)
    message = f"{name} holds an index that is out of range. The indices and the node count are"
    return require(~outside, message, tf.boolean_mask(rows, outside), num_nodes)


def in_row_order(matrix: tf.SparseTensor) -> tf.SparseTensor:
    """Sorts the entries by row, then column. The CSR kernels give wrong numbers for any other order."""
    positions = tf.range(tf.shape(matrix.indices)[0])
    if on_csr():
        indices, order = tf.raw_ops.SparseReorder(
            input_indices=matrix.indices, input_values=positions, input_shape=matrix.dense_shape
        )
    else:
        keys = _keys(matrix)
        order = tf.cond(tf.reduce_all(keys[:-1] <= keys[1:]), lambda: positions, lambda: tf.argsort(keys))
        indices = tf.gather(matrix.indices, order)
    return tf.SparseTensor(indices, take(matrix.values, order), matrix.dense_shape)


def first_of_repeats(ordered: tf.SparseTensor) -> tuple[tf.Tensor, tf.Operation]:
    """Returns the weights of edges in row order with each repeat zeroed, and a check that repeats agree."""
    keys, weights = _keys(ordered), ordered.values
    repeated = keys == tf.pad(keys, [[1, 0]], constant_values=-1)[:-1]
    agree = ~repeated | (weights == tf.pad(weights, [[1, 0]])[:-1])
    return tf.where(repeated, tf.zeros_like(weights), weights), require(agree, REPEATED_EDGE)


def _keys(matrix: tf.SparseTensor) -> tf.Tensor:
    rows, columns = tf.unstack(matrix.indices, 2, axis=1)
    return rows * matrix.dense_shape[1] + columns


def _checked_block(adjacency: object, sources: tf.Tensor, square: bool) -> tuple[Block, list[tf.Operation]]:
    if isinstance(adjacency, tf.Tensor) and in_symbolic_scope():
        # Loading a subclassed model, Keras builds it from shapes alone, with dense stand-ins.
        adjacency = tf.sparse.from_dense(adjacency)
    if not isinstance(adjacency, tf.SparseTensor) or adjacency.shape.rank != 2:
        raise ValueError(
            f"The adjacency must be a tf.SparseTensor of rank 2, not {adjacency!r:.80}. In a Functional "
            "model, declare it as keras.Input((None,), sparse=True)."
        )
    guard_running_loops()
    shape = adjacency.dense_shape
    rows, columns = tf.unstack(tf.cast(shape, tf.int32), 2)
    checks = [require((columns == sources) & (rows <= columns), _MISMATCH, shape, sources, USE_DATASET)]
    if square:
        checks.append(
            require(rows == columns, "Several hops need a square adjacency or a block each.", shape)
        )
    # Clipped, because the CSR kernels may start before the check has failed and would read out of bounds.
    indices = tf.clip_by_value(adjacency.indices, 0, shape - 1)
    checks.append(
        require(indices == adjacency.indices, "An edge's index is out of range for the shape", shape)
    )
    weights = widen(adjacency).values
    least, total = tf.reduce_min(weights), tf.reduce_sum(weights)
    checks.append(require((least >= 0) & tf.math.is_finite(total), _BAD_WEIGHT, least, total))

    merged, agree = _without_repeats(tf.SparseTensor(indices, weights, shape))
    return whole_graph_block(merged), [*checks, agree]


def _without_repeats(adjacency: tf.SparseTensor) -> tuple[tf.SparseTensor, tf.Operation]:
    """Sorts the edges and zeroes each repeat. Also returns the check that repeats agree."""
    # Entries that are already zero go to odd columns, so that they count as a repeat of no real edge.
    target, source = tf.unstack(adjacency.indices, 2, axis=1)
    spread = tf.stack([target, 2 * source + tf.cast(adjacency.values == 0, tf.int64)], 1)
    ordered = in_row_order(tf.SparseTensor(spread, adjacency.values, adjacency.dense_shape * [1, 2]))
    weights, check = first_of_repeats(ordered)
    indices = tf.bitwise.right_shift(ordered.indices, [0, 1])
    return tf.SparseTensor(indices, weights, adjacency.dense_shape), check
