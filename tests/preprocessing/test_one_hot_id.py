import keras
import numpy as np
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.layers.cases import random_graph, unsorted
from tests.tasks.cases import WIDTH, communities, request_for, served
from tfgnn_zoo import ops
from tfgnn_zoo.encoders import GCN, Lookup
from tfgnn_zoo.preprocessing import OneHotId, VirtualEdges, VirtualNode

GRAPH = communities(ids=[f"n{row}" for row in range(60)])
ORDER = np.random.default_rng(0).permutation(60)


def fitted(encoder, layers, graph=GRAPH):
    model = zoo.NodeClassifier(encoder, 3, preprocessing=layers)
    model.fit(graph, epochs=3, verbose=0)
    return model


def functional_encoder():
    inputs = keras.Input((WIDTH + 60,), sparse=True), keras.Input((None,), sparse=True)
    return keras.Model(list(inputs), zoo.layers.GCNConv(8)(*inputs))


@pytest.mark.parametrize("sparse", [False, True])
def test_it_appends_a_sparse_identity(sparse):
    features, adjacency = random_graph(0)
    output, _ = OneHotId(9)(unsorted(features) if sparse else features, unsorted(adjacency))
    np.testing.assert_array_equal(tf.sparse.to_dense(output), np.hstack([features, np.eye(9)]))


def test_columns_follow_the_ids_past_layers_that_rebuild_the_graph():
    model = zoo.NodeClassifier(GCN([8]), 3, preprocessing=[VirtualEdges(), VirtualNode(), OneHotId()])
    model.adapt(GRAPH)
    features, _ = model.preprocessed(GRAPH.subgraph(ORDER[:7]))
    np.testing.assert_array_equal(ops.dense(features)[:, WIDTH:], [*np.eye(60)[ORDER[:7]], np.zeros(60)])


@pytest.mark.parametrize("encoder", [lambda: GCN([8]), lambda: Lookup(8, GCN([8])), functional_encoder])
def test_a_preset_and_an_export_match_nodes_by_id_and_refuse_others(encoder, tmp_path):
    model = fitted(encoder(), [OneHotId()])
    expected, shuffled = model.predict(GRAPH)[ORDER], GRAPH.subgraph(ORDER)
    model.save_to_preset(tmp_path / "preset")
    model = zoo.NodeClassifier.from_preset(tmp_path / "preset")
    np.testing.assert_allclose(model.predict(shuffled), expected, atol=1e-5)
    with pytest.raises(ValueError, match="60 of the nodes are unseen"):
        model.predict(communities())

    ask, request = served(model, tmp_path / "export"), request_for(shuffled)
    np.testing.assert_allclose(ask(request | {"ids": shuffled.ids})["probabilities"], expected, atol=1e-5)
    with pytest.raises(tf.errors.InvalidArgumentError, match="unseen.*stranger"):
        ask(request | {"ids": [*shuffled.ids[1:], "stranger"]})


@pytest.mark.parametrize("parts", [lambda: (GCN([8]), [OneHotId()]), lambda: (Lookup(8), [])])
def test_without_ids_a_graph_of_another_size_is_refused(parts, tmp_path):
    graph = communities()
    model = fitted(*parts(), graph)
    ask = served(model, tmp_path)
    np.testing.assert_allclose(ask(request_for(graph))["probabilities"], model.predict(graph), atol=1e-5)
    assert len(model.predict(graph.subgraph(ORDER[:7]))) == 7  # A subgraph keeps its nodes' ids.
    for other in communities(59), communities(61):
        with pytest.raises(ValueError, match="unseen"):
            model.predict(other)
        with pytest.raises(tf.errors.InvalidArgumentError, match="unseen"):
            ask(request_for(other))


def test_two_tables_with_different_ids_are_refused():
    with pytest.raises(ValueError, match="the same ids"):
        fitted(Lookup(8), [OneHotId(GRAPH.ids[ORDER])])


def test_alone_it_refuses_a_raw_adjacency_of_another_size():
    features, adjacency = random_graph(0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="12"):
        OneHotId(12)(features, unsorted(adjacency))
