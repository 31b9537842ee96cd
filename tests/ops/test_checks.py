import numpy as np
import pytest
import tensorflow as tf

from tfgnn_zoo import ops


def blocks_for(weights):
    adjacency = tf.SparseTensor([[0, 1], [1, 0], [1, 2]], weights, [3, 3])
    features, (block,) = ops.as_blocks(tf.ones((3, 2)), adjacency)
    return features, block.degrees


@pytest.mark.parametrize("run", [blocks_for, tf.function(blocks_for, autograph=False)])
def test_a_raw_adjacency_takes_only_the_weights_that_a_graph_does(run):
    np.testing.assert_array_equal(run(tf.constant([0.5, -0.0, 2]))[1], [0.5, 2, 0])
    for weight in (-1e-9, np.nan, np.inf, -np.inf):
        with pytest.raises(tf.errors.InvalidArgumentError, match="finite and not negative"):
            run(tf.constant([1, weight, 1]))
