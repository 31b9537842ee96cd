"""The layers and graphs that the contract tests run over."""

from functools import partial

import keras
import numpy as np
import tensorflow as tf

from tests.layers import equations
from tfgnn_zoo.layers import (
    APPNPConv,
    ChebConv,
    GATConv,
    GATv2Conv,
    GCNConv,
    GINConv,
    MessagePassing,
    SAGEConv,
)

WIDTH = 5


@keras.saving.register_keras_serializable(package="tests")
class DifferenceConv(MessagePassing):
    def __init__(self, units, **kwargs):
        super().__init__(units, **kwargs)
        self.dense = keras.layers.Dense(units, "tanh")

    def message(self, source, target):
        return self.dense(source - target)


LAYERS = {
    "gcn": (partial(GCNConv, 3), equations.gcn),
    "gcn_widening": (partial(GCNConv, 8), equations.gcn),
    "gcn_mean": (partial(GCNConv, 3, normalization="mean", use_bias=False), equations.gcn),
    "cheb": (partial(ChebConv, 3, 3), equations.cheb),
    "cheb_lambda": (partial(ChebConv, 3, 2, lambda_max=1.5), equations.cheb),
    "sage_mean": (partial(SAGEConv, 6, normalize=True), equations.sage),
    "sage_gcn": (partial(SAGEConv, 3, "gcn"), equations.sage),
    "sage_pool": (partial(SAGEConv, 3, "pool", aggregator_units=4), equations.sage),
    "sage_pool_mean": (partial(SAGEConv, 3, "pool", pool="mean", aggregator_units=4), equations.sage),
    "sage_lstm": (partial(SAGEConv, 3, "lstm", aggregator_units=4, max_neighbors=3), equations.sage),
    "gat": (partial(GATConv, 3, heads=2), equations.gat),
    "gat_averaged": (partial(GATConv, 3, heads=3, concat=False), equations.gat),
    "gat_v2": (partial(GATv2Conv, 3, heads=2), equations.gat),
    "gin": (partial(GINConv, 3, hidden_units=4, learn_epsilon=True), equations.gin),
    "appnp": (partial(APPNPConv, 3, hops=3, teleport=0.2), equations.appnp),
    "passing_sum": (partial(MessagePassing, 3, combine="concat"), equations.message_passing),
    "passing_max": (partial(MessagePassing, 3, "max", combine=None), equations.message_passing),
    "custom_mean": (partial(DifferenceConv, 3, aggregator="mean"), equations.difference),
    "custom_max": (partial(DifferenceConv, 3, aggregator="max"), equations.difference),
}


def make_layer(name, **options):
    """Returns a built layer whose weights, the biases too, are all non-zero."""
    layer = LAYERS[name][0](activation="tanh", **options)
    layer.build((None, WIDTH))
    rng = np.random.default_rng(1)
    for variable in layer.trainable_weights:
        variable.assign(rng.normal(scale=0.5, size=variable.shape))
    return layer


def expected_output(name, layer, features, adjacency):
    return equations.finished(layer, LAYERS[name][1](layer, tf.cast(features, tf.float64), adjacency))


def random_graph(seed, nodes=9, density=0.4):
    """A directed, weighted graph with some self loops, in which node 2 and the last node are isolated."""
    rng = np.random.default_rng(seed)
    adjacency = rng.uniform(0.2, 2, (nodes, nodes)) * (rng.random((nodes, nodes)) < density)
    adjacency[0, 0] = 1.5 * bool(density)
    adjacency[[2, -1]] = adjacency[:, [2, -1]] = 0
    features = rng.normal(size=(nodes, WIDTH)) * (rng.random((nodes, WIDTH)) < 0.8)
    return features.astype("float32"), adjacency.astype("float32").astype("float64")


def unsorted(matrix):
    indices = np.random.default_rng(2).permutation(np.argwhere(matrix))
    return tf.SparseTensor(indices, matrix[tuple(indices.T)].astype("float32"), matrix.shape)
