import dataclasses

import numpy as np
import pandas as pd
import pytest

from tfgnn_zoo import splits
from tfgnn_zoo.graph import Graph


def random_graph(directed=False):
    source, target = np.random.default_rng(0).integers(30, size=(2, 300))
    return Graph.from_edges(source, target, weight=source + target + 1, directed=directed, labels=range(30))


def as_set(pairs):
    return set(map(tuple, pairs.tolist()))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_held_out_edges_are_hidden_both_ways_and_nothing_else_is(directed, seed):
    graph = random_graph(directed)
    split = splits.edges(graph, validation=0.1, test=0.2, seed=seed)
    parts = split.train, split.validation, split.test
    listed = sorted(np.vstack(parts).tolist())
    assert listed == sorted([u, v] for u, v in zip(*graph.edges()[:2], strict=True) if u != v)

    links = [as_set(np.sort(part)) for part in parts]
    total = len(set.union(*links))
    assert sum(map(len, links)) == total
    assert [len(part) for part in links[1:]] == [round(0.1 * total), round(0.2 * total)]

    expected = graph.adjacency.toarray()
    assert expected.diagonal().any()
    for u, v in links[1] | links[2]:
        expected[u, v] = expected[v, u] = 0
    np.testing.assert_array_equal(split.train_graph.adjacency.toarray(), expected)
    np.testing.assert_array_equal(split.train_graph.labels, graph.labels)


def test_the_checksum_identifies_the_held_out_edges():
    split = splits.edges(random_graph(), seed=4)
    assert splits.edges(random_graph(), **split.settings).checksum == split.checksum
    others = [
        splits.edges(random_graph(), **split.settings | change) for change in ({"seed": 5}, {"test": 0})
    ]
    swapped = dataclasses.replace(split, validation=split.test, test=split.validation)
    assert len({other.checksum for other in [split, swapped, *others]}) == 4
    with pytest.raises(AttributeError):
        split.test = split.train
    with pytest.raises(ValueError, match="read-only"):
        split.test[0] = 0


@pytest.mark.parametrize("as_time", [np.array, lambda days: pd.to_datetime(days, unit="D", utc=True)])
@pytest.mark.parametrize("directed", [False, True])
def test_the_newest_edges_are_held_out_and_a_repeat_dates_from_its_first_time(as_time, directed):
    source, target, days = [3, 0, 1, 2, 1, 4], [4, 1, 2, 3, 0, 4], [5, 1, 7, 2, 9, 10]
    graph = Graph.from_edges(source, target, num_nodes=5, directed=directed)
    split = splits.edges(graph, validation=0.25, test=0.25, time=(source, target, as_time(days)))
    assert (split.validation.tolist(), split.test.tolist(), split.by_time) == ([[3, 4]], [[1, 2]], True)


@pytest.mark.parametrize(
    ("time", "message"),
    [
        ([1, 2, 3], "Times alone cannot be matched"),
        (([0, 1], [1, 2], [1, 2]), "between c and d has no time"),
        (([0, 1, 2], [1, 2, 3], [1, np.nan, 2]), "between b and c has no time"),
        (([0, 1, 2], [1, 2, 3], ["1/2/20", "1/10/20", "2/2/19"]), "to_datetime"),
    ],
)
def test_bad_times_are_refused(time, message):
    with pytest.raises(ValueError, match=message):
        splits.edges(Graph.from_edges([0, 1, 2], [1, 2, 3], ids=list("abcd")), time=time)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("part", ["validation", "test"])
def test_evaluation_negatives_are_fixed_non_edges(directed, part):
    split = splits.edges(random_graph(directed), validation=0.2, test=0.2)
    forbidden = split.graph.to_scipy().toarray() + np.eye(30) > 0
    if part == "validation":
        forbidden[tuple(split.test.T)] = forbidden[tuple(split.test.T[::-1])] = False
    pool, ranking = split.negatives(part), split.ranking(part)
    assert pool.shape == getattr(split, part).shape
    assert not forbidden[tuple(pool.T)].any()
    assert ranking.targets.shape == (len(ranking.sources), 500)
    assert not forbidden[ranking.sources[:, None], ranking.targets].any()
    np.testing.assert_array_equal(ranking.positives, getattr(split, part))
    np.testing.assert_array_equal(ranking.sources[ranking.source_index], ranking.positives[:, 0])
    np.testing.assert_array_equal(split.negatives(part), pool)
    np.testing.assert_array_equal(split.ranking(part).targets, ranking.targets)


def test_validation_negatives_do_not_depend_on_test_edges():
    split = splits.edges(random_graph())
    known = split.graph.with_edges(*np.vstack([split.train, split.validation]).T)
    blind = dataclasses.replace(split, graph=known, test=split.test[:0])
    np.testing.assert_array_equal(blind.negatives("validation"), split.negatives("validation"))
    np.testing.assert_array_equal(blind.ranking("validation").targets, split.ranking("validation").targets)
    with pytest.raises(ValueError, match="no test edges"):
        blind.negatives("test")


def test_bipartite_pairs_run_from_side_0_and_a_saturated_source_is_not_ranked():
    sides = np.repeat([1, 0], [10, 2])
    graph = Graph.from_edges([*range(10), *range(8)], [10] * 10 + [11] * 8, node_types=sides)
    split = splits.edges(graph, test=0.6)
    for pairs in split.train, split.test, split.negatives("test"):
        assert as_set(sides[pairs]) == {(0, 1)}
    ranking = split.ranking("test")
    assert set(split.test[:, 0]) == {10, 11}
    assert (set(ranking.positives[:, 0]), set(ranking.targets.ravel())) == ({11}, {8, 9})
