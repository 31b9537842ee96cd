"""The maximum over each row's entries on a CPU, and its gradient, without a vector per edge."""

from functools import cache

import tensorflow as tf

from tfgnn_zoo.ops.chunks import max_by_row

# A float32 leaves a float64's last 29 bits at zero, and the last 28 round away again.
_SPARE_BITS = 2**28 - 1
# Far below any float32. Without it a zero with spare bits set is subnormal, and read as plain zero.
_TINY = 2.0**-1000


def maximum(matrix: tf.SparseTensor, values: tf.Tensor, training: bool) -> tf.Tensor:
    """Returns, for each row, the column-wise maximum of float32 `values` at its entries, or zero.

    The gradient goes to one entry that holds the maximum. `training` says that it will be asked for.
    """
    fixed = tf.stop_gradient(values)
    count = tf.shape(fixed, tf.int64)[0]

    @cache
    def tagged_maximum() -> tf.Tensor:
        """Each value carries the number of its row, from 1, so one pass also finds the winners."""
        bits = tf.bitcast(tf.cast(fixed, tf.float64) + _TINY, tf.int64)
        tagged = tf.bitwise.bitwise_or(bits, tf.range(1, count + 1)[:, None])
        return max_by_row(matrix, tf.bitcast(tagged, tf.float64))

    def backward(gradient: tf.Tensor) -> tf.Tensor:
        winners = tf.cast(
            tf.bitwise.bitwise_and(tf.bitcast(tagged_maximum(), tf.int64), _SPARE_BITS), tf.int32
        )
        # A scatter of single numbers, which this op does ten times as fast as the others.
        sums = tf.raw_ops.DenseBincount(
            input=tf.transpose(winners), size=tf.cast(count, tf.int32) + 1, weights=tf.transpose(gradient)
        )
        return tf.ensure_shape(tf.transpose(sums)[1:], values.shape)

    highest = tf.cast(tagged_maximum(), tf.float32) if training else max_by_row(matrix, fixed)
    return tf.custom_gradient(lambda _: (highest, backward))(values)
