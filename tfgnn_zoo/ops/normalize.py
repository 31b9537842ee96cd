"""Blocks with self loops added or their weights normalised."""

import tensorflow as tf

from tfgnn_zoo.ops.backend import on_csr
from tfgnn_zoo.ops.block import Block, first_rows
from tfgnn_zoo.ops.csr import take
from tfgnn_zoo.ops.segments import sum_by_target


def with_self_loops(block: Block) -> Block:
    """Gives each target that has no self loop one of weight 1."""
    loops = tf.where(block.loops == 0, tf.ones_like(block.loops), block.loops)
    return _with_diagonal(block, first_rows(loops - block.loops, block))._replace(loops=loops)


def renormalize(block: Block) -> Block:
    """Returns D^-1/2 Ã D^-1/2, where Ã has every self loop and D is its weighted in-degree."""
    block = with_self_loops(block)
    return block.with_weights(_scaled_at_both_ends(block, block.degrees + block.loops))


def row_normalize(block: Block) -> Block:
    """Returns D^-1 A: each target's weights sum to 1, unless it has no edges."""
    totals = take(sum_by_target(block, block.weights), block.target)
    return block.with_weights(tf.math.divide_no_nan(block.weights, totals))


def scaled_laplacian(block: Block, lambda_max: float) -> Block:
    """Returns 2L/λmax - I, where L = I - D^-1/2 A D^-1/2 and A has no self loops."""
    off_diagonal = tf.cast(block.target != block.source, block.weights.dtype)
    block = block.with_weights(-2 / lambda_max * off_diagonal * _scaled_at_both_ends(block, block.degrees))
    if lambda_max == 2:
        return block
    return _with_diagonal(block, (2 / lambda_max - 1) * tf.ones_like(first_rows(block.loops, block)))


def _scaled_at_both_ends(block: Block, degrees: tf.Tensor) -> tf.Tensor:
    connected = tf.cast(degrees > 0, degrees.dtype)
    scale = connected * tf.math.rsqrt(degrees + (1 - connected))
    return block.weights * take(scale, block.target) * take(scale, block.source)


def _with_diagonal(block: Block, diagonal: tf.Tensor) -> Block:
    target, nodes = block.target, tf.range(block.num_targets)
    indices = tf.concat([block.adjacency.indices, tf.cast(tf.stack([nodes, nodes], 1), tf.int64)], 0)
    weights = tf.concat([block.weights, diagonal], 0)
    if on_csr():
        # Each new entry goes after its target's edges, which keeps them grouped without a sort.
        ends = tf.cumsum(sum_by_target(block, tf.ones_like(target)))
        order = tf.math.invert_permutation(tf.concat([tf.range(tf.size(target)) + target, ends + nodes], 0))
        indices, weights = tf.gather(indices, order), take(weights, order)
    return block._replace(adjacency=tf.SparseTensor(indices, weights, block.adjacency.dense_shape))
