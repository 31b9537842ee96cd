import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import requests
import scipy.sparse as sp
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.serving.asking import EveryLayer, Export, built, named
from tests.serving.servers import read_warmup_requests, serving
from tests.small_graphs import communities
from tests.tasks import cases
from tfgnn_zoo import preprocessing
from tfgnn_zoo.serving import checks
from tfgnn_zoo.serving.readme import read_notes

NODES = 30
GRAPH = communities(NODES, ids=named(NODES))
NEIGHBORS = [[3, 7, 7, 29, 0, 12], [], [7]]
NEW_FEATURES = np.random.default_rng(1).normal(size=(3, 6))


def padded(neighbors, filler="", form="n{}".format):
    width = max(map(len, neighbors))
    return [[*map(form, row), *[filler] * (width - len(row))] for row in neighbors]


def with_new_nodes(graph, features, neighbors, weight_of=lambda row: 1.0):
    """The stored graph with directed edges into the new nodes."""
    incoming = np.zeros((len(neighbors), graph.num_nodes + len(neighbors)))
    for place, rows in enumerate(neighbors):
        incoming[place, rows] = list(map(weight_of, rows))
    adjacency = np.vstack([np.pad(graph.adjacency.toarray(), [(0, 0), (0, len(neighbors))]), incoming])
    if isinstance(features, pd.DataFrame):
        features = pd.concat([graph.features, features], ignore_index=True)
    else:
        features = np.vstack([sp.csr_array(graph.features).toarray(), features])
    return zoo.Graph(adjacency, directed=True, features=features)


def assert_new_nodes_match(model, graph, export):
    answer = export("new_nodes", features=NEW_FEATURES, neighbors=padded(NEIGHBORS))
    expected = model.predict(with_new_nodes(graph, NEW_FEATURES, NEIGHBORS))[NODES:]
    np.testing.assert_allclose(answer.get("probabilities", answer.get("embeddings")), expected, atol=1e-5)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    model = built(zoo.NodeClassifier(zoo.encoders.GCN([8, 8], skip="concat"), 3, class_names="abc"), GRAPH)
    model.temperature = 2.0
    return model, Export(model, tmp_path_factory.mktemp("classifier"), graph=GRAPH)


@pytest.fixture(scope="module")
def linker(tmp_path_factory):
    model = built(zoo.LinkPredictor(zoo.encoders.GraphSAGE([8, 8])), GRAPH)
    model.temperature = 2.0
    return model, Export(model, tmp_path_factory.mktemp("linker"), graph=GRAPH)


def test_lookup_gives_the_stored_nodes_predictions(classifier):
    model, export = classifier
    answer = export("lookup", ids=["n29", "n0", "n29"])
    np.testing.assert_allclose(answer["probabilities"], model.predict(GRAPH)[[29, 0, 29]], atol=1e-6)
    assert answer["classes"].tolist() == model.prediction_table(GRAPH).prediction[[29, 0, 29]].tolist()
    assert "contains your graph" in read_notes(export.folder)[0]


def test_new_nodes_are_independent_and_change_no_stored_answer(classifier):
    model, export = classifier
    before = export("lookup", ids=GRAPH.ids)
    assert_new_nodes_match(model, GRAPH, export)
    together = export("new_nodes", features=NEW_FEATURES, neighbors=padded(NEIGHBORS))["probabilities"]
    for row, neighbors in enumerate(NEIGHBORS):
        alone = export("new_nodes", features=NEW_FEATURES[[row]], neighbors=padded([neighbors]))
        np.testing.assert_allclose(alone["probabilities"][0], together[row], atol=1e-6)
    np.testing.assert_array_equal(export("lookup", ids=GRAPH.ids)["probabilities"], before["probabilities"])


def test_new_nodes_equal_a_full_pass_through_every_layer(tmp_path):
    model = built(zoo.NodeEmbedder(EveryLayer(norm="batch", skip="residual")), GRAPH)
    assert_new_nodes_match(model, GRAPH, Export(model, tmp_path, graph=GRAPH))


