import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.tasks.cases import WIDTH, communities, functional_encoder, node_values
from tfgnn_zoo import encoders, preprocessing, tensors
from tfgnn_zoo.report import explain, explaining, link_ranking, plot_explanation, receptive_field

NODE = 5
ENCODERS = {
    "gcn": lambda: encoders.GCN([8, 8]),
    "mean": lambda: encoders.GraphSAGE([8, 8]),
    "max": lambda: encoders.GraphSAGE([8, 8], aggregator="pool"),
    "lstm": lambda: encoders.GraphSAGE([8], aggregator="lstm", max_neighbors=4),
    "gat": lambda: encoders.GAT([4, 8], heads=[3, 1]),
}
MODELS = {name: lambda make=make: zoo.NodeClassifier(make(), 3) for name, make in ENCODERS.items()} | {
    "cheb_calibrated": lambda: zoo.NodeClassifier(
        encoders.ChebNet([3], order=2), 3, head=None, temperature=2
    ),
    "one_hop": lambda: zoo.NodeClassifier(encoders.GCN([8]), 3, known_labels=True),
    "lookup": lambda: zoo.NodeClassifier(encoders.Lookup(4, encoders.GIN([8])), 3),
    "functional": lambda: zoo.NodeClassifier(functional_encoder(), 3),
    "structure": lambda: zoo.NodeClassifier(
        encoders.GCN([8]),
        3,
        known_labels=True,
        preprocessing=[preprocessing.Degree(), preprocessing.PageRank(), preprocessing.VirtualNode()],
    ),
}


def untrained(make, graph):
    keras.utils.set_random_seed(0)
    model = make()
    model.adapt(graph)
    return model


def without(graph, node, neighbors):
    source, target, weight = graph.edges()
    gone = (target == node) & np.isin(source, neighbors)
    if not graph.directed:
        gone |= (source == node) & np.isin(target, neighbors)
    return graph.with_edges(source[~gone], target[~gone], weight[~gone])


def removal_effects(model, graph, node, neighbors, column):
    value = model.predict(graph)[node, column]
    return np.array([value - model.predict(without(graph, node, [row]))[node, column] for row in neighbors])


def tangled(directed):
    """Weighted, with a self loop at the node, and ids that are not rows."""
    rng, plain = np.random.default_rng(0), communities(30)
    source, target = np.hstack([rng.integers(30, size=(2, 120)), [[NODE], [NODE]]])
    edges = {"weight": rng.uniform(0.2, 3, 121), "merge": "sum", "directed": directed}
    nodes = {"features": plain.features, "labels": plain.labels, "ids": [f"n{-row}" for row in range(30)]}
    return zoo.Graph.from_edges(source, target, **edges, **nodes).with_split(**plain.split)


@pytest.mark.parametrize("name", MODELS)
def test_each_effect_is_that_of_really_removing_the_edge(name):
    model = untrained(MODELS[name], tangled(directed=False))
    for graph in (tangled(directed=False), tangled(directed=True)):
        found, predictions = explain(model, graph, graph.ids[NODE]), model.predict(graph)
        rows, column = graph.rows(found.neighbors.index), predictions[NODE].argmax()
        assert set(rows) == set(np.flatnonzero(graph.adjacency.toarray()[NODE])) - {NODE}
        assert (found.output, found.value) == (str(column), pytest.approx(predictions[NODE].max(), abs=1e-5))
        assert found.alone == pytest.approx(model.predict(without(graph, NODE, rows))[NODE, column], abs=1e-5)
        effects = removal_effects(model, graph, NODE, rows, column)
        np.testing.assert_allclose(found.neighbors["effect"], effects, atol=1e-5)
        assert abs(effects[0]) > 1e-4 and found.neighbors["effect"].abs().is_monotonic_decreasing
        assert list(found.neighbors["prediction"]) == list(map(str, predictions[rows].argmax(axis=1)))


@pytest.mark.parametrize("name", ENCODERS)
def test_the_strongest_of_a_hubs_links_are_among_the_few_tried(name):
    rng = np.random.default_rng(1)
    edges = np.hstack([[np.arange(1, 301), np.zeros(300, int)], rng.integers(1, 400, size=(2, 600))])
    graph = zoo.Graph.from_edges(*edges, features=rng.normal(size=(400, WIDTH)))
    model = untrained(MODELS[name], graph)
    every, few = (explain(model, graph, 0, limit=limit) for limit in (300, 30))
    assert (len(every.neighbors), len(few.neighbors), few.degree) == (300, 30, 300)
    assert list(few.neighbors.index[:2]) == list(every.neighbors.index[:2])


