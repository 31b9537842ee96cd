import numpy as np
import tensorflow as tf

from tfgnn_zoo import ops


def test_added_entries_are_zero_and_spread_over_the_rows():
    matrix = tf.SparseTensor([[0, 1], [1, 1]], [2.0, 3.0], [2, 2])
    expected = [[0, 1, 0, 1, 2, 0], [1, 1, 0, 0, 0, 0], [2, 3, 0, 0, 0, 0]]
    np.testing.assert_array_equal(ops.padded_entries(matrix, 6, 3), expected)
    np.testing.assert_array_equal(ops.padded_rows(tf.constant([[4, 5]]), 2, -1), [[4, 5], [-1, -1]])
