"""Layers that add edges and nodes, so that a message reaches further in one hop."""

from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.graph.adjacency import MIN_WEIGHT
from tfgnn_zoo.preprocessing.base import GraphTransform


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class VirtualEdges(GraphTransform):
    """Joins the nodes that are two edges apart. No node gains a self loop.

    Args:
        kind: `"two_hop"` gives A + A². `"projection"` replaces the edges by those between nodes that share a
            neighbour, in either direction: of a bipartite graph, that leaves the projection on each side.
            Either way, a path weighs the product of its edges, and the paths between two nodes are summed.
        max_paths: A graph with more paths of two edges is refused before any is made. A node with d
            neighbours is the middle of d² of them.
    """

    def __init__(self, kind: str = "two_hop", max_paths: int = 20_000_000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kind = arguments.one_of("kind", kind, ("two_hop", "projection"))
        self.max_paths = arguments.positive("max_paths", max_paths)

    def transform(
        self, features: ops.Features, block: ops.Block, graph_index: tf.Tensor
    ) -> tuple[ops.Features, ops.Block]:
        if self.kind == "projection":
            block = ops.whole_graph_block(ops.from_edges(*ops.undirected_edges(block), block.num_targets))
        adjacency = ops.two_step_adjacency(block, self.max_paths, one_step=self.kind == "two_hop")
        # A product of weights can underflow, which would drop the edge, or overflow.
        is_loop = adjacency.indices[:, 0] == adjacency.indices[:, 1]
        weights = tf.where(is_loop, adjacency.values, tf.maximum(adjacency.values, MIN_WEIGHT))
        block = ops.whole_graph_block(adjacency.with_values(weights))
        message = "The products of edge weights in VirtualEdges overflow float32. Rescale the weights."
        with tf.control_dependencies([ops.require(tf.math.is_finite(block.degrees), message)]):
            return features, block.with_weights(tf.identity(block.weights))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"kind": self.kind, "max_paths": self.max_paths}


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class VirtualNode(GraphTransform):
    """Adds a node to each graph, after all the others, joined both ways to each of the graph's nodes.

    Its features are zero and its edges weigh 1. Later layers take it for a node like any other.
    """

    def transform(
        self, features: ops.Features, block: ops.Block, graph_index: tf.Tensor
    ) -> tuple[ops.Features, ops.Block]:
        nodes, added = block.num_targets, ops.num_graphs(graph_index)
        real, virtual = tf.range(nodes), nodes + graph_index
        adjacency = ops.from_edges(
            tf.concat([block.target, real, virtual], 0),
            tf.concat([block.source, virtual, real], 0),
            tf.pad(block.weights, [[0, 2 * nodes]], constant_values=1),
            nodes + added,
        )
        if isinstance(features, tf.SparseTensor):
            shape = tf.stack([adjacency.dense_shape[0], features.dense_shape[1]])
            features = tf.SparseTensor(features.indices, features.values, shape)
        else:
            features = tf.pad(features, [[0, added], [0, 0]])
        return features, ops.whole_graph_block(adjacency)
