"""Several graphs run as one, in such a way that none can tell."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.graph import Graph, disjoint_union


class JoinedGraphs(Graph):
    """A disjoint union that remembers each node's graph, and the id that the node has there."""

    graph_index: np.ndarray

    def __init__(self, union: Graph, graph_index: np.ndarray, ids: np.ndarray) -> None:
        self.__dict__.update(vars(union), graph_index=graph_index, ids=ids)

    @classmethod
    def of(cls, graphs: Sequence[Graph]) -> Self:
        graph_index = np.repeat(np.arange(len(graphs)), [graph.num_nodes for graph in graphs])
        ids = np.concatenate([graph.ids for graph in graphs], dtype=object)
        return cls(disjoint_union(graphs), graph_index, ids)

    @property
    def ids_are_places(self) -> bool:
        """Whether there are several graphs, and each just numbers its nodes from 0."""
        places = np.arange(self.num_nodes) - np.searchsorted(self.graph_index, self.graph_index)
        return bool(self.graph_index[-1] and (self.ids == places).all())


def as_one(data: Graph | Sequence[Graph]) -> Graph:
    """Joins a list of graphs. If some have a split, every node of the others is a training node."""
    if isinstance(data, Graph):
        return data
    if any(graph.split for graph in data):
        data = [graph if graph.split else graph.with_split(np.arange(graph.num_nodes)) for graph in data]
    return JoinedGraphs.of(data)


def places_within(graph_index: tf.Tensor) -> tf.Tensor:
    """Returns the row that each node would have if its graph were alone."""
    order = tf.argsort(graph_index, stable=True)
    ordered = tf.gather(graph_index, order)
    places = tf.range(tf.size(order)) - tf.searchsorted(ordered, ordered)
    return tf.gather(places, tf.math.invert_permutation(order))


def checked_graph_index(graph_index: tf.Tensor, block: ops.Block) -> tf.Tensor:
    """Holds a request to the rules of `GraphCollection`."""
    count = tf.size(graph_index)
    rule = "graph_index must give the graph of each node, counting up from 0 without gaps. It is"
    steps = graph_index[1:] - graph_index[:-1]
    conditions = count == block.num_targets, graph_index[:1] == 0, (steps == 0) | (steps == 1)
    with tf.control_dependencies([ops.require(condition, rule, graph_index) for condition in conditions]):
        graph_index = tf.cast(graph_index, tf.int32)
    crossing = tf.gather(graph_index, block.source) != tf.gather(graph_index, block.target)
    crossing &= block.weights != 0
    message = "An edge joins two graphs of graph_index. The sources of such edges are"
    with tf.control_dependencies([ops.require(~crossing, message, tf.boolean_mask(block.source, crossing))]):
        return tf.identity(graph_index)
