"""The layers inside users' own Keras models."""

import keras
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import tensorflow as tf

from tests.layers.cases import LAYERS, WIDTH, expected_output, make_layer, random_graph, unsorted
from tests.small_graphs import communities
from tfgnn_zoo import encoders, layers

every_layer = pytest.mark.parametrize("name", LAYERS)


def functional(*stack, width=WIDTH, sparse=False):
    features, adjacency = keras.Input((width,), sparse=sparse), keras.Input((None,), sparse=True)
    hidden = features
    for layer in stack:
        hidden = layer(hidden, adjacency)
    return keras.Model([features, adjacency], hidden)


@keras.saving.register_keras_serializable(package="tests")
class Subclassed(keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.dropout = layers.Dropout(0.1)
        self.first, self.second = layers.GCNConv(8, "relu"), layers.GATConv(3, heads=2, concat=False)

    def call(self, inputs, training=False):
        features, adjacency = inputs
        return self.second(self.first(self.dropout(features, training=training), adjacency), adjacency)


@every_layer
def test_a_saved_model_loads_without_custom_objects_and_takes_another_size(name, tmp_path):
    layer = make_layer(name)
    functional(layer).save(tmp_path / "model.keras")
    features, adjacency = random_graph(0, 14)
    output = keras.saving.load_model(tmp_path / "model.keras")([tf.constant(features), unsorted(adjacency)])
    np.testing.assert_allclose(output, expected_output(name, layer, features, adjacency), atol=1e-5)


@every_layer
@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_stays_close_and_has_gradients(name, policy):
    features, adjacency = random_graph(1)
    layer = make_layer(name, dtype=policy)
    with tf.GradientTape() as tape:
        output = layer(features, unsorted(adjacency))
    assert output.dtype == layer.compute_dtype
    expected = expected_output(name, layer, features, adjacency)
    np.testing.assert_allclose(tf.cast(output, tf.float32), expected, atol=0.06)
    assert all(np.isfinite(gradient).all() for gradient in tape.gradient(output, layer.trainable_weights))


def test_half_precision_sums_a_hub_in_full_precision():
    hub = tf.SparseTensor([[0, j] for j in range(5000)], tf.fill([5000], 1e5), [1, 5000])
    layer = layers.GCNConv(1, normalization="mean", kernel_initializer="ones", dtype="mixed_float16")
    np.testing.assert_allclose(layer(tf.ones((5000, 1)), hub), [[1]], atol=1e-3)


@every_layer
def test_a_regularizer_reaches_every_matrix(name):
    layer = make_layer(name, kernel_regularizer=keras.regularizers.L2(0.5))
    own = [w for w in layer.weights if w.ndim == 2 and "dense" not in w.path]
    assert float(sum(layer.losses)) == pytest.approx(0.5 * sum(np.square(w).sum() for w in own), rel=1e-5)


@pytest.mark.parametrize("initializer", ["glorot_uniform", keras.initializers.HeNormal(seed=3)])
def test_kernels_of_one_shape_start_out_different(initializer):
    layer = layers.SAGEConv(4, kernel_initializer=initializer)
    layer.build((None, 4))
    assert not np.allclose(layer.self_kernel, layer.neighbor_kernel)


@pytest.mark.parametrize("kind", ["functional", "subclassed", "xla"])
def test_keras_fits_a_users_model_on_the_training_labels(kind, tmp_path):
    keras.utils.set_random_seed(0)
    graph = communities()
    if kind == "functional":
        model = functional(layers.SAGEConv(8, activation=keras.layers.PReLU()), layers.GCNConv(3), width=6)
    else:
        model, graph = Subclassed(), graph.with_features(sp.csr_array(graph.features))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.05), loss, weighted_metrics=["accuracy"], jit_compile=kind == "xla")
    model.fit(graph.as_dataset(), epochs=15, verbose=0)

    logits, test = model.predict(graph.as_dataset(), verbose=0), graph.split["test"]
    accuracy = np.mean(logits[test].argmax(1) == graph.labels[test])
    assert accuracy > 0.8
    expected = [loss(graph.labels[test], logits[test]), accuracy]
    np.testing.assert_allclose(model.evaluate(graph.as_dataset("test"), verbose=0), expected, rtol=1e-4)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(loaded.predict(graph.as_dataset(), verbose=0), logits, atol=1e-5)


def test_the_training_dataset_holds_no_other_label():
    graph = communities()
    _, labels, weights = graph.as_dataset().get_single_element()
    others = np.setdiff1d(np.arange(graph.num_nodes), graph.split["train"])
    assert not labels.numpy()[others].any() and not weights.numpy()[others].any()
    assert not graph.with_split(test=[1, 2]).as_dataset().get_single_element()[2].numpy().any()


