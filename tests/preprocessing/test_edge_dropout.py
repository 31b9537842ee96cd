import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.layers.cases import random_graph, unsorted
from tests.preprocessing.graphs import block_of, without_loops
from tfgnn_zoo import ops
from tfgnn_zoo.preprocessing import EdgeDropout


@pytest.mark.parametrize("jit_compile", [False, True])
def test_each_step_drops_other_edges_both_ways_and_refreshes_the_degrees(jit_compile):
    keras.utils.set_random_seed(0)
    features, adjacency = random_graph(0, 60, 0.9)
    layer, block = EdgeDropout(0.3), block_of(adjacency)
    run = tf.function(
        lambda block: layer(features, block, training=True)[1], jit_compile=jit_compile, autograph=False
    )
    dropped = []
    for result in (run(block) for _ in range(20)):
        np.testing.assert_array_equal(result.adjacency.indices, block.adjacency.indices)
        left = ops.dense(result.adjacency).numpy()
        np.testing.assert_array_equal(left, adjacency * (left != 0))
        mutual = (adjacency != 0) & (adjacency.T != 0)
        np.testing.assert_array_equal(left[mutual] == 0, left.T[mutual] == 0)
        np.testing.assert_allclose(result.degrees, without_loops(left).sum(1), rtol=1e-5)
        np.testing.assert_array_equal(result.loops, np.diag(left))
        dropped.append(left[adjacency != 0] == 0)
    # Independent draws give these spreads over the steps and over the edges.
    assert np.mean(dropped) == pytest.approx(0.3, abs=0.01)
    assert np.mean(dropped, 0).std() == pytest.approx((0.3 * 0.7 / 20) ** 0.5, rel=0.1)
    assert np.mean(dropped, 1).std() < 0.02


@pytest.mark.parametrize("rate, training, density", [(0.9, False, 0.5), (0, True, 0.5), (0.5, True, 0)])
def test_nothing_is_dropped_outside_training_at_rate_zero_or_from_no_edges(rate, training, density):
    features, adjacency = random_graph(1, density=density)
    _, result = EdgeDropout(rate)(features, unsorted(adjacency), training=training)
    np.testing.assert_array_equal(ops.dense(result), adjacency)
