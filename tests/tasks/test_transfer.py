"""Reusing a preset's encoder, and training on several graphs."""

import keras
import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.tasks.cases import WIDTH, communities, node_values, small_graphs
from tfgnn_zoo.encoders import GCN, Lookup
from tfgnn_zoo.preprocessing import PageRank, RowNormalize, VirtualNode

GRAPH = communities()
BINARY = GRAPH.with_labels(np.where(GRAPH.labels == 0, "yes", "no"))


@pytest.fixture(scope="module")
def preset(tmp_path_factory):
    keras.utils.set_random_seed(0)
    model = zoo.NodeClassifier(GCN([8, 8], norm="batch"), 3, preprocessing=[RowNormalize()])
    model.fit(GRAPH.with_labels(GRAPH.labels, list("abc")), epochs=30, verbose=0)
    folder = tmp_path_factory.mktemp("transfer") / "preset"
    model.save_to_preset(folder)
    return folder


def assert_same_weights(layer, expected):
    for actual, wanted in zip(layer.get_weights(), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted)


def test_a_fresh_head_learns_other_classes_on_a_frozen_encoder(preset, tmp_path):
    donor, model = (
        zoo.NodeClassifier.from_preset(preset),
        zoo.NodeClassifier.from_preset(preset, num_classes=2),
    )
    model.encoder.trainable = False
    model.fit(BINARY, epochs=40, verbose=0)
    np.testing.assert_array_equal(model.embed(GRAPH), donor.embed(GRAPH))
    assert model.names == ["no", "yes"] and model.evaluate(BINARY, return_dict=True)["auc"] > 0.9

    model.save_to_preset(tmp_path / "tuned")
    loaded = zoo.NodeClassifier.from_preset(tmp_path / "tuned")
    loaded.fit(BINARY, epochs=2, verbose=0)
    assert_same_weights(loaded.encoder, donor.encoder.get_weights())

    model.encoder.trainable = True
    model.compile()
    model.fit(BINARY, epochs=1, verbose=0)
    assert (model.embed(GRAPH) != donor.embed(GRAPH)).any()


@pytest.mark.parametrize(
    "make",
    [
        lambda: GCN([4, 4], norm="batch", skip="residual", trainable=False),
        lambda: Lookup(4, GCN([4]), trainable=False),
    ],
)
def test_an_encoder_made_frozen_stays_frozen(make):
    model = zoo.NodeClassifier(make(), 3)
    model.adapt(GRAPH)
    before = model.encoder.get_weights()
    model.fit(GRAPH, epochs=2, verbose=0)
    assert_same_weights(model.encoder, before)


@pytest.mark.parametrize(
    ("load", "data"),
    [
        (lambda preset: zoo.NodeRegressor.from_preset(preset, num_targets=1), node_values),
        (lambda preset: zoo.GraphClassifier.from_preset(preset, 3, readout="max"), small_graphs),
        (zoo.NodeEmbedder.around_preset, communities),
    ],
)
def test_another_task_takes_the_encoder(preset, load, data):
    model = load(preset)
    assert_same_weights(model.encoder, zoo.NodeClassifier.from_preset(preset).encoder.get_weights())
    # By evaluate, because an embedder's training loss is over fresh walks, and noisier than it falls.
    model.fit(data(), epochs=1, verbose=0)
    before = model.evaluate(data(), split="train")[0]
    model.fit(data(), epochs=20, verbose=0)
    assert model.evaluate(data(), split="train")[0] < before


def test_a_frozen_encoder_works_inside_a_users_model(preset):
    donor = zoo.NodeClassifier.from_preset(preset)
    before, donor.encoder.trainable = donor.encoder.get_weights(), False
    inputs = [keras.Input((WIDTH,)), keras.Input((None,), sparse=True)]
    vectors = donor.encoder(list(donor.preprocessing[0](*inputs)))
    model = keras.Model(inputs, keras.layers.Dense(2, "softmax")(vectors))
    model.compile(keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    losses = model.fit(BINARY.as_dataset(), epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert_same_weights(donor.encoder, before)
    inner = keras.Model(inputs, vectors).predict(GRAPH.as_dataset(), verbose=0)
    np.testing.assert_allclose(inner, donor.embed(GRAPH), atol=1e-5)


def test_several_graphs_train_as_each_would_be_predicted():
    keras.utils.set_random_seed(0)
    split, whole, unseen = GRAPH, communities(30, 1).with_split(), communities(45, 2).with_split()
    model = zoo.NodeClassifier(GCN([8, 8]), 3, preprocessing=[PageRank(), VirtualNode()])
    history = model.fit([split, whole], epochs=40, verbose=0).history
    assert history["val_loss"][-1] == pytest.approx(model.evaluate(split, "validation")[0], 1e-4)
    apart = model.evaluate(split, "train")[0], model.evaluate(whole, "train")[0]
    assert model.evaluate([split, whole], "train")[0] == pytest.approx(
        np.average(apart, weights=[36, 30]), 1e-4
    )
    assert model.evaluate(unseen, return_dict=True)["accuracy"] > 0.8
    with pytest.raises(ValueError, match="Pass each graph in turn"):
        model.predict([split, whole])