def test_new_nodes_with_sparse_stored_features_and_local_preprocessing(tmp_path):
    graph = GRAPH.with_features(sp.csr_array(np.maximum(GRAPH.features, 0)))
    steps = [preprocessing.RowNormalize(), preprocessing.Constant(), preprocessing.Degree()]
    steps += [
        preprocessing.VirtualEdges(),
        preprocessing.Degree(weighted=False),
        preprocessing.EdgeDropout(0.5),
    ]
    encoder = zoo.encoders.GCN([8, 8, 8], skip="all", norm="layer")
    model = built(zoo.NodeClassifier(encoder, 3, preprocessing=steps), graph)
    assert_new_nodes_match(model, graph, Export(model, tmp_path, graph=graph))


def test_new_nodes_take_raw_columns_weights_and_known_labels(tmp_path):
    table = pd.DataFrame({"Key Words": ["audio player", "video player", "mail"] * 10, "size": range(NODES)})
    source, target, _ = GRAPH.edges()
    nodes = {"features": table, "labels": GRAPH.labels, "ids": GRAPH.ids}
    graph = zoo.Graph.from_edges(source, target, weight=1 + source / 9, directed=True, **nodes)
    graph = graph.with_split(**GRAPH.split)
    model = built(zoo.NodeClassifier(zoo.encoders.GCN([8, 8]), 3, known_labels=True), graph)
    export = Export(model, tmp_path, graph=graph)
    np.testing.assert_allclose(
        export("lookup", ids=graph.ids)["probabilities"], model.predict(graph), atol=1e-6
    )

    new = pd.DataFrame({"Key Words": ["Audio, mail!", "", "unheard"], "size": [3, np.nan, 900]})
    weight = padded(NEIGHBORS, 0.0, lambda row: row / 4)  # Which leaves no edge from row 0.
    answer = export(
        "new_nodes", key_words=new["Key Words"], size=new["size"], neighbors=padded(NEIGHBORS), weight=weight
    )
    whole = with_new_nodes(graph, new, NEIGHBORS, lambda row: row / 4)
    whole = whole.with_labels(np.pad(graph.labels, (0, 3))).with_split(**graph.split)
    np.testing.assert_allclose(answer["probabilities"], model.predict(whole)[NODES:], atol=1e-5)
    assert "training labels" in export.readme


def test_a_new_nodes_structural_features_are_counted_on_the_frozen_graph(tmp_path):
    steps = [preprocessing.ClusteringCoefficient(), preprocessing.CycleCounts(), preprocessing.PageRank()]
    steps += [preprocessing.Degree("out"), preprocessing.VirtualNode(), preprocessing.Degree()]
    graph = zoo.Graph.from_edges(*np.random.default_rng(0).integers(NODES, size=(2, 150)), ids=named(NODES))
    model = built(
        zoo.NodeEmbedder(zoo.encoders.APPNP([7], hops=0), preprocessing=steps, temperature=None), graph
    )
    model.encoder.set_weights([np.eye(7), np.zeros(7)])
    neighbors = [3, 7, 29, 0, 12, 5]
    export = Export(model, tmp_path, graph=graph)
    (found,) = export("new_nodes", neighbors=padded([neighbors]))["embeddings"]

    network = nx.from_scipy_sparse_array(graph.adjacency)
    ranks = nx.pagerank(network, tol=1e-10)
    rank = 0.15 + 0.85 * sum(NODES * ranks[row] / (len(network[row]) + 1) for row in neighbors)
    network.remove_edges_from(list(nx.selfloop_edges(network)))
    network.add_edges_from(("new", row) for row in neighbors)
    lengths = [len(cycle) for cycle in nx.simple_cycles(network, 4) if "new" in cycle]
    counts = np.log1p([lengths.count(3), lengths.count(4)])
    assert counts.all()
    expected = [1, nx.clustering(network, "new"), *counts, np.log(rank), np.log1p(6), np.log1p(7)]
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("encoder", "reason"),
    [
        (lambda: zoo.encoders.Lookup(4, zoo.encoders.GCN([4])), "learns a vector for each id"),
        (cases.functional_encoder, "not a stack of graph layers"),
    ],
)
def test_a_model_that_cannot_score_unseen_nodes_says_why(encoder, reason, tmp_path):
    graph = cases.communities(NODES, ids=named(NODES))
    model = built(zoo.NodeRegressor(encoder()), graph)
    stored = graph.subgraph(np.arange(NODES)[::-1][:20])
    export = Export(model, tmp_path, graph=stored)
    assert "new_nodes" not in export.signatures and reason in export.readme
    np.testing.assert_allclose(export("lookup", ids=stored.ids)["values"], model.predict(stored), atol=1e-5)


