import numpy as np
import pytest
import scipy.sparse as sp
import tensorflow as tf

from tfgnn_zoo import ops, tensors


@pytest.mark.parametrize("rows", [0, 3, 900])
@pytest.mark.parametrize("density", [0.02, 0.5])
@pytest.mark.parametrize("stored_sparse", [False, True])
def test_features_take_the_faster_form_and_keep_their_values(rows, density, stored_sparse):
    rng = np.random.default_rng(rows)
    values = (rng.normal(size=(rows, 400)) * (rng.random((rows, 400)) < density)).astype("float32")
    tensor = tensors.to_faster_tensor(sp.csr_array(values) if stored_sparse else values)
    assert isinstance(tensor, tf.SparseTensor) == (density < 0.1 and rows > 0)
    np.testing.assert_array_equal(ops.dense(tensor), values)


def test_a_tensor_shares_nothing_with_its_array():
    values = np.arange(100_000, dtype="float32").reshape(-1, 10)[:, ::2]
    tensor, expected = tensors.to_tensor(values), values.copy()
    values[:] = 0
    np.testing.assert_array_equal(tensor, expected)
