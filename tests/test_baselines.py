import itertools
import tracemalloc

import networkx as nx
import numpy as np
import pytest

from tfgnn_zoo import baselines
from tfgnn_zoo.graph import Graph, ranges


@pytest.mark.parametrize("directed", [False, True])
def test_adamic_adar_matches_networkx(directed, monkeypatch):
    monkeypatch.setattr(ranges, "CHUNK_SIZE", 50)
    source, target = np.random.default_rng(0).integers(14, size=(2, 50))
    graph = Graph.from_edges(source, target, weight=source + target + 1, num_nodes=15, directed=directed)
    network = nx.empty_graph(15)
    network.add_edges_from((u, v) for u, v in zip(source, target, strict=True) if u != v)
    pairs = list(itertools.permutations(range(15), 2))
    expected = [score for *_, score in nx.adamic_adar_index(network, pairs)]
    np.testing.assert_allclose(baselines.adamic_adar(graph, pairs), expected)
    assert baselines.adamic_adar(graph, []).shape == (0,)


def test_adamic_adar_between_hubs_takes_bounded_memory(monkeypatch):
    monkeypatch.setattr(ranges, "CHUNK_SIZE", 10_000)
    graph = Graph.from_edges(np.repeat([0, 1], 2000), np.tile(range(2, 2002), 2), num_nodes=2002)
    tracemalloc.start()
    scores = baselines.adamic_adar(graph, [[0, 1]] * 1000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_allclose(scores, 2000 / np.log(2))
    assert peak < 4e6  # The two million common neighbours alone would take 8 MB.


def test_label_propagation_reaches_the_closed_form():
    rng = np.random.default_rng(0)
    weights, labels = np.triu(rng.integers(3, size=(12, 12)), 1), np.arange(12) % 3
    graph = Graph(weights, directed=True, labels=labels).with_split(train=range(5), test=range(5, 12))
    symmetric = weights + weights.T
    normalised = symmetric / np.sqrt(np.outer(symmetric.sum(axis=0), symmetric.sum(axis=0)))
    expected = np.linalg.solve(
        np.eye(12) - 0.8 * normalised, np.eye(3)[labels] * (np.arange(12) < 5)[:, None]
    )
    expected /= expected.sum(axis=1, keepdims=True)
    actual = baselines.label_propagation(graph, alpha=0.8, steps=100, symmetrize=True)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_label_propagation_follows_edge_direction():
    # Node 1 receives class 0 from node 0, which has no in-edge, and nothing from its target, node 2.
    graph = Graph.from_edges([0, 1, 3], [1, 2, 2], labels=[0, -1, 1, -1], directed=True)
    np.testing.assert_allclose(baselines.label_propagation(graph)[[1, 3]], [[1, 0], [0.5, 0.5]])


@pytest.mark.parametrize(
    ("labels", "middle", "unreached"),
    [
        ([0, -1, 1, 1, -1], [1 / 2, 1 / 2], [1 / 3, 2 / 3]),
        ([1, np.nan, 3, 8, np.nan], 2, 4),
        ([[1, 1], [np.nan] * 2, [0, 1], [0, 1], [np.nan] * 2], [1 / 2, 1], [1 / 3, 1]),
    ],
)
def test_label_propagation_gives_means_of_every_kind_of_label(labels, middle, unreached):
    predictions = baselines.label_propagation(Graph.from_edges([0, 1], [1, 2], labels=labels))
    np.testing.assert_allclose(predictions[[1, 4]], [middle, unreached], rtol=1e-6)


def test_label_propagation_is_independent_of_the_chunk_size(monkeypatch):
    graph = Graph.from_edges(range(59), range(1, 60), labels=np.arange(60) % 40)
    expected = baselines.label_propagation(graph)
    monkeypatch.setattr(baselines, "_CHUNK_CELLS", 1)
    np.testing.assert_array_equal(baselines.label_propagation(graph), expected)


def test_label_propagation_keeps_float64_targets():
    graph = Graph.from_edges([0, 1], [1, 2], labels=[0, np.nan, 3.0])
    actual = baselines.label_propagation(graph.with_labels(graph.labels.astype(float) + 1.7e9)) - 1.7e9
    np.testing.assert_allclose(actual, baselines.label_propagation(graph), atol=1e-5)