def assert_recommends(answer, expected, ids, k):
    for row, count in enumerate(k):
        best = expected.rows[row, :count]
        names = np.where(best < 0, "", np.array(ids)[best.clip(0)]).tolist()
        assert answer["ids"][row].tolist() == names + [""] * (answer["ids"].shape[1] - len(names))
        np.testing.assert_allclose(
            answer["scores"][row, :count], expected.probabilities[row, :count], atol=1e-5
        )
        assert not answer["scores"][row, count:].any()


def test_score_and_recommend_match_the_model(linker):
    model, export = linker
    pairs = np.array([[0, 5], [29, 3], [4, 4]])
    answer = export("score", source=GRAPH.ids[pairs[:, 0]], target=GRAPH.ids[pairs[:, 1]])
    np.testing.assert_allclose(answer["probabilities"], model.predict(GRAPH, pairs=pairs), atol=1e-5)
    answer = export("recommend", ids=["n0", "n9", "n29"], k=[3, 1, 1000])
    assert_recommends(answer, model.recommend(GRAPH, [0, 9, 29], k=NODES), GRAPH.ids, [3, 1, NODES])
    np.testing.assert_allclose(export("lookup", ids=["n2"])["embeddings"], model.embed(GRAPH)[[2]], atol=1e-5)


def frozen_probabilities(model, graph, features, neighbors):
    """One new node's link to each stored node, by the decoder's pairwise path and with frozen degrees."""
    whole = with_new_nodes(graph, features[None], [neighbors])
    new, decoder = graph.num_nodes, model.decoder
    block, stored = zoo.tensors.to_block(whole.adjacency), zoo.tensors.to_block(graph.adjacency)
    degrees = decoder.degrees(stored, decoder.neighbors(stored))
    degrees = np.vstack([degrees, np.full(degrees.shape[1], len(set(neighbors)), np.float32)])
    states = decoder.node_states(model.embed(whole), degrees)
    pairs = tf.constant([[new, row] for row in range(new)], tf.int64)
    return tf.sigmoid(decoder.score(states, decoder.neighbors(block), pairs) / model.temperature).numpy()


def test_a_new_node_is_recommended_those_it_is_not_linked_to(linker):
    model, export = linker
    answer = export("new_nodes", features=NEW_FEATURES, neighbors=padded(NEIGHBORS), k=[NODES] * 3)
    rows = zip(answer["ids"], answer["scores"], NEW_FEATURES, NEIGHBORS, strict=True)
    for ids, scores, features, neighbors in rows:
        expected = np.delete(frozen_probabilities(model, GRAPH, features, neighbors), neighbors)
        assert ids[ids != ""].tolist() == np.delete(GRAPH.ids, neighbors)[np.argsort(-expected)].tolist()
        np.testing.assert_allclose(scores[ids != ""], np.sort(expected)[::-1], atol=1e-5)


