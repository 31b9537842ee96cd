import networkx as nx
import numpy as np
import pytest

from tests.preprocessing.graphs import block_of, directed, every_graph, per_node, without_loops
from tfgnn_zoo import ops


@every_graph
@pytest.mark.parametrize("weight", ["weight", None])
def test_degrees_match_networkx(features, adjacency, weight):
    graph, block = directed(without_loops(adjacency)), block_of(adjacency)
    for outgoing, expected in [(False, graph.in_degree), (True, graph.out_degree)]:
        actual = ops.degrees(block, outgoing, weighted=bool(weight))
        np.testing.assert_allclose(actual, per_node(expected(weight=weight)), rtol=1e-5)


@every_graph
@pytest.mark.parametrize("damping, backend", [(0.85, "csr"), (0.5, "segment"), (0, "csr")])
def test_pagerank_matches_networkx(features, adjacency, damping, backend):
    expected = per_node(nx.pagerank(directed(adjacency), damping, tol=1e-10, max_iter=1000))
    with ops.use_backend(backend):
        np.testing.assert_allclose(ops.pagerank(block_of(adjacency), damping), expected, rtol=2e-5)
