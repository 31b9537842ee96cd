"""An LSTM over each target's neighbours."""

import tensorflow as tf

from tfgnn_zoo.ops import csr
from tfgnn_zoo.ops.backend import on_csr
from tfgnn_zoo.ops.block import Block
from tfgnn_zoo.ops.segments import sum_by_target

# Multiplying by an odd number permutes the integers modulo 2^32, so no two rows tie.
_SCRAMBLE, _KEYS = 2654435761, 2**32


def aggregate_lstm(
    block: Block, inputs: tf.Tensor, recurrent_kernel: tf.Tensor, limit: int, seed: tf.Tensor | None = None
) -> tf.Tensor:
    """Returns the LSTM's output after each target's last neighbour, or zero if it has none.

    Args:
        block: The edges. Their weights are not used.
        inputs: `(sources, 4 * units)`: what each source adds to the input, forget, cell and output gates.
        recurrent_kernel: `(units, 4 * units)`.
        limit: The most neighbours that a target reads.
        seed: Draws and shuffles the neighbours. Without it, they go by `row * 2654435761 % 2**32`.
    """
    units = recurrent_kernel.shape[0]
    kernel = tf.cast(recurrent_kernel, inputs.dtype)
    sources, ends, lengths = _sequences(block, limit, seed)
    # Sequences end together and so start at different steps. With the longest first, those under way
    # are a prefix, and a CPU computes only that. XLA needs one shape, so there every row is computed.
    packed = on_csr()
    if packed:
        order = tf.argsort(lengths, direction="DESCENDING")
        ends, lengths = tf.gather(ends, order), tf.gather(lengths, order)
        under_way = tf.searchsorted(-lengths, -tf.range(limit + 1), side="right")

    def step(remaining: tf.Tensor, output: tf.Tensor, cell: tf.Tensor) -> tuple[tf.Tensor, ...]:
        if packed:
            count = under_way[remaining]
            joining = tf.zeros([count - tf.shape(cell)[0], units], inputs.dtype)
            output, cell = tf.concat([output, joining], 0), tf.concat([cell, joining], 0)
            places = ends[:count] - remaining
        else:
            started = lengths >= remaining
            places = tf.where(started, ends - remaining, 0)
        gates = tf.gather(inputs, csr.take(sources, places)) + output @ kernel
        admit, keep, candidate, show = tf.split(gates, 4, axis=1)
        cell = tf.sigmoid(keep) * cell + tf.sigmoid(admit) * tf.tanh(candidate)
        if not packed:
            cell *= tf.cast(started, cell.dtype)[:, None]
        return remaining - 1, tf.sigmoid(show) * tf.tanh(cell), cell

    state = tf.zeros([0 if packed else block.num_targets, units], inputs.dtype)
    _, output, _ = tf.while_loop(
        lambda remaining, *_: remaining > 0,
        step,
        (tf.maximum(tf.reduce_max(lengths), 1) if packed else tf.constant(limit), state, state),
        shape_invariants=(tf.TensorShape([]), *[tf.TensorShape([None, units])] * 2),
        maximum_iterations=limit,
    )
    if packed:
        places = tf.minimum(tf.math.invert_permutation(order), tf.shape(output)[0])
        output = tf.gather(tf.concat([output, tf.zeros([1, units], output.dtype)], 0), places)
    return output


def _sequences(block: Block, limit: int, seed: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns the sources in reading order, and where each target's sequence ends and its length."""
    if seed is None:
        keys = tf.gather(tf.cast(block.rows, tf.int64) * _SCRAMBLE % _KEYS, block.source)
    else:
        keys = tf.random.stateless_uniform(
            tf.shape(block.source), tf.cast(seed, tf.int32), 0, _KEYS, tf.int64
        )
    real = block.weights != 0
    groups = tf.cast(tf.where(real, block.target, block.num_targets), tf.int64)
    # One spare entry, so that there is a place 0 to read and something to sort in a graph without edges.
    keys = tf.pad(groups * _KEYS + keys, [[0, 1]], constant_values=2**62)
    sources = tf.gather(tf.pad(block.source, [[0, 1]]), tf.argsort(keys))
    counts = sum_by_target(block, tf.cast(real, tf.int32))
    lengths = tf.minimum(counts, limit)
    return sources, tf.cumsum(counts, exclusive=True) + lengths, lengths