@pytest.mark.parametrize("name", ["max", "gat", "functional"])
def test_gradients_on_a_large_hub_use_bounded_fields_and_effects_stay_exact(name, monkeypatch):
    for module, constant, value in [
        (explaining, "MAX_GRADIENT_EDGES", 500),
        (explaining, "_MAX_WHOLE_GRAPH_EDGES", 500),
        (link_ranking, "_LINKS_PER_CHUNK", 400),
        (receptive_field, "_SAMPLED_EDGES_PER_HOP", 500),
        (receptive_field, "_BACKGROUND_LINKS", 100),
    ]:
        monkeypatch.setattr(module, constant, value)
    edge_counts, rank = [], link_ranking.LinkRanker.rank

    def record_edge_count(ranker, field, *arguments):
        edge_counts.append(field.num_edges)
        return rank(ranker, field, *arguments)

    monkeypatch.setattr(link_ranking.LinkRanker, "rank", record_edge_count)
    # Nodes 0 and 1 are both hubs, so the second hop needs sampling too.
    leaves, features = np.arange(2, 2002), np.random.default_rng(0).normal(size=(2002, WIDTH))
    outliers = [700, 1900]
    features[outliers] *= 30
    graph = zoo.Graph.from_edges(
        np.r_[np.repeat([0, 1], 2000), 0], np.r_[leaves, leaves, 1], features=features
    )
    model = untrained(MODELS[name], graph)
    actual = explain(model, graph, 0, limit=10)
    assert max(edge_counts) < 2000 and len(edge_counts) == 7
    assert (len(actual.neighbors), actual.degree) == (10, 2001)
    rows, column = actual.neighbors.index[:3], int(actual.output)
    assert set(outliers) <= set(actual.neighbors.index)
    expected = removal_effects(model, graph, 0, rows, column)
    np.testing.assert_allclose(actual.neighbors["effect"][:3], expected, atol=1e-5)
    expected_classes = model.predict(graph)[actual.neighbors.index].argmax(axis=1)
    assert list(actual.neighbors["prediction"]) == list(map(str, expected_classes))
    assert "Only the 10 links" in plot_explanation(actual).axes[0].get_xlabel()


def test_the_default_limit_falls_as_tries_get_costly():
    limits = map(explaining._get_default_limit, [0, 50_000, 400_000, 1_000_000, 10**8])
    assert list(limits) == [512, 100, 64, 32, 10]


def test_attention_is_that_of_each_layer_on_the_whole_graph():
    graph = tangled(directed=False)
    model = untrained(MODELS["gat"], graph)
    found = explain(model, graph, graph.ids[NODE])
    hidden, adjacency = tf.constant(graph.features), tensors.to_tensor(graph.adjacency)
    assert found.attention.index[0] == graph.ids[NODE]
    for number, layer in enumerate(model.encoder.convolutions, 1):
        hidden, attention = layer(hidden, adjacency, return_attention=True)
        expected = tf.sparse.to_dense(attention).numpy()[NODE, graph.rows(found.attention.index)]
        np.testing.assert_allclose(found.attention[number], expected, atol=1e-6)
        np.testing.assert_allclose(found.attention[number].sum(), 1, atol=1e-5)
        hidden = tf.nn.elu(hidden)
        assert "attention_logits" not in vars(layer)

    links, heads, _ = plot_explanation(found, top=3).axes
    drawn = found.attention.loc[[found.node, *found.neighbors.index[:3]]]
    np.testing.assert_allclose(heads.collections[0].get_array(), drawn)
    assert set(found.neighbors.index[:3]) <= {text.get_text() for text in links.texts}


def test_a_regressor_on_raw_columns_is_explained_in_its_labels_units():
    graph = node_values()
    graph = graph.with_features(pd.DataFrame(graph.features).add_prefix("x"))
    model = zoo.NodeRegressor(encoders.GraphSAGE([8]), preprocessing=[preprocessing.Degree()])
    model.fit(graph, epochs=1, verbose=0)
    found = explain(model, graph, NODE, limit=3)
    expected = removal_effects(model, graph, NODE, found.neighbors.index, 0)
    np.testing.assert_allclose(found.neighbors["effect"], expected, atol=1e-3)
    assert len(expected) == 3 and abs(expected[0]) > 0.05
    assert found.output == "value"


def test_a_regressors_only_target_is_named_after_its_column():
    edges = pd.DataFrame({"source": list("aab"), "target": list("bcc")})
    nodes = pd.DataFrame({"id": list("abc"), "size": [1, 2, 4], "price": [1.5, 2.5, 9.5]})
    graph = zoo.read_tables(edges, nodes, label="price")
    model = untrained(lambda: zoo.NodeRegressor(encoders.GCN([2])), graph)
    assert explain(model, graph, "a", output="price").output == "price"


def test_links_are_still_ranked_where_the_model_is_all_but_certain():
    graph = communities()
    model = untrained(lambda: zoo.NodeClassifier(encoders.GCN([8]), 2, multi_label=True), graph)
    usual = explain(model, graph, NODE).neighbors["effect"]
    expected = removal_effects(model, graph, NODE, usual.index, model.predict(graph)[NODE].argmax())
    np.testing.assert_allclose(usual, expected, atol=1e-5)
    model.head.bias.assign_add([50, 50])
    certain = explain(model, graph, NODE)
    assert certain.value == 1
    assert list(certain.neighbors["effect"].sort_values().index) == list(usual.sort_values().index)


def test_any_class_and_an_isolated_node_can_be_explained_but_nothing_else():
    graph = communities()
    model = untrained(MODELS["gat"], graph)
    total = sum(explain(model, graph, NODE, output=name).neighbors["effect"] for name in "012")
    np.testing.assert_allclose(total, 0, atol=1e-9)
    lonely = explain(model, graph, 59)
    assert lonely.degree == 0 and lonely.value == lonely.alone
    np.testing.assert_allclose(lonely.attention, np.ones((1, 4)))
    assert plot_explanation(lonely).axes[0].get_xlabel().startswith("0 of 0")
    with pytest.raises(ValueError, match="No node has the id 'nobody'"):
        explain(model, graph, "nobody")
    with pytest.raises(ValueError, match="output to explain"):
        explain(model, graph, NODE, output="7")
    with pytest.raises(ValueError, match="not a LinkPredictor"):
        explain(zoo.LinkPredictor(encoders.GCN([4])), graph, NODE)
