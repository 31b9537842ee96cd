"""What the preprocessing layers over a graph share."""

from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.calling import TakesGraphs


class GraphTransform(TakesGraphs):
    """A layer from `(features, adjacency)` to the same pair. A subclass implements `transform`.

    For a batch of disjoint graphs, call it with `graph_index=`, each node's graph counted from 0. The same
    index serves every layer in a list: nodes that an earlier one added belong to their sources' graph.
    """

    augments = False  # Whether it is random, and so runs in each training step and at no other time.
    reads_edges = True  # Whether it needs a whole graph's adjacency, and not a block of it.

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32", "autocast": False})

    def transform(
        self, features: ops.Features, block: ops.Block, graph_index: tf.Tensor
    ) -> tuple[ops.Features, ops.Block]:
        """Returns the new features and block. `graph_index` is int32, with an entry for every node."""
        raise NotImplementedError

    def output_width(self, width: int) -> int:
        return width

    def call(
        self, features: ops.Features, adjacency: Any, training: bool = False, graph_index: Any = None
    ) -> tuple[ops.Features, Any]:
        if self.augments and not training:
            return features, adjacency
        width = features.shape[-1]
        features, (block,) = ops.as_blocks(ops.cast(features, tf.float32), adjacency)
        nodes = ops.num_rows(features)
        message = f"{type(self).__name__} needs a whole graph's square adjacency, but its shape is"
        whole = (
            [ops.require(block.num_targets == nodes, message, block.adjacency.dense_shape)]
            if self.reads_edges
            else []
        )
        with tf.control_dependencies(whole):
            block = block.with_weights(tf.identity(block.weights))
        features, block = self.transform(features, block, graph_of_every_node(graph_index, block, nodes))
        # A sparse tensor forgets its width when it is rebuilt in a trace.
        features.set_shape([None, width and self.output_width(width)])
        return features, block if isinstance(adjacency, ops.Block) else block.adjacency

    def compute_output_spec(self, features: Any, adjacency: Any, **options: Any) -> tuple[Any, Any]:
        return (
            keras.KerasTensor((None, self.output_width(features.shape[-1])), sparse=features.sparse),
            keras.KerasTensor((None, None), sparse=True),
        )


class RandomDrop(GraphTransform):
    """Hides a share `rate` of something in each training step, drawn with `seed_generator`."""

    augments = True

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = arguments.rate(f"The rate of {type(self).__name__}", rate)
        self.seed_generator = keras.random.SeedGenerator()
        self.built = True

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"rate": self.rate}


def graph_of_every_node(graph_index: Any, block: ops.Block, nodes: tf.Tensor) -> tf.Tensor:
    """Extends `graph_index` to the nodes that preprocessing added."""
    if graph_index is None:
        return tf.zeros([nodes], tf.int32)
    given = tf.cast(graph_index, tf.int32)
    count = tf.size(given)
    message = "graph_index must number each node's graph from 0. Its length and the node count are"
    with tf.control_dependencies(
        [ops.require(tf.reduce_all(given >= 0) & (count <= nodes), message, count, nodes)]
    ):
        known = tf.pad(given, [[0, nodes - count]], constant_values=-1)
    inherited = tf.math.unsorted_segment_max(tf.gather(known, block.source), block.target, nodes)[count:]
    # An added node without sources gets a graph of its own kind, where it cannot affect a real one.
    return tf.concat([given, tf.where(inherited < 0, ops.num_graphs(given), inherited)], 0)