@pytest.mark.parametrize(
    "misuse",
    [
        lambda model, inputs, labels: model.predict(inputs),
        lambda model, inputs, labels: model.evaluate(inputs, labels),
        lambda model, inputs, labels: model.fit(inputs, labels),
        lambda model, inputs, labels: model.fit(inputs, labels, batch_size=90),  # One batch, but shuffled.
        lambda model, inputs, labels: model.fit(inputs, labels, batch_size=90, shuffle=False),
        lambda model, inputs, labels: model.fit(
            inputs, labels, batch_size=90, shuffle=False, validation_split=0.2
        ),
    ],
)
def test_a_graph_cut_into_rows_is_refused(misuse):
    graph, model = communities(), functional(layers.GCNConv(3), width=6)
    model.compile(loss="sparse_categorical_crossentropy")
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match=r"graph\.as_dataset\(\)"):
        misuse(model, [graph.features, sp.csr_matrix(graph.adjacency)], graph.labels)


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(
    ("indices", "weights", "message"),
    [
        ([[0, 3]], [1.0], "out of range"),
        ([[-1, 0]], [1.0], "out of range"),
        ([[0, 1], [0, 1]], [1.0, 2.0], "repeated with different weights"),
    ],
)
def test_a_bad_adjacency_names_its_fault(indices, weights, message, traced):
    layer = make_layer("gcn")
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        (tf.function(layer) if traced else layer)(
            tf.ones((3, WIDTH)), tf.SparseTensor(indices, weights, [3, 3])
        )


def test_bad_arguments_name_their_fault():
    features, adjacency = random_graph(0)
    with pytest.raises(ValueError, match="width 5"):
        make_layer("gcn")(features[:, :4], unsorted(adjacency))
    with pytest.raises(ValueError, match="sparse=True"):
        make_layer("gcn")(features, adjacency)
    with pytest.raises(tf.errors.InvalidArgumentError, match="square"):
        make_layer("cheb")(features, unsorted(adjacency[:4]))
    with pytest.raises(ValueError, match="aggregator must be one of 'mean'"):
        layers.SAGEConv(4, "median")
    with pytest.raises(ValueError, match="units must be"):
        layers.GCNConv(0)


@pytest.mark.parametrize("kind", ["functional", "subclassed"])
def test_plain_metrics_count_only_the_labelled_nodes(kind):
    graph = communities()
    model = functional(layers.GCNConv(3), width=6) if kind == "functional" else Subclassed()
    model.compile(loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])
    scores = model.evaluate(graph.as_dataset("test"), return_dict=True, verbose=0)
    right = model.predict(graph.as_dataset(), verbose=0).argmax(1) == graph.labels
    assert scores["accuracy"] == pytest.approx(right[graph.split["test"]].mean())


def test_a_clone_keeps_its_adjacency_sparse(tmp_path):
    graph, model = communities(), functional(layers.GCNConv(4), layers.GATConv(3), width=6)
    clone = keras.models.clone_model(model)
    clone.set_weights(model.get_weights())
    clone.save(tmp_path / "clone.keras")
    inputs = graph.as_dataset().get_single_element()[0]
    for copy in (clone, keras.saving.load_model(tmp_path / "clone.keras")):
        np.testing.assert_allclose(copy(inputs), model(inputs), atol=1e-6)


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_matrix, sp.coo_array])
def test_scipy_matrices_are_taken_as_they_are_indexed(form):
    features, adjacency = random_graph(0)
    layer, encoder = make_layer("gcn"), encoders.GCN([3, 2])
    expected = expected_output("gcn", layer, features, adjacency)
    np.testing.assert_allclose(layer(form(features), form(adjacency)), expected, atol=1e-5)
    np.testing.assert_allclose(layer(features, adjacency=form(adjacency)), expected, atol=1e-5)
    expected = encoder([features, unsorted(adjacency)])
    np.testing.assert_allclose(encoder([form(features), form(adjacency)]), expected, atol=1e-5)
    with pytest.raises(ValueError, match="takes one list"):
        encoder(features, form(adjacency))


def test_dropout_takes_whole_numbers():
    assert set(layers.Dropout(0.5)(np.ones((20, 5), int), training=True).numpy().ravel()) == {0, 2}


def test_features_of_width_zero_are_no_features():
    graph = communities()
    for empty in (np.zeros((90, 0)), sp.csr_array((90, 0)), pd.DataFrame(index=range(90))):
        assert graph.with_features(empty).features is None
    with pytest.raises(ValueError, match="above zero"):
        layers.GCNConv(3)(np.zeros((90, 0)), graph.adjacency)
