import networkx as nx
import numpy as np
import pytest
import tensorflow as tf

from tests.layers.cases import unsorted
from tfgnn_zoo import Graph, ops, tensors
from tfgnn_zoo.preprocessing import VirtualEdges


def transformed(layer, adjacency):
    return ops.dense(layer(tf.ones((len(adjacency), 1)), unsorted(adjacency))[1]).numpy()


def test_two_hop_edges_are_those_of_the_graphs_square():
    graph = nx.gnm_random_graph(30, 35, seed=0)
    actual = transformed(VirtualEdges(), nx.to_numpy_array(graph))
    np.testing.assert_array_equal(actual != 0, nx.to_numpy_array(nx.power(graph, 2), range(30)))


@pytest.mark.parametrize("one_way", [False, True])
def test_the_projection_counts_shared_neighbours_on_each_side(one_way):
    graph = nx.bipartite.random_graph(8, 12, 0.25, seed=0)
    sides = [nx.bipartite.weighted_projected_graph(graph, side) for side in (range(8), range(8, 20))]
    adjacency = nx.to_numpy_array(graph, range(20))
    actual = transformed(VirtualEdges("projection"), np.tril(adjacency) if one_way else adjacency)
    np.testing.assert_array_equal(actual, nx.to_numpy_array(nx.union(*sides), range(20)))


@pytest.mark.parametrize("kind", ["two_hop", "projection"])
@pytest.mark.parametrize("traced", [False, True])
def test_a_hub_is_refused_and_named_before_its_paths_are_made(kind, traced):
    nodes = 200_001
    star = Graph.from_edges(np.full(nodes - 1, 7), np.delete(np.arange(nodes), 7), num_nodes=nodes)
    layer = tf.function(VirtualEdges(kind), autograph=False) if traced else VirtualEdges(kind)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"max_paths=20000000.*\[7\] \[40000000000\]"):
        layer(tf.ones((nodes, 1)), tensors.to_block(star.adjacency))


def test_the_limit_is_on_the_number_of_paths():
    path = nx.to_numpy_array(nx.path_graph(3))  # 1 + 4 + 1 paths, the round trips included.
    assert np.count_nonzero(transformed(VirtualEdges(max_paths=6), path)) == 6
    with pytest.raises(tf.errors.InvalidArgumentError, match="max_paths=5"):
        transformed(VirtualEdges(max_paths=5), path)
