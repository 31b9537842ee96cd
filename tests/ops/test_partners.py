import numpy as np
import pytest
import tensorflow as tf

from tfgnn_zoo import ops


@pytest.mark.parametrize("backend", ["csr", "segment"])
def test_values_and_gradients_match_numpy_with_repeated_partners(backend):
    rng = np.random.default_rng(0)
    values, partners, upstream = (
        rng.normal(size=(7, 5)),
        rng.integers(6, size=(7, 9)),
        rng.normal(size=(7, 9)),
    )
    vectors = tf.constant(values)
    with ops.use_backend(backend), tf.GradientTape() as tape:
        tape.watch(vectors)
        dots = ops.partner_dots(vectors, tf.constant(partners))
    np.testing.assert_allclose(dots, np.take_along_axis(values @ values.T, partners, 1))

    pulls = np.zeros((7, 7))
    np.add.at(pulls, (np.arange(7)[:, None], partners), upstream)
    gradient = tf.convert_to_tensor(tape.gradient(dots, vectors, tf.constant(upstream)))
    np.testing.assert_allclose(gradient, (pulls + pulls.T) @ values)
