"""Awkward graphs for the preprocessing tests, in the forms that the package and NetworkX take."""

import networkx as nx
import numpy as np
import pytest
import tensorflow as tf

from tests.layers.cases import random_graph
from tfgnn_zoo import ops

every_graph = pytest.mark.parametrize(
    "features, adjacency",
    [random_graph(seed, 14, density) for seed, density in enumerate([0, 0.1, 0.3, 0.8])],
    ids=["no_edges", "thin", "middling", "dense"],
)


def with_zero_entries(adjacency):
    """Returns a shuffled sparse tensor that also stores some of the zeros."""
    rng = np.random.default_rng(0)
    stored = (adjacency != 0) | (rng.random(adjacency.shape) < 0.2 * adjacency.any())
    indices = rng.permutation(np.argwhere(stored))
    return tf.SparseTensor(indices, adjacency[tuple(indices.T)].astype("float32"), adjacency.shape)


def block_of(adjacency):
    return ops.as_blocks(tf.ones((len(adjacency), 1)), with_zero_entries(adjacency))[1][0]


def directed(adjacency):
    return nx.from_numpy_array(adjacency.T, create_using=nx.DiGraph)


def without_loops(adjacency):
    return adjacency * (1 - np.eye(len(adjacency)))


def simple(adjacency):
    return nx.Graph(directed(without_loops(adjacency)))


def per_node(values):
    return np.array([value for _, value in sorted(dict(values).items())])


def four_cycles(graph):
    cycles = [cycle for cycle in nx.simple_cycles(graph, 4) if len(cycle) == 4]
    return np.bincount(np.array(cycles, int).ravel(), minlength=len(graph))
