import keras
import numpy as np
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.tasks.cases import WIDTH, communities, request_for, served, small_graphs
from tfgnn_zoo.encoders import GCN, Lookup
from tfgnn_zoo.preprocessing import EdgeDropout, VirtualNode

GRAPH = communities(ids=[f"n{row}" for row in range(60)])
ORDER = np.random.default_rng(0).permutation(60)


def fitted(model, data=GRAPH, epochs=3):
    model.fit(data, epochs=epochs, verbose=0)
    return model


def own_gnn():
    features, adjacency = keras.Input((8,)), keras.Input((None,), sparse=True)
    return keras.Model([features, adjacency], zoo.layers.GCNConv(8)(features, adjacency))


@pytest.fixture(scope="module")
def table_model():
    return fitted(zoo.NodeClassifier(Lookup(8), 3))


def test_alone_it_gives_each_id_its_row_of_the_table(table_model):
    table = table_model.encoder.table.numpy()
    np.testing.assert_array_equal(table_model.embed(GRAPH), table)
    np.testing.assert_array_equal(table_model.embed(GRAPH.subgraph(ORDER[:7])), table[ORDER[:7]])


def test_unseen_nodes_are_refused(table_model):
    with pytest.raises(ValueError, match="60 of the nodes are unseen, such as '0'.*cannot embed unseen"):
        table_model.predict(communities())


@pytest.mark.parametrize(
    ("inner", "preprocessing"),
    [(lambda: None, list), (lambda: GCN([8, 8]), lambda: [VirtualNode()]), (own_gnn, list)],
    ids=["alone", "virtual_node", "own_gnn"],
)
def test_reordered_nodes_get_the_same_answers(inner, preprocessing):
    model = fitted(zoo.NodeClassifier(Lookup(8, inner()), 3, preprocessing=preprocessing()))
    shuffled, expected = GRAPH.subgraph(ORDER), model.predict(GRAPH)
    np.testing.assert_allclose(model.predict(shuffled), expected[ORDER], atol=1e-5)
    test = GRAPH.split["test"]  # Scoring runs on pruned blocks.
    assert model.evaluate(shuffled)[0] == pytest.approx(
        -np.log(expected[test, GRAPH.labels[test]]).mean(), 1e-4
    )


@pytest.mark.parametrize(
    "task",
    [
        lambda: zoo.NodeClassifier(Lookup(8), 3, preprocessing=[EdgeDropout(0.2)]),
        lambda: zoo.NodeEmbedder(Lookup(8)),
        lambda: zoo.LinkPredictor(Lookup(8), "dot"),
    ],
    ids=["edge_dropout", "embedder", "links"],
)
def test_training_on_some_nodes_changes_only_their_vectors(task):
    model = task()
    model.adapt(GRAPH)
    before = model.embed(GRAPH)
    fitted(model, GRAPH.subgraph(np.arange(58, 19, -1)))
    changed = (model.embed(GRAPH) != before).any(axis=1)
    assert not changed[:20].any() and changed[20:].sum() > 15


def test_named_ids_survive_saving_and_are_an_input_of_the_export(tmp_path):
    fitted(zoo.NodeClassifier(Lookup(8, GCN([8])), 3)).save_to_preset(tmp_path / "preset")
    model, shuffled = zoo.NodeClassifier.from_preset(tmp_path / "preset"), GRAPH.subgraph(ORDER)
    expected = model.predict(GRAPH)[ORDER]
    ask, request = served(model, tmp_path / "export"), request_for(shuffled)
    np.testing.assert_allclose(ask(request | {"ids": shuffled.ids})["probabilities"], expected, atol=1e-5)
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot embed unseen.*stranger"):
        ask(request | {"ids": [*shuffled.ids[1:], "stranger"]})
    with pytest.raises(tf.errors.InvalidArgumentError, match="one id per node"):
        ask(request | {"ids": shuffled.ids[1:]})
    model.save(tmp_path / "model.keras")
    np.testing.assert_allclose(
        keras.saving.load_model(tmp_path / "model.keras").predict(shuffled), expected, atol=1e-5
    )


def test_an_export_whose_ids_are_rows_needs_none_and_refuses_more_nodes(tmp_path):
    graph = communities()
    model = fitted(zoo.NodeEmbedder(Lookup(8)), graph)
    ask = served(model, tmp_path)
    np.testing.assert_allclose(ask(request_for(graph))["embeddings"], model.embed(graph), atol=1e-6)
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot embed unseen"):
        ask(request_for(communities(61)))


def test_subgraphs_share_their_nodes_vectors():
    members = [[3, 1], [1, 7, 9], [9]]
    graphs = zoo.GraphCollection.from_subgraphs(GRAPH, members, labels=[0, 1, 0])
    model = fitted(zoo.GraphClassifier(Lookup(8), 2, readout="sum"), graphs)
    vectors = dict(zip(model.encoder.ids, model.encoder.table.numpy(), strict=True))
    expected = [sum(vectors[f"n{row}"] for row in rows) for rows in members]
    np.testing.assert_allclose(model.embed(graphs), expected, atol=1e-6)
    assert model.evaluate(graphs, "train")[0] == pytest.approx(
        -np.log(model.predict(graphs)[[0, 1, 2], [0, 1, 0]]).mean(), 1e-4
    )


def test_graphs_that_each_count_from_zero_share_no_vectors():
    with pytest.raises(ValueError, match="numbers its nodes from 0"):
        fitted(zoo.GraphClassifier(Lookup(8), 3), small_graphs())


def test_inside_a_users_model_it_refuses_another_order():
    inputs = [keras.Input((WIDTH,)), keras.Input((None,), sparse=True)]
    model = fitted(zoo.NodeClassifier(keras.Model(inputs, Lookup(8, ids=GRAPH.ids)(inputs)), 3))
    with pytest.raises(ValueError, match="only in the order of its table"):
        model.predict(GRAPH.subgraph(ORDER))


def test_given_no_ids_it_takes_only_its_own_nodes(tmp_path):
    inputs = [keras.Input((WIDTH,)), keras.Input((None,), sparse=True)]
    lookup = Lookup(8, ids=GRAPH.ids)
    model, part = keras.Model(inputs, lookup(inputs)), GRAPH.subgraph(ORDER[:7])
    np.testing.assert_array_equal(model.predict(GRAPH.as_dataset(), verbose=0), lookup.table.numpy())
    with pytest.raises(tf.errors.InvalidArgumentError, match="60, but this graph has"):
        lookup([part.features, part.adjacency])
    with pytest.raises(ValueError, match="cannot tell padding"):
        zoo.export(model, tmp_path, target="gpu")
    # A server would refuse to load an export whose warm-up request fails.
    assert '"num_nodes":[60]' in (zoo.export(model, tmp_path) / "assets.extra/embed.json").read_text()
