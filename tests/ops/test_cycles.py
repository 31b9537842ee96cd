import networkx as nx
import numpy as np
import pytest

from tests.preprocessing.graphs import block_of, every_graph, four_cycles, per_node, simple
from tfgnn_zoo import Graph, ops, tensors
from tfgnn_zoo.ops import cycles


@every_graph
@pytest.mark.parametrize("chunk, backend", [(1, "csr"), (2**18, "csr"), (50, "segment")])
def test_counts_match_networkx_however_the_paths_are_cut(features, adjacency, chunk, backend, monkeypatch):
    monkeypatch.setattr(cycles, "_CHUNK", chunk)
    graph, block = simple(adjacency), block_of(adjacency)
    with ops.use_backend(backend):
        np.testing.assert_array_equal(ops.triangles(block), per_node(nx.triangles(graph)))
        np.testing.assert_array_equal(ops.four_cycles(block), four_cycles(graph))
        np.testing.assert_allclose(ops.clustering(block), per_node(nx.clustering(graph)), rtol=1e-6)


def test_two_hubs_cost_no_more_than_their_edges_and_counts_pass_32_bits():
    leaves = 100_000
    source, target = [0, *np.repeat([0, 1], leaves)], [1, *np.tile(2 + np.arange(leaves), 2)]
    block = tensors.to_block(Graph.from_edges(source, target, num_nodes=leaves + 2).adjacency)
    assert ops.triangles(block).numpy().tolist() == [leaves] * 2 + [1] * leaves
    assert ops.four_cycles(block).numpy().tolist() == [leaves * (leaves - 1) // 2] * 2 + [leaves - 1] * leaves


def test_counts_on_a_real_graph_match_the_powers_of_its_adjacency(dataset):
    adjacency = dataset("pubmed").adjacency
    block = tensors.to_block(adjacency)
    plain = adjacency.astype("int64")
    plain.setdiag(0)
    square, degrees = plain @ plain, plain.sum(1)
    np.testing.assert_array_equal(ops.triangles(block), (square * plain).sum(1) // 2)
    retraced = degrees**2 + plain @ degrees - degrees  # Closed walks of four edges that are no cycle.
    np.testing.assert_array_equal(ops.four_cycles(block), ((square * square).sum(1) - retraced) // 2)
