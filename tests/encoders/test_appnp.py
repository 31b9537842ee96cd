import numpy as np
import pytest
import scipy.sparse as sp

from tests.layers import equations
from tests.layers.cases import random_graph, unsorted
from tfgnn_zoo import encoders, tensors
from tfgnn_zoo.sampling.blocks import NeighborSampler


@pytest.mark.parametrize("skip", [None, "residual", "concat"])
@pytest.mark.parametrize("sparse", [False, True])
def test_appnp_propagates_a_perceptrons_output_on_a_graph_and_on_blocks(skip, sparse):
    features, adjacency = random_graph(3, 40, 0.08)
    given = unsorted if sparse else tensors.to_tensor
    encoder = encoders.APPNP([6, 3], hops=3, teleport=0.2, skip=skip)
    output = encoder([given(features), unsorted(adjacency)])

    first, last = encoder.convolutions
    hidden = np.maximum(features @ first.kernel.numpy(), 0)
    if skip == "residual":
        hidden += features @ encoder.shortcuts["0"].numpy()
    if skip == "concat":
        hidden = np.hstack([features, hidden])
    expected = equations.appnp(last, hidden.astype(float), adjacency).numpy()
    np.testing.assert_allclose(output, expected, atol=1e-5)

    seeds = np.array([17, 0, 39])
    blocks = NeighborSampler(sp.csr_array(adjacency, dtype="float32")).blocks(seeds, [None] * encoder.hops)
    assert len(blocks) == 3
    output = encoder([given(features[blocks[0].rows]), [tensors.to_block(block) for block in blocks]])
    np.testing.assert_allclose(output, expected[seeds], atol=1e-5)
