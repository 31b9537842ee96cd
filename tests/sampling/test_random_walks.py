import numpy as np
import pytest

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.sampling import walk_partners, walks


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_steps_follow_the_transition_matrix(weighted, directed):
    weights = np.random.default_rng(0).integers(4, size=(5, 5)).astype(float)
    weights = weights * [[1e9], [1], [1e-9], [1], [1]] if directed else np.triu(weights) + np.triu(weights).T
    weights = weights if weighted else weights > 0
    visited = walks(Graph.from_scipy(weights), np.tile(range(5), 2000), length=6)
    counts = np.zeros((5, 5))
    np.add.at(counts, (visited[:, :-1], visited[:, 1:]), 1)
    np.testing.assert_array_equal(counts > 0, weights > 0)
    expected = weights / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(counts / counts.sum(axis=1, keepdims=True), expected, atol=0.03)


@pytest.mark.parametrize("weight", [None, [1, 2]])
def test_a_walk_ends_at_a_dead_end(weight):
    graph = Graph.from_edges([0, 1], [1, 2], weight=weight, num_nodes=4, directed=True)
    assert walks(graph, length=3).tolist() == [
        [0, 1, 2, -1],
        [1, 2, -1, -1],
        [2, -1, -1, -1],
        [3, -1, -1, -1],
    ]
    assert (walks(graph.with_edges([], []))[:, 1:] == -1).all()


def test_walks_are_seeded():
    graph = Graph(np.ones((9, 9)))
    np.testing.assert_array_equal(walks(graph, seed=1), walks(graph, seed=1))
    assert (walks(graph, seed=1) != walks(graph, seed=2)).any()


def test_partners_are_a_walk_and_then_nodes_drawn_by_degree():
    # 0 -> 1 -> 2, which has no way out; 3 and 4 point at each other; 5 is isolated.
    graph = Graph.from_edges([0, 1, 3, 4], [1, 2, 4, 3], weight=[1, 16, 1, 1], num_nodes=6, directed=True)
    partners, met = walk_partners(graph, length=2, negatives=5000)
    assert partners[:, :2].tolist() == [[1, 2], [2, 1], [2, 2], [4, 3], [3, 4], [5, 5]]
    assert met.tolist() == [[1, 1], [1, 0], [0, 0], [1, 0], [1, 0], [0, 0]]
    shares = np.bincount(partners[:, 2:].ravel(), minlength=6) / 30_000
    np.testing.assert_allclose(shares, np.array([0, 1, 8, 1, 1, 0]) / 11, atol=0.01)
