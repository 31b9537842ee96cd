from functools import partial

import keras
import numpy as np
import pytest
import scipy.sparse as sp
import tensorflow as tf

from tests.layers import equations
from tests.layers.cases import WIDTH, random_graph, unsorted
from tfgnn_zoo import encoders, tensors
from tfgnn_zoo.sampling.blocks import NeighborSampler

ENCODERS = {
    "gcn": partial(encoders.GCN, [4, 4, 3], norm="batch", skip="residual", activation="prelu"),
    "cheb": partial(encoders.ChebNet, [4, 3], order=[2, 1], skip="concat", activate_output=True),
    "sage": partial(encoders.GraphSAGE, [4, 4, 3], aggregator="lstm", norm="layer", skip="all"),
    "gat": partial(
        encoders.GAT, [2, 3], heads=[4, 2], activation=keras.layers.PReLU(), kernel_regularizer="l2"
    ),
}


def randomized(encoder):
    encoder.build([(None, WIDTH), (None, None)])
    rng = np.random.default_rng(0)
    for variable in encoder.trainable_weights:
        variable.assign(rng.normal(scale=0.5, size=variable.shape))
    return encoder


@pytest.mark.parametrize("skip", [None, "residual", "concat", "all"])
@pytest.mark.parametrize("norm", [None, "layer", "batch"])
def test_a_stack_matches_its_equation(skip, norm):
    features, adjacency = random_graph(0)
    encoder = randomized(encoders.GCN([4, 4, 3], skip=skip, norm=norm, activation="tanh"))
    matrix = equations.symmetric_matrix(equations.looped(adjacency))
    hidden, outputs = features, []
    for index, layer in enumerate(encoder.convolutions[:2]):
        output = matrix @ hidden @ layer.kernel.numpy() + layer.bias.numpy()
        if norm:
            axis, (scale, shift) = int(norm == "layer"), encoder.norms[index].get_weights()[:2]
            centred = output - output.mean(axis, keepdims=True)
            output = centred / np.sqrt(output.var(axis, keepdims=True) + 1e-5) * scale + shift
        outputs.append(output := np.tanh(output))
        if skip == "residual":
            output = output + (hidden if index else hidden @ encoder.shortcuts["0"].numpy())
        hidden = np.hstack([hidden, output]) if skip == "concat" else output
    kernel, bias = encoder.convolutions[2].get_weights()
    expected = matrix @ (np.hstack(outputs) if skip == "all" else hidden) @ kernel + bias
    np.testing.assert_allclose(encoder([features, unsorted(adjacency)], training=True), expected, atol=1e-4)


@pytest.mark.parametrize("name", ENCODERS)
def test_blocks_and_sparse_features_give_the_whole_graphs_rows(name):
    features, adjacency = random_graph(1, 60, 0.04)
    encoder, seeds = randomized(ENCODERS[name]()), np.array([31, 4, 59])
    blocks = NeighborSampler(sp.csr_array(adjacency, dtype="float32")).blocks(seeds, [None] * encoder.hops)
    output = encoder([unsorted(features[blocks[0].rows]), [tensors.to_block(block) for block in blocks]])
    np.testing.assert_allclose(output, encoder([features, unsorted(adjacency)]).numpy()[seeds], atol=1e-5)


@pytest.mark.parametrize("name", ENCODERS)
def test_an_encoder_saves_and_loads_inside_a_users_model(name, tmp_path):
    features, adjacency = random_graph(2)
    inputs = [keras.Input((WIDTH,)), keras.Input((None,), sparse=True)]
    model = keras.Model(inputs, keras.layers.Dense(2)(randomized(ENCODERS[name]())(inputs)))
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(*(m([tf.constant(features), unsorted(adjacency)]) for m in (model, loaded)))
    np.testing.assert_allclose(loaded.losses, model.losses)


@pytest.mark.parametrize("option", ["dropout", "input_dropout", "attention_dropout", "value_dropout"])
def test_each_dropout_acts_in_training_only(option):
    features, adjacency = random_graph(3)
    inputs = [tf.constant(features), unsorted(adjacency)]
    plain, dropping = randomized(encoders.GAT([4, 3])), randomized(encoders.GAT([4, 3], **{option: 0.5}))
    np.testing.assert_array_equal(dropping(inputs), plain(inputs, training=True))
    assert not np.allclose(dropping(inputs, training=True), dropping(inputs, training=True))


def test_a_list_of_options_must_match_the_depth():
    with pytest.raises(ValueError, match="heads lists 3 values, but there are 2 layers"):
        encoders.GAT([4, 3], heads=[2, 2, 1])
