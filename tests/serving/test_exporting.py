import keras
import numpy as np
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.layers.test_keras import Subclassed, functional
from tests.small_graphs import communities

GRAPH = communities()


def request(graph, **changes):
    source, target, _ = graph.edges()
    fields = {"features": graph.features, "num_nodes": [graph.num_nodes], "source": source, "target": target}
    return {
        name: tf.constant(values, tf.float32 if name in ("features", "weight") else tf.int64)
        for name, values in (fields | changes).items()
    }


def signature(folder):
    loaded = tf.saved_model.load(str(folder))
    return lambda inputs: loaded.signatures["serving_default"](**inputs)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    model = zoo.NodeClassifier(zoo.encoders.GraphSAGE([8, 8], aggregator=["lstm", "pool"], dropout=0.5), 3)
    model.fit(GRAPH, epochs=2, verbose=0)
    return model, signature(model.export(tmp_path_factory.mktemp("served")))


@pytest.mark.parametrize("edges", [0, 60])
def test_unsorted_repeated_or_no_edges_are_read_as_from_edges_does(served, edges):
    model, serve = served
    source, target = np.random.default_rng(0).integers(9, size=(2, edges))
    graph = zoo.Graph.from_edges(source, target, features=GRAPH.features[:10])
    answer = serve(request(graph, source=source, target=target))
    np.testing.assert_allclose(answer["probabilities"], model.predict(graph), atol=1e-5)
    assert answer["classes"].numpy().astype(str).tolist() == model.prediction_table(graph).prediction.tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"source": [0, 90], "target": [1, 2]}, "source holds an index that is out of range"),
        ({"source": [0], "target": [-1]}, "target holds an index that is out of range"),
        ({"source": [0], "target": [1, 2]}, "one length"),
        ({"features": np.ones((90, 5))}, "width 6"),
        ({"features": np.full((90, 6), np.nan)}, "NaN"),
        ({"features": np.full((90, 6), 3e38)}, "a magnitude above 1e.18"),
        ({"num_nodes": [45, 45]}, "cannot be batched"),
        ({"num_nodes": [10**12]}, "num_nodes"),
    ],
)
def test_a_bad_request_names_its_fault(served, changes, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        served[1](request(GRAPH, **changes))


def test_an_export_keeps_the_direction_and_weights_of_training(tmp_path):
    source, target, _ = GRAPH.edges()
    weight = np.linspace(0.1, 3, len(source))
    graph = zoo.Graph.from_edges(
        source, target, weight=weight, directed=True, features=GRAPH.features, labels=GRAPH.labels
    )
    model = zoo.NodeClassifier(zoo.encoders.GCN([8]), 3)
    model.fit(graph, epochs=1, verbose=0)
    answer = signature(model.export(tmp_path))(request(GRAPH, weight=weight))
    np.testing.assert_allclose(answer["probabilities"], model.predict(graph), atol=1e-5)


@pytest.mark.parametrize(
    "make", [Subclassed, lambda: functional(zoo.layers.GATConv(3, 2), width=6, sparse=True)]
)
def test_a_users_model_exports_as_the_next_version(make, tmp_path):
    model: keras.Model = make()
    expected = model.predict(GRAPH.as_dataset(), verbose=0)
    (tmp_path / "9").mkdir()
    assert zoo.export(model, tmp_path) == tmp_path / "10"
    np.testing.assert_allclose(signature(tmp_path / "10")(request(GRAPH))["outputs"], expected, atol=1e-5)


def test_a_diverged_model_is_not_exported(tmp_path):
    model = zoo.NodeClassifier(zoo.encoders.GCN([4]), 3)
    model.adapt(GRAPH)
    model.weights[0].assign(model.weights[0] * np.nan)
    with pytest.raises(ValueError, match="holds NaN or an infinite value, so the model cannot be exported"):
        model.export(tmp_path)
