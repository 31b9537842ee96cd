import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from tfgnn_zoo.graph import Graph


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_edges_keep_their_direction_and_weight(kind):
    network = kind()
    network.add_nodes_from(["z", (0, 1), 5, "alone"])
    network.add_weighted_edges_from([("z", 5, 2), (5, (0, 1), 0.5), (5, 5, 3)])
    graph = Graph.from_networkx(network)
    assert graph.ids.tolist() == list(network)
    np.testing.assert_array_equal(graph.adjacency.toarray().T, nx.to_numpy_array(network))
    assert type(graph.to_networkx()) is kind
    assert nx.utils.graphs_equal(graph.to_networkx(), network)


def test_parallel_edges_count_once_unless_merged():
    network = nx.MultiGraph([(0, 1), (1, 0)])
    assert Graph.from_networkx(network).adjacency[0, 1] == 1
    assert Graph.from_networkx(network, merge="sum").adjacency[0, 1] == 2


@pytest.mark.parametrize("kind", [np.array, sp.csr_array, pd.DataFrame])
def test_node_data_makes_the_round_trip(kind):
    features = [[1, 2], [3, 0], [5, 6]]
    graph = Graph.from_edges([0], [1], features=kind(features), labels=["x", "", "y"], node_types=[0, 1, 1])
    network = graph.to_networkx(features=True)
    assert dict(network.nodes(data="label")) == {0: "x", 1: None, 2: "y"}
    names = ["0", "1"] if kind is pd.DataFrame else "features"
    back = Graph.from_networkx(network, features=names, label="label", node_types="bipartite")
    np.testing.assert_array_equal(back.features, features)
    assert (back.labels.tolist(), back.node_types.tolist()) == ([0, -1, 1], [0, 1, 1])


def test_a_partly_labelled_multi_label_graph_makes_the_round_trip():
    graph = Graph.from_edges([0], [1], labels=[[np.nan, np.nan], [1, 0]])
    np.testing.assert_array_equal(
        Graph.from_networkx(graph.to_networkx(), label="label").labels, graph.labels
    )


@pytest.mark.parametrize("option", [{"label": "x"}, {"features": "x"}, {"features": ["x"]}, {"weight": "x"}])
def test_a_misspelt_attribute_is_refused(option):
    with pytest.raises(ValueError, match="attribute 'x'"):
        Graph.from_networkx(nx.karate_club_graph(), **option)
