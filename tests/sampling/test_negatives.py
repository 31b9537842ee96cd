import collections

import numpy as np
import pytest
from scipy.stats import chisquare

from tfgnn_zoo.graph import Graph, ranges
from tfgnn_zoo.sampling import NegativeSampler, by_degree

SIDES = np.array([1, 0, 0, 1, 1, 0, 1, 1])


def assert_uniform_over(draws, expected):
    counts = collections.Counter(draws)
    assert set(counts) == set(expected)
    assert len(counts) == 1 or chisquare(list(counts.values())).pvalue > 1e-4


@pytest.mark.parametrize("density", [0, 0.3, 0.6])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("sides", [None, SIDES])
def test_draws_are_uniform_over_exactly_the_non_edges(density, directed, sides, monkeypatch):
    monkeypatch.setattr(ranges, "CHUNK_SIZE", 1000)
    possible = np.ones((8, 8), bool) if sides is None else sides[:, None] < sides
    linked = (np.random.default_rng(1).random((8, 8)) < density) & possible
    sampler = NegativeSampler(Graph.from_scipy(linked, directed=directed, node_types=sides))
    linked = linked if directed else linked | linked.T
    free = (possible | possible.T) & ~linked & ~np.eye(8, dtype=bool)

    assert_uniform_over(map(tuple, sampler.pairs(4000)), map(tuple, np.argwhere(free & possible)))
    np.testing.assert_array_equal(sampler.has_targets(range(8)), free.any(axis=1))
    sources = np.flatnonzero(free.any(axis=1))[::-1]
    for source, targets in zip(sources, sampler.targets(sources, 500), strict=True):
        assert_uniform_over(targets, np.flatnonzero(free[source]))


@pytest.mark.parametrize(("source", "target", "sides"), [([0], [1], {1}), ([0, 1], [1, 3], {0, 1})])
def test_directed_bipartite_sources_are_on_the_sides_that_edges_leave(source, target, sides):
    graph = Graph.from_edges(source, target, directed=True, node_types=SIDES)
    assert set(SIDES[NegativeSampler(graph).pairs(200)[:, 0]]) == sides


def test_the_last_non_edge_of_a_dense_graph_is_found():
    linked = np.ones((300, 300))
    linked[7, 200] = 0
    assert NegativeSampler(Graph.from_scipy(linked)).pairs(3).tolist() == [[7, 200]] * 3


def test_a_complete_graph_and_a_saturated_source_are_refused():
    with pytest.raises(ValueError, match="complete"):
        NegativeSampler(Graph(np.ones((3, 3)))).pairs(1)
    with pytest.raises(ValueError, match="Row 1 is linked to every node"):
        NegativeSampler(Graph.from_edges([1, 1], [0, 2], num_nodes=3)).targets([0, 1])


def test_pairs_are_seeded_shuffled_and_reach_past_int32():
    sampler = NegativeSampler(Graph.from_edges([0], [1], num_nodes=200_000))
    pairs = sampler.pairs(1000, seed=3)
    np.testing.assert_array_equal(pairs, sampler.pairs(1000, seed=3))
    assert (pairs[:100].max(axis=0) > 180_000).all()
    rng = np.random.default_rng(3)
    assert (sampler.pairs(10, rng) != sampler.pairs(10, rng)).any()


def test_draws_by_degree_follow_the_power():
    star = Graph.from_edges([0] * 16, range(1, 17), num_nodes=18)
    draws = by_degree(star, 24_000)
    counts = np.bincount(draws, minlength=18)
    assert chisquare(counts[:17], [8000] + [1000] * 16).pvalue > 1e-4  # 16 ** 0.75 is 8.
    assert len(set(draws[:100])) > 10
    with pytest.raises(ValueError, match="no edges"):
        by_degree(star.with_edges([], []), 1)
