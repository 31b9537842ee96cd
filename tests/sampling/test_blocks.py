from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from scipy import stats

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.sampling import KHop, NeighborSampler, RandomWalks


def weighted(nodes=30, density=0.3, seed=0):
    """A directed graph as a dense matrix, with some self loops and a last node that receives nothing."""
    rng = np.random.default_rng(seed)
    dense = (rng.random((nodes, nodes)) < density) * rng.uniform(0.5, 2, (nodes, nodes))
    dense[-1] = 0
    return dense.astype(np.float32)


def sampler_of(dense):
    return NeighborSampler(Graph(dense, directed=True))


@pytest.mark.parametrize("seed", range(5))
def test_blocks_hold_distinct_real_edges_up_to_the_fanout(seed):
    dense, seeds = weighted(seed=seed), np.array([29, 3, 11])
    blocks = sampler_of(dense).blocks(seeds, [4, 2], seed)
    targets = seeds
    for block, fanout in zip(blocks[::-1], [4, 2], strict=True):
        np.testing.assert_array_equal(block.rows[: len(targets)], targets)
        assert block.adjacency.shape == (len(targets), len(set(block.rows)))
        assert set(range(len(targets), len(block.rows))) <= set(block.adjacency.indices)
        np.testing.assert_allclose(block.degrees, (dense.sum(1) - dense.diagonal())[block.rows], rtol=1e-5)
        np.testing.assert_array_equal(block.loops, dense.diagonal()[block.rows])
        for place, (node, row) in enumerate(zip(targets, block.adjacency.toarray(), strict=True)):
            assert row[place] == dense[node, node]
            row[place] = 0
            others = np.count_nonzero(np.delete(dense[node], node))
            assert np.count_nonzero(row) == min(others, fanout)
            expected = dense[node, block.rows[row != 0]] * max(others / fanout, 1)
            np.testing.assert_allclose(row[row != 0], expected, rtol=1e-5)
        targets = block.rows


@pytest.mark.parametrize("loop", [None, 0, 2, 5])
def test_every_set_of_neighbours_is_equally_likely(loop):
    node = 6 if loop is None else loop
    dense = np.zeros((7, 7), np.float32)
    dense[node, :6] = 1
    edges = sampler_of(dense).edges_into(np.full(6000, node), 3, np.random.default_rng(0))
    drawn = Counter(frozenset(row) - {node} for row in edges.indices.reshape(6000, -1).tolist())
    assert set(drawn) == set(map(frozenset, combinations(set(range(6)) - {node}, 3)))
    assert stats.chisquare(list(drawn.values())).pvalue > 0.001


def test_a_seed_fixes_the_draw():
    sampler = sampler_of(weighted())
    first, same, other = (sampler.blocks([0, 1], [2, 2], seed)[0].rows.tolist() for seed in (1, 1, 2))
    assert first == same != other


@pytest.mark.parametrize("cut", ["blocks", "subgraph"])
def test_hidden_pairs_lose_their_edges_both_ways_and_their_degrees(cut):
    dense, seeds = weighted(density=0.8), np.array([7, 2, 9, 4])
    hidden, sampler = np.array([[0, 1], [1, 0], [3, 1]]), sampler_of(dense)
    if cut == "blocks":
        blocks = sampler.blocks(seeds, [None, None], hidden=hidden)
    else:
        blocks = [sampler.subgraph([*seeds, *np.setdiff1d(range(30), seeds)], hidden)]
    assert np.array_equal(sampler.adjacency.toarray(), dense)
    dense[[7, 2, 4, 2], [2, 7, 2, 4]] = 0
    for adjacency, rows, degrees, _ in blocks:
        np.testing.assert_array_equal(adjacency.toarray(), dense[rows[: adjacency.shape[0]]][:, rows])
        np.testing.assert_allclose(degrees, (dense.sum(1) - dense.diagonal())[rows], rtol=1e-5)


def test_a_refused_draw_leaves_the_sampler_sound():
    sampler = sampler_of(weighted())
    expected = sampler.blocks([5], [None])[0].rows
    with pytest.raises(ValueError, match="row 1 repeats"):
        sampler.blocks([1, 2, 1], [2])
    with pytest.raises(ValueError, match="out of range"):
        sampler.blocks([30], [2])
    for fanouts in ([0], [2.5], 3, [-2]):
        with pytest.raises(ValueError, match="fanouts must list"):
            sampler.blocks([1], fanouts)
    np.testing.assert_array_equal(sampler.blocks([5], [-1])[0].rows, expected)


def test_k_hops_are_the_nodes_that_reach_the_seeds():
    dense, seeds = weighted(60, 0.03), np.array([8, 59, 2])
    sampler = sampler_of(dense)
    rows = KHop(2)(sampler, seeds, np.random.default_rng(0))
    distances = sp.csgraph.shortest_path(dense, unweighted=True, indices=seeds).min(0)
    assert rows[:3].tolist() == seeds.tolist()
    assert sorted(rows) == np.flatnonzero(distances <= 2).tolist()
    inside = dense[rows][:, rows]
    block = sampler.subgraph(rows)
    np.testing.assert_array_equal(block.adjacency.toarray(), inside)
    np.testing.assert_allclose(block.degrees, inside.sum(1) - inside.diagonal(), atol=1e-5)
    assert len(KHop([2, 1])(sampler_of(weighted()), seeds[:1], np.random.default_rng(0))) <= 5


def test_walks_go_against_the_edges_and_end_at_seeds():
    path = NeighborSampler(Graph.from_edges([*range(9), 8], [*range(1, 10), 8], num_nodes=10, directed=True))
    rows = RandomWalks(length=3, count=2)(path, np.array([9, 6, 1]), np.random.default_rng(0))
    assert rows.tolist() == [9, 6, 1, 8, 5, 0, 7, 4, 3]


def test_weights_and_loops_that_appear_only_in_a_later_batch_are_kept():
    dense = np.zeros((6, 6), np.float32)
    dense[0, 1:3], dense[3, 3:] = 1, [5, 2, 2]
    sampler = sampler_of(dense)
    assert sampler.blocks([0], [1])[0].adjacency.toarray().tolist() == [[0, 2]]
    (later,) = sampler.blocks([3], [1])
    assert (later.adjacency.toarray().tolist(), later.loops.tolist()) == ([[5, 4]], [5, 0])