def test_a_directed_bipartite_graph_recommends_the_other_side(tmp_path):
    source, target = np.random.default_rng(0).integers(15, size=(2, 40))
    nodes = {"features": GRAPH.features, "ids": GRAPH.ids, "node_types": np.arange(NODES) // 15}
    graph = zoo.Graph.from_edges(source, 15 + target, directed=True, **nodes)
    model = built(zoo.LinkPredictor(zoo.encoders.GCN([8]), "mlp"), graph)
    export = Export(model, tmp_path, graph=graph)
    answer = export("recommend", ids=["n0", "n20"], k=[20, 20])
    assert_recommends(answer, model.recommend(graph, [0, 20], k=20), graph.ids, [20, 20])

    answer = export("new_nodes", features=NEW_FEATURES[:2], neighbors=padded([[1, 2], []]), k=[20, 20])
    assert set(answer["ids"][0]) == {*graph.ids[:15], ""} and set(answer["ids"][1]) == {*graph.ids[15:], ""}
    expected = np.sort(frozen_probabilities(model, graph, NEW_FEATURES[0], [1, 2])[:15])[::-1]
    np.testing.assert_allclose(answer["scores"][0, :15], expected, atol=1e-5)
    answer = export("new_nodes", features=NEW_FEATURES[:2], neighbors=[["n1", "n20"], ["n1", ""]], k=[1, 1])
    assert "all be on one side" in answer["errors"][0] and not answer["errors"][1]


VALID = {
    "ids": ["n0"],
    "source": ["n0"],
    "target": ["n1"],
    "k": [2],
    "features": NEW_FEATURES[:1],
    "neighbors": [["n0"]],
}


@pytest.mark.parametrize(
    ("signature", "changes", "message"),
    [
        ("lookup", {"ids": ["n0"] * 10_001}, "1 to 10,000 rows"),
        ("score", {"target": ["n0", "n1"]}, "source and target must have one length"),
        ("recommend", {"k": [1, 2]}, "ids and k must have one length"),
        ("recommend", {"ids": [], "k": []}, "1 to 1,000 rows"),
        ("new_nodes", {"neighbors": [["n0"], ["n1"]]}, "must have one length"),
        ("new_nodes", {"features": np.ones((1, 5))}, "width 6"),
    ],
)
def test_a_wrong_shape_fails_the_request(linker, signature, changes, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        linker[1](signature, **VALID | changes)


@pytest.mark.parametrize(
    ("signature", "changes", "message"),
    [
        ("lookup", {"ids": ["nobody"]}, "ids holds an unknown id.*nobody"),
        ("score", {"target": [""]}, "target holds an unknown id"),
        ("recommend", {"k": [10**12]}, "k must be between 1 and 1,000, not 1000000000000"),
        ("recommend", {"k": [0]}, "k must be between"),
        ("new_nodes", {"neighbors": [["nobody"]]}, "neighbors holds an unknown id.*nobody"),
        ("new_nodes", {"features": np.full((1, 6), np.nan)}, "features hold NaN"),
        ("new_nodes", {"features": np.full((1, 6), 3e38)}, "features hold .* a magnitude above 1e.18"),
    ],
)
def test_an_invalid_value_is_an_error_of_its_row_alone(linker, signature, changes, message):
    request = {name: np.concatenate([changes.get(name, values), values]) for name, values in VALID.items()}
    actual, expected = linker[1](signature, **request), linker[1](signature, **VALID)
    assert re.search(message, actual["errors"][0]) and not actual.pop("errors")[1]
    for name, values in actual.items():
        assert not any(values[:1].flat)
        assert values[1].tolist() == pytest.approx(expected[name][0].tolist(), abs=1e-6)


def test_the_servers_loader_derives_the_states_and_refuses_every_wrong_rank(classifier, linker):
    versions = {"classifier": classifier[1].folder, "linker": linker[1].folder}
    with serving(versions) as server:

        def ask(model, signature, inputs):
            body = {"signature_name": signature, "inputs": inputs}
            return requests.post(f"{server.rest}/v1/models/{model}:predict", json=body, timeout=60).json()

        found = ask("classifier", "lookup", {"ids": ["n3"]})["outputs"]["probabilities"]
        np.testing.assert_allclose(found, classifier[0].predict(GRAPH)[[3]], atol=1e-5)
        for model, version in versions.items():
            for request in read_warmup_requests(version):
                arrays = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
                valid = {
                    name: a.astype(str if a.dtype == object else a.dtype).tolist()
                    for name, a in arrays.items()
                }
                for name, values in valid.items():
                    for wrong in values[0], [values]:
                        answer = ask(model, request.model_spec.signature_name, valid | {name: wrong})
                        assert f"{name} must be a list" in answer["error"]


@pytest.mark.parametrize(
    ("limits", "steps", "is_refused"),
    [
        ({"MAX_NEIGHBORS": 4}, [], [True, False, False, False, False, True]),
        ({"MAX_ENTRIES": 24}, [], [True, False, False, False, False, True]),  # Each node has 6 entries.
        ({"MAX_NEIGHBORS": 4}, [preprocessing.VirtualNode()], [True, False, True, False, False, True]),
    ],
)
def test_size_limits_apply_to_each_new_node(limits, steps, is_refused, tmp_path, monkeypatch):
    for name, limit in limits.items():
        monkeypatch.setattr(checks, name, limit)
    graph = GRAPH.with_features(sp.csr_array(np.pad(GRAPH.features, [(0, 0), (0, 294)])))
    model = built(zoo.NodeEmbedder(zoo.encoders.GCN([4]), preprocessing=steps), graph)
    export = Export(model, tmp_path, graph=graph)
    neighbors = [range(5), range(3), range(4, 8), [], range(9, 12), range(20)]
    features = np.random.default_rng(0).normal(size=(6, 300))
    answer = export("new_nodes", features=features, neighbors=padded(neighbors))
    assert ["The limit is" in message for message in answer["errors"]] == is_refused
    for row in np.flatnonzero(np.logical_not(is_refused)):
        expected = export("new_nodes", features=features[[row]], neighbors=padded([neighbors[row]]))
        np.testing.assert_allclose(answer["embeddings"][row], expected["embeddings"][0], atol=1e-6)
        assert answer["embeddings"][row].any()


def test_rows_that_exceed_the_neighbor_limit_only_together_are_answered(classifier):
    model, export = classifier
    answer = export("new_nodes", features=np.ones((4000, 6)), neighbors=np.tile(GRAPH.ids, (4000, 1)))
    expected = model.predict(with_new_nodes(GRAPH, np.ones((1, 6)), [list(range(NODES))]))[NODES:]
    np.testing.assert_allclose(answer["probabilities"], expected.repeat(4000, 0), atol=1e-5)


def test_finite_inputs_that_overflow_are_refused(tmp_path):
    model = built(zoo.NodeRegressor(zoo.encoders.GCN([4], activation=None)), cases.communities(NODES))
    model.set_weights([np.full_like(weight, 1e12) for weight in model.get_weights()])
    graph = cases.communities(NODES, ids=named(NODES))
    large = graph.with_features(np.full(graph.features.shape, 1e18))
    with pytest.raises(ValueError, match="result holds NaN or an infinite value"):
        model.export(tmp_path, graph=large)
    export = Export(model, tmp_path, graph=graph)
    with pytest.raises(tf.errors.InvalidArgumentError, match="result holds NaN or an infinite value"):
        export(**cases.request_for(large))
    answer = export("new_nodes", features=[large.features[0], graph.features[0]], neighbors=[["n0"]] * 2)
    assert [bool(message) for message in answer["errors"]] == [True, False]
    assert not answer["values"][0].any() and answer["values"][1].all()


def test_a_hub_costs_no_memory_for_every_other_node(tmp_path):
    star = zoo.Graph.from_edges(np.zeros(70_000, int), np.arange(70_000), num_nodes=70_000)
    model = built(zoo.NodeEmbedder(zoo.encoders.GCN([2])), star)
    answer = Export(model, tmp_path, graph=star)("lookup", ids=["0", "69999"])
    np.testing.assert_allclose(answer["embeddings"], model.predict(star)[[0, -1]], atol=1e-4)


def test_states_are_not_saved(classifier):
    reader = tf.train.load_checkpoint(str(classifier[1].folder / "variables" / "variables"))
    per_node = [shape for shape in reader.get_variable_to_shape_map().values() if shape[:1] == [NODES]]
    assert sorted(per_node) == [[NODES], [NODES], [NODES, 6]]  # Ids, degrees and features.


def test_a_graph_that_the_model_cannot_take_is_refused_at_export(classifier, linker, tmp_path):
    collection = cases.small_graphs()
    few_paths = [preprocessing.VirtualEdges(max_paths=5)]
    for model, graph, message in [
        (classifier[0], cases.communities(), "width 6"),
        (linker[0], zoo.Graph(GRAPH.adjacency, directed=True, features=GRAPH.features), "undirected links"),
        (built(zoo.GraphClassifier(zoo.encoders.GCN([4]), 3), collection), collection, "no use for a stored"),
        (built(zoo.NodeEmbedder(zoo.encoders.GCN([4]), preprocessing=few_paths), GRAPH), GRAPH, "max_paths"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.export(tmp_path, graph=graph)
    assert not list(tmp_path.iterdir())
