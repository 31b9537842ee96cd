import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from tfgnn_zoo.layers import Readout
from tfgnn_zoo.layers.readout import MODES


def pooled(layer, mode, members):
    if not len(members):
        return np.zeros(members.shape[1])
    if mode == "attention":
        return softmax(members @ layer.attention.numpy()[:, 0]) @ members
    return getattr(members, mode)(axis=0)


@pytest.mark.parametrize("scale", [1, 1e4])
@pytest.mark.parametrize("jit_compile", [False, True])
def test_each_mode_matches_numpy_in_any_node_order(scale, jit_compile):
    rng = np.random.default_rng(0)
    features = (scale * rng.normal(-1, 1, (30, 3))).astype("float32")
    graph_index = rng.choice([-1, 0, 1, 3], 30)  # Graphs 2 and 4 are empty.
    layer = Readout(MODES)
    layer.build(features.shape)
    output = tf.function(lambda *inputs: layer(*inputs, num_graphs=5), jit_compile=jit_compile)
    expected = [
        np.hstack([pooled(layer, mode, features[graph_index == n]) for mode in MODES]) for n in range(5)
    ]
    np.testing.assert_allclose(output(features, graph_index), expected, rtol=1e-4, atol=1e-5 * scale)


def test_it_works_in_a_functional_model():
    features, graph_index = keras.Input((1,)), keras.Input((), dtype="int32")
    model = keras.Model([features, graph_index], Readout(["sum", "max"])(features, graph_index))
    output = model([np.array([[1.0], [-2], [4]]), np.array([0, 1, 0])])
    np.testing.assert_array_equal(output, [[5, 4], [-2, -2]])


@pytest.mark.parametrize("mode", ["median", [], None])
def test_an_unknown_mode_is_refused(mode):
    with pytest.raises(ValueError, match="readout must be one of 'sum'"):
        Readout(mode)
