import keras
import numpy as np
import pytest
import scipy.sparse as sp
import tensorflow as tf

import tfgnn_zoo as zoo

NODES = 240
CLASSES = np.arange(NODES) % 3


def communities(labels=CLASSES, seed=0, **nodes):
    """Edges join nodes of one class, and nothing else tells the classes apart."""
    source, step = np.random.default_rng(seed).integers(NODES, size=(2, 1200))
    graph = zoo.Graph.from_edges(source, (source + 3 * step) % NODES, labels=labels, **nodes)
    return zoo.splits.nodes(graph)


def fitted(graph, encoder=None, epochs=40, **options):
    keras.utils.set_random_seed(0)
    model = zoo.NodeClassifier(encoder or zoo.encoders.GraphSAGE([16]), 3, known_labels=True, **options)
    return model, model.fit(graph, epochs=epochs, verbose=0).history


@pytest.fixture(scope="module")
def model():
    return fitted(communities())[0]


def test_labels_of_neighbours_help_and_only_training_labels_are_inputs(model):
    graph = communities()
    assert model.evaluate(graph, return_dict=True)["accuracy"] > 0.95
    known = model.known_labels_of(graph)
    assert np.flatnonzero(known >= 0).tolist() == graph.split["train"].tolist()
    held_out_changed = graph.with_labels(np.where(known >= 0, CLASSES, 0))
    without_train = graph.with_split(None, graph.split["validation"], graph.split["test"])
    for other in held_out_changed, without_train, graph.with_split():
        np.testing.assert_array_equal(model.predict(other), model.predict(graph))


@pytest.mark.parametrize("features", [np.ones((NODES, 30)), sp.csr_array(np.ones((NODES, 1)))])
@pytest.mark.parametrize("norm", [None, "batch"])  # On the receptive field, and on the whole graph.
def test_a_node_never_learns_from_its_own_label(features, norm):
    noise = np.random.default_rng(1).integers(3, size=NODES)
    _, history = fitted(communities(noise, features=features), zoo.encoders.GraphSAGE([8, 8], norm=norm))
    assert np.mean(history["accuracy"][-10:]) < 0.6


def test_labels_come_from_the_graph_and_an_export_takes_them(model, tmp_path):
    graph, order = communities(), np.random.default_rng(0).permutation(NODES)
    expected = model.predict(graph)
    model.save_to_preset(tmp_path / "preset")
    loaded = zoo.NodeClassifier.from_preset(tmp_path / "preset")
    shuffled = graph.subgraph(order)
    np.testing.assert_allclose(loaded.predict(shuffled), expected[order], atol=1e-5)

    served = tf.saved_model.load(str(loaded.export(tmp_path / "served")))
    source, target, _ = graph.edges()

    def ask(known):
        return served.signatures["serving_default"](
            features=tf.ones([NODES, 1]),
            num_nodes=tf.constant([NODES], tf.int64),
            source=tf.constant(source),
            target=tf.constant(target),
            known_labels=tf.constant(known),
        )["probabilities"]

    np.testing.assert_allclose(ask(model.known_labels_of(graph)), expected, atol=1e-5)
    with pytest.raises(tf.errors.InvalidArgumentError, match="class numbers below 3"):
        ask(np.full(NODES, 3))
    with pytest.raises(tf.errors.InvalidArgumentError, match="a row per node"):
        ask(np.zeros(5, np.int64))


def test_another_graph_with_the_same_ids_gives_its_own_labels(model):
    other = communities((CLASSES + 1) % 3, seed=5)
    assert model.evaluate(other, return_dict=True)["accuracy"] > 0.95
    np.testing.assert_array_equal(model.known_labels_of(other.with_split()), other.labels)
    with pytest.raises(ValueError, match="no training labels"):
        model.predict(other.with_labels(None))
    with pytest.raises(ValueError, match="no training labels"):  # Every label is scored, so none is given.
        model.evaluate(other.with_split())


def test_evaluate_never_scores_training_nodes(model):
    graph = communities()
    assert model.evaluate(graph.with_split()) == model.evaluate(graph)
    source, target, _ = graph.edges()
    rewired = graph.with_edges(source[::2], target[::2])
    assert model.evaluate(rewired.with_split()) == model.evaluate(rewired)
    resplit = zoo.splits.nodes(graph, seed=1)
    with pytest.raises(ValueError, match="was trained on .* test nodes"):
        model.evaluate(resplit)


def test_a_saved_model_holds_no_label():
    first, second = (
        fitted(communities().with_labels(labels), epochs=0)[0] for labels in (CLASSES, CLASSES[::-1])
    )
    for model in first, second:
        assert model.get_config()["stored_labels"] is None
    first_record, second_record = (model.training_record.rows[0].get_config() for model in (first, second))
    assert [name for name in first_record if first_record[name] != second_record[name]] == ["data_digest"]


@pytest.mark.parametrize("propagates", [False, True])
def test_without_labels_a_model_predicts_from_the_features(propagates):
    features = np.eye(3)[CLASSES] + np.random.default_rng(0).normal(0, 0.5, (NODES, 3))
    graph = communities(features=features)
    encoder = zoo.encoders.LabelPropagation(3, steps=5, use_features=True) if propagates else None
    model, _ = fitted(graph, encoder, epochs=80, head=None if propagates else "linear")
    with pytest.warns(UserWarning, match="use only features and edges"):
        predictions = model.predict(graph.with_labels(None))
    assert np.mean(predictions.argmax(axis=1) == CLASSES) > (0.7 if propagates else 0.95)


def test_a_second_fit_does_not_forget_the_first():
    graph = communities()
    model = zoo.NodeClassifier(zoo.encoders.GCN([4]), 3)
    model.fit(graph, epochs=1, verbose=0)
    resplit = zoo.splits.nodes(graph, seed=1)
    model.fit(resplit, epochs=1, verbose=0)
    with pytest.raises(ValueError, match="was trained on"):
        model.evaluate(resplit)


@pytest.mark.parametrize(("directed", "symmetrize"), [(False, True), (True, True), (True, False)])
def test_the_propagating_encoder_starts_as_the_baseline(directed, symmetrize):
    graph = communities(np.random.default_rng(0).normal(50, 9, size=NODES), directed=directed)
    encoder = zoo.encoders.LabelPropagation(1, "identity", symmetrize=symmetrize)
    model = zoo.NodeRegressor(encoder, head=None, known_labels=True)
    model.fit(graph, epochs=0, verbose=0)
    expected = zoo.baselines.label_propagation(graph, symmetrize=symmetrize)
    np.testing.assert_allclose(model.predict(graph)[:, 0], expected, rtol=1e-4)
