"""Our layers against TF-GNN's, with copied weights. docs/tf-gnn.md lists the conventions that differ."""

import importlib

import numpy as np
import pytest
import scipy.sparse as sp
import tensorflow as tf

from tests.interop.graphs import one_way
from tfgnn_zoo import Graph, layers, tensors
from tfgnn_zoo.interop import to_graph_tensor

WEIGHTED, PLAIN = one_way(), one_way(weighted=False)


@pytest.fixture
def models(tfgnn):
    return lambda name: importlib.import_module(f"tensorflow_gnn.models.{name}")


def tensor_of(graph):
    return to_graph_tensor(graph).replace_features(node_sets={"nodes": {"hidden_state": graph.features}})


def ours(layer, graph):
    """Gives the layer random weights, so that no bias is zero, and returns its output."""
    layer.build(graph.features.shape)
    rng = np.random.default_rng(0)
    layer.set_weights([rng.normal(size=weight.shape) for weight in layer.weights])
    return layer(graph.features, tensors.to_tensor(graph.adjacency)).numpy()


def theirs(layer, weights, *args, **kwargs):
    layer(*args, **kwargs)
    layer.set_weights([np.asarray(weight) for weight in weights])
    return layer(*args, **kwargs)


def agree(first, second):
    return np.allclose(first, second, atol=1e-4)


@pytest.mark.parametrize(
    ("graph", "normalization", "options", "same"),
    [
        (WEIGHTED, "symmetric", {"add_self_loops": True, "degree_normalization": "in_in"}, True),
        (WEIGHTED, "mean", {"degree_normalization": "in"}, True),
        (WEIGHTED, "symmetric", {"add_self_loops": True}, False),
        (
            Graph.from_edges(*PLAIN.edges()[:2], features=PLAIN.features),
            "symmetric",
            {"add_self_loops": True},
            True,
        ),
        (one_way(loops=True), "symmetric", {"add_self_loops": True, "degree_normalization": "in_in"}, False),
        (
            Graph(WEIGHTED.adjacency / 9, directed=True, features=WEIGHTED.features),
            "mean",
            {"degree_normalization": "in"},
            False,
        ),
    ],
    ids=["directed", "mean", "out-degrees", "undirected", "second self loop", "degrees below 1"],
)
def test_gcn(models, graph, normalization, options, same):
    layer = layers.GCNConv(4, "relu", normalization=normalization)
    output = ours(layer, graph)
    other = models("gcn").GCNConv(4, edge_weight_feature_name="weight", **options)
    assert agree(output, theirs(other, layer.weights, tensor_of(graph), edge_set_name="edges")) == same


@pytest.mark.parametrize(
    ("aggregator", "graph", "same"),
    [("mean", PLAIN, True), ("mean", WEIGHTED, False), ("pool", WEIGHTED, True)],
)
def test_graph_sage(tfgnn, models, aggregator, graph, same):
    layer = layers.SAGEConv(4, aggregator, activation="relu", normalize=True, aggregator_units=6)
    output, sage = ours(layer, graph), models("graph_sage")
    if aggregator == "mean":
        other, weights = sage.GraphSAGEAggregatorConv(units=4, receiver_tag=tfgnn.TARGET), []
    else:
        other = sage.GraphSAGEPoolingConv(units=4, hidden_units=6, receiver_tag=tfgnn.TARGET)
        weights = [layer.pool_kernel, layer.pool_bias]
    pooled = theirs(other, [*weights, layer.neighbor_kernel], tensor_of(graph), edge_set_name="edges")
    inputs = tf.constant(graph.features), {"edges": pooled}, {}
    state = theirs(sage.GraphSAGENextState(units=4), [layer.bias, layer.self_kernel], inputs)
    assert agree(output, state["hidden_state"]) == same


def test_graph_sage_with_the_gcn_aggregator(tfgnn, models):
    layer = layers.SAGEConv(4, "gcn", activation="relu")
    output = ours(layer, PLAIN)
    other = models("graph_sage").GCNGraphSAGENodeSetUpdate(
        edge_set_names=["edges"], receiver_tag=tfgnn.TARGET, units=4, use_bias=True, share_weights=True
    )
    state = theirs(other, [layer.bias, layer.neighbor_kernel], tensor_of(PLAIN), node_set_name="nodes")
    assert agree(output, state["hidden_state"])


@pytest.mark.parametrize(("merge", "loops"), [("concat", True), ("mean", True), ("concat", False)])
def test_gat_v2(tfgnn, models, merge, loops):
    layer = layers.GATv2Conv(4, heads=3, concat=merge == "concat", activation="relu")
    output = ours(layer, WEIGHTED)
    graph = Graph(WEIGHTED.adjacency + loops * sp.eye_array(30), directed=True, features=WEIGHTED.features)
    other = models("gat_v2").GATv2Conv(
        num_heads=3, per_head_channels=4, receiver_tag=tfgnn.TARGET, heads_merge_type=merge
    )
    # TF-GNN's bias on the values reaches both the output and the attention, where the query's undoes it.
    value_bias = np.resize(layer.bias.numpy(), 12)
    query = layer.target_kernel, layer.attention_bias - value_bias
    weights = [*query, layer.kernel, value_bias, layer.attention.numpy().T]
    assert agree(output, theirs(other, weights, tensor_of(graph), edge_set_name="edges")) == loops
