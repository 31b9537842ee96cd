import numpy as np
import pytest
import tensorflow as tf

from tests.tasks.links.graphs import KINDS, all_pairs, random_graph
from tfgnn_zoo import tensors
from tfgnn_zoo.tasks.links import neighbors


def as_matrix(entries, shape):
    matrix = np.zeros(shape, int)
    np.add.at(matrix, tuple(np.array(entries)), 1)
    return matrix


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("edges", [0, 1, 150])
def test_lists_and_common_neighbors_match_the_dense_matrix(kind, edges):
    graph = random_graph(kind, edges=edges)
    block, dense = tensors.to_block(graph.adjacency), graph.adjacency.toarray() > 0
    np.fill_diagonal(dense, False)
    both, nodes = dense | dense.T, tf.range(30, dtype=tf.int64)
    for make, expected in (
        (neighbors.incoming, dense),
        (neighbors.outgoing, dense.T),
        (neighbors.either_way, both),
    ):
        np.testing.assert_array_equal(as_matrix(make(block).of(nodes), (30, 30)), expected)
    source, target = all_pairs(graph).T
    common = neighbors.either_way(block).common(tf.constant(source), tf.constant(target))
    np.testing.assert_array_equal(as_matrix(common, (900, 30)), both[source] & both[target])


@pytest.mark.parametrize("kind", KINDS)
def test_hidden_edges_are_gone_in_both_directions(kind):
    graph = random_graph(kind, edges=300)
    pairs = np.column_stack(graph.edges()[:2])[::3]
    expected = graph.adjacency.toarray()
    expected[pairs[:, 0], pairs[:, 1]] = expected[pairs[:, 1], pairs[:, 0]] = 0
    block = neighbors.without(tensors.to_block(graph.adjacency), tf.constant(pairs))
    np.testing.assert_array_equal(tf.sparse.to_dense(block.adjacency), expected)
    np.fill_diagonal(expected, 0)
    np.testing.assert_array_equal(block.degrees, expected.sum(axis=1))
    np.testing.assert_array_equal(neighbors.incoming(block).counts, expected.sum(axis=1))


def test_a_pair_reads_only_its_shorter_list(monkeypatch):
    star = random_graph(nodes=1000).with_edges(np.zeros(999, int), np.arange(1, 1000))
    searched, find = [], neighbors._find
    monkeypatch.setattr(
        neighbors, "_find", lambda keys, wanted: searched.append(wanted) or find(keys, wanted)
    )
    lists = neighbors.incoming(tensors.to_block(star.adjacency))
    lists.common(*tf.constant([[0, 5], [7, 0]], tf.int64))
    assert [len(wanted) for wanted in searched] == [2]
