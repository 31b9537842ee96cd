import numpy as np
import pytest
import tensorflow as tf

from tests.layers.cases import random_graph, unsorted
from tfgnn_zoo import ops
from tfgnn_zoo.preprocessing import NodeDropout


@pytest.mark.parametrize("form", [tf.constant, tf.sparse.from_dense])
def test_whole_rows_drop_afresh_in_each_step_and_the_rest_keep_the_mean(form):
    features, adjacency = random_graph(0, 200, 0.05)
    layer, dropped = NodeDropout(0.25), []
    for _ in range(10):
        result, edges = layer(form(features), unsorted(adjacency), training=True)
        result = ops.dense(result).numpy()
        dropped.append(~result.any(1))
        np.testing.assert_allclose(result, features * ~dropped[-1][:, None] / 0.75, rtol=1e-6)
        np.testing.assert_array_equal(ops.dense(edges), adjacency)
    assert np.mean(dropped) == pytest.approx(0.25, abs=0.03)
    assert np.mean(dropped, 0).std() == pytest.approx((0.25 * 0.75 / 10) ** 0.5, rel=0.2)


@pytest.mark.parametrize("rate, training", [(0.9, False), (0, True)])
def test_nothing_is_dropped_outside_training_or_at_rate_zero(rate, training):
    features, adjacency = random_graph(1, 300)
    np.testing.assert_array_equal(
        NodeDropout(rate)(features, unsorted(adjacency), training=training)[0], features
    )
