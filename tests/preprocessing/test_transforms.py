"""What every preprocessing layer over a graph must do."""

import keras
import networkx as nx
import numpy as np
import pytest
import scipy.linalg
import tensorflow as tf

from tests.layers.cases import WIDTH, random_graph, unsorted
from tests.preprocessing import graphs
from tests.preprocessing.graphs import directed, per_node, simple, with_zero_entries, without_loops
from tfgnn_zoo import ops
from tfgnn_zoo import preprocessing as layers


def appending(columns):
    return lambda x, a: (np.column_stack([x, *columns(a)]), a)


def row_normalized(x, a):
    return x / np.maximum(np.abs(x).sum(1, keepdims=True), 1e-30), a


def projection(x, a):
    both_ways = without_loops(np.maximum(a, a.T))
    return x, without_loops(both_ways @ both_ways)


def virtual_node(x, a):
    joined = np.pad(a, (0, 1), constant_values=1)
    joined[-1, -1] = 0
    return np.pad(x, [(0, 1), (0, 0)]), joined


def pagerank(a):
    return [np.log(len(a) * per_node(nx.pagerank(directed(a), 0.7, tol=1e-10)))]


CASES = {
    "row_normalize": (layers.RowNormalize(), row_normalized),
    "constant": (layers.Constant(), appending(lambda a: [np.ones(len(a))])),
    "degree": (layers.Degree(), appending(lambda a: [np.log1p(without_loops(a).sum(1))])),
    "degree_both": (
        layers.Degree("both", weighted=False),
        appending(lambda a: [np.log1p(np.count_nonzero(without_loops(a), axis)) for axis in (1, 0)]),
    ),
    "pagerank": (layers.PageRank(0.7), appending(pagerank)),
    "clustering": (layers.ClusteringCoefficient(), appending(lambda a: [per_node(nx.clustering(simple(a)))])),
    "cycles": (
        layers.CycleCounts([4, 3]),
        appending(lambda a: np.log1p([graphs.four_cycles(simple(a)), per_node(nx.triangles(simple(a)))])),
    ),
    "two_hop": (layers.VirtualEdges(), lambda x, a: (x, a + without_loops(a @ a))),
    "projection": (layers.VirtualEdges("projection"), projection),
    "virtual_node": (layers.VirtualNode(), virtual_node),
}
every_layer = pytest.mark.parametrize("layer, equation", CASES.values(), ids=CASES)


def assert_all_close(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ops.dense(got), wanted, atol=2e-5, rtol=1e-5, equal_nan=False)


@every_layer
@pytest.mark.parametrize("sparse", [False, True])
def test_a_restored_and_traced_layer_matches_its_equation_at_any_size(layer, equation, sparse):
    layer = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
    spec = (tf.SparseTensorSpec if sparse else tf.TensorSpec)([None, WIDTH])

    @tf.function(input_signature=[spec, tf.SparseTensorSpec([None, None])], autograph=False)
    def run(features, adjacency):
        features, adjacency = layer(features, adjacency)
        assert features.shape[1] == layer.output_width(WIDTH)
        assert isinstance(features, tf.SparseTensor) == sparse
        return features, adjacency

    for seed, (nodes, density) in enumerate([(4, 0), (9, 0.2), (12, 0.6)]):
        features, adjacency = random_graph(seed, nodes, density)
        features[1] = 0
        actual = run(unsorted(features) if sparse else features, with_zero_entries(adjacency))
        assert_all_close(actual, equation(features, adjacency))


@every_layer
def test_a_block_comes_back_in_row_order_with_its_degrees(layer, equation):
    features, adjacency = random_graph(3)
    _, block = layer(features, graphs.block_of(adjacency))
    _, expected = equation(features, adjacency)
    assert (np.diff(block.target) >= 0).all()
    assert_all_close(
        block, [expected, range(len(expected)), without_loops(expected).sum(1), np.diag(expected)]
    )


@every_layer
@pytest.mark.parametrize("after_virtual_node", [False, True])
def test_a_graph_in_a_batch_gets_what_it_would_alone(layer, equation, after_virtual_node):
    parts = [random_graph(4, 5, 0.6), random_graph(5, 4, 0), random_graph(6, 9, 0.3)]
    graph_index = np.repeat(range(3), [5, 4, 9])
    features = np.concatenate([x for x, _ in parts])
    adjacency = unsorted(scipy.linalg.block_diag(*[a for _, a in parts]))
    for step in [layers.VirtualNode()] * after_virtual_node + [layer]:
        features, adjacency = step(features, adjacency, graph_index=graph_index)

    owners = np.append(graph_index, np.arange(len(features) - len(graph_index)) % 3)
    adjacency = ops.dense(adjacency).numpy()
    assert not adjacency[owners[:, None] != owners].any()
    for number, part in enumerate(parts):
        own = owners == number
        expected = equation(*(virtual_node(*part) if after_virtual_node else part))
        assert_all_close([features[own], adjacency[own][:, own]], expected)


@pytest.mark.parametrize("name", [name for name in CASES if name not in ("row_normalize", "constant")])
def test_part_of_a_graph_is_refused(name):
    features, adjacency = random_graph(7)
    with pytest.raises(tf.errors.InvalidArgumentError, match="whole graph"):
        CASES[name][0](features, unsorted(adjacency[:4]))


@pytest.mark.parametrize("graph_index", [[0] * 10, [0] * 8 + [-1]])
def test_a_graph_index_that_does_not_fit_is_refused(graph_index):
    features, adjacency = random_graph(7)
    with pytest.raises(tf.errors.InvalidArgumentError, match="graph_index must"):
        layers.PageRank()(features, unsorted(adjacency), graph_index=np.array(graph_index))


@pytest.mark.parametrize(
    "layer, argument",
    [
        (layers.Degree, "up"),
        (layers.PageRank, 1),
        (layers.CycleCounts, [5]),
        (layers.CycleCounts, 3),
        (layers.VirtualEdges, "three_hop"),
        (layers.EdgeDropout, 1),
        (layers.NodeDropout, 1),
    ],
)
def test_a_bad_argument_is_refused(layer, argument):
    with pytest.raises(ValueError, match="must"):
        layer(argument)
