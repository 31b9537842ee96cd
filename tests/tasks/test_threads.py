"""Concurrent inference and evaluation, starting with the calls that trace."""

import sys
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pandas as pd
import pytest

import tfgnn_zoo as zoo
from tests.tasks import cases

PAIRS = np.array([[0, 3], [22, 1], [4, 5]])


@pytest.fixture(autouse=True)
def frequent_thread_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def assert_thread_safe(create_model, datasets, methods, repeats):
    """Compares calls from 8 threads on an untraced model with serial calls on a copy of it."""
    reference, model = create_model(), create_model()
    for instance in (reference, model):
        instance.adapt(datasets[0])
    model.set_weights(reference.get_weights())
    calls = [(method, data) for data in datasets for method in methods]
    expected = [method(reference, data) for method, data in calls]
    # Runs of one call reach the prepared-graph cache, and other graphs then evict it.
    indices = np.tile(np.repeat(np.arange(len(calls)), 3), repeats)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda index: calls[index][0](model, calls[index][1]), indices))
    for index, actual in zip(indices, results, strict=True):
        np.testing.assert_allclose(actual, expected[index], atol=1e-5)


def test_node_inference_and_evaluation_are_thread_safe():
    def create_model():
        # An activity loss is stored on its layer during a trace.
        encoder = zoo.encoders.GCN([4], activity_regularizer=keras.regularizers.L2(0.1))
        return zoo.NodeClassifier(encoder, 3, preprocessing=[zoo.preprocessing.RowNormalize()])

    graphs = [cases.communities(40 + seed, seed) for seed in range(2)]
    tables = [pd.DataFrame({"size": g.features[:, 0], "kind": pd.Categorical(g.labels)}) for g in graphs]
    methods = [
        lambda model, graph: model.predict(graph),
        lambda model, graph: model.evaluate(graph),
        lambda model, graph: model.embed(graph),
        lambda model, graph: model.evaluate(graph, batch_size=3),
        lambda model, graph: model.predict(graph, batch_size=16),
        lambda model, graph: model.prediction_table(graph)["confidence"],
    ]
    assert_thread_safe(create_model, list(map(zoo.Graph.with_features, graphs, tables)), methods, repeats=2)


def test_repeated_predictions_on_alternating_graphs_are_thread_safe():
    graphs = [cases.communities(40 + seed, seed) for seed in range(2)]
    methods = [zoo.NodeClassifier.predict] * 2
    assert_thread_safe(lambda: zoo.NodeClassifier(zoo.encoders.GCN([4]), 3), graphs, methods, repeats=40)


def test_link_inference_is_thread_safe():
    graphs = [cases.communities(40 + seed, seed) for seed in range(2)]
    methods = [
        lambda model, graph: model.predict(graph, pairs=PAIRS),
        lambda model, graph: model.recommend(graph, [0, 1], k=3).probabilities,
    ]
    assert_thread_safe(lambda: zoo.LinkPredictor(zoo.encoders.GCN([4]), "dot"), graphs, methods, repeats=3)
