"""Agreement with PyTorch Geometric, as recorded by scripts/record_pyg_reference.py."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tests.layers.cases import unsorted
from tfgnn_zoo import layers, ops

RECORD = json.loads(Path(__file__).with_name("pyg_reference.json").read_text())
LAYERS = {
    "gcn": layers.GCNConv,
    "sage_mean": layers.SAGEConv,
    "gat": partial(layers.GATConv, heads=2),
    "gat_averaged": partial(layers.GATConv, heads=2, concat=False),
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("backend", ["csr", "segment"])
def test_outputs_and_gradients_match_with_copied_weights(name, backend):
    case, features, adjacency = RECORD[name], tf.constant(RECORD["features"]), np.array(RECORD["adjacency"])
    layer = LAYERS[name](3)
    layer.build(features.shape)
    layer.set_weights([np.array(weight) for weight in case["weights"]])
    with ops.use_backend(backend), tf.GradientTape() as tape:
        tape.watch(features)
        output = layer(features, unsorted(adjacency if case["weighted"] else adjacency != 0))
        loss = tf.reduce_sum(tf.sin(output))
    results = [output, *map(tf.convert_to_tensor, tape.gradient(loss, [features, *layer.weights]))]
    for ours, theirs in zip(results, case["results"], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
