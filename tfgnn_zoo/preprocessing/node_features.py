"""Layers that append columns describing each node's place in the graph."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.preprocessing.base import GraphTransform

_DIRECTIONS = {"in": [False], "out": [True], "both": [False, True]}
_CYCLES = {3: ops.triangles, 4: ops.four_cycles}


class NodeFeatures(GraphTransform):
    """Appends columns to dense or sparse features. A subclass implements `measure`."""

    num_columns = 1

    def measure(self, block: ops.Block, graph_index: tf.Tensor) -> list[tf.Tensor]:
        """Returns `num_columns` float32 vectors, each with a value per node."""
        raise NotImplementedError

    def transform(
        self, features: ops.Features, block: ops.Block, graph_index: tf.Tensor
    ) -> tuple[ops.Features, ops.Block]:
        return append_columns(features, tf.stack(self.measure(block, graph_index), 1)), block

    def output_width(self, width: int) -> int:
        return width + self.num_columns


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class Constant(NodeFeatures):
    """Appends a column of ones."""

    reads_edges = False

    def measure(self, block: ops.Block, graph_index: tf.Tensor) -> list[tf.Tensor]:
        return [tf.ones_like(graph_index, tf.float32)]


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class Degree(NodeFeatures):
    """Appends log(1 + degree). A self loop does not count.

    Args:
        direction: `"in"`, `"out"`, or `"both"` for a column of each. They differ only in a directed graph.
        weighted: Whether to sum the edges' weights rather than count them.
    """

    def __init__(self, direction: str = "in", weighted: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.direction = arguments.one_of("direction", direction, _DIRECTIONS)
        self.weighted = weighted
        self.num_columns = len(_DIRECTIONS[direction])

    def measure(self, block: ops.Block, graph_index: tf.Tensor) -> list[tf.Tensor]:
        return [_log_count(ops.degrees(block, out, self.weighted)) for out in _DIRECTIONS[self.direction]]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"direction": self.direction, "weighted": self.weighted}


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class PageRank(NodeFeatures):
    """Appends log(nodes × PageRank), which is zero for an average node in a graph of any size.

    Args:
        damping: The chance that the walk follows an edge rather than jumps.
    """

    def __init__(self, damping: float = 0.85, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.damping = arguments.rate("damping", damping)

    def measure(self, block: ops.Block, graph_index: tf.Tensor) -> list[tf.Tensor]:
        sizes = tf.cast(ops.graph_totals(tf.ones_like(graph_index), graph_index), tf.float32)
        return [tf.math.log(sizes * tf.cast(ops.pagerank(block, self.damping, graph_index), tf.float32))]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"damping": self.damping}


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class ClusteringCoefficient(NodeFeatures):
    """Appends the share of a node's pairs of neighbours that are joined, whatever the direction or weight."""

    def measure(self, block: ops.Block, graph_index: tf.Tensor) -> list[tf.Tensor]:
        return [ops.clustering(block)]


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class CycleCounts(NodeFeatures):
    """Appends log(1 + the number of cycles through the node), whatever their directions or weights.

    Args:
        lengths: The cycles to count, a column each: 3, 4 or both.
    """

    def __init__(self, lengths: Sequence[int] = (3, 4), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(lengths, Sequence) or not lengths:
            raise ValueError(f"lengths must list the cycles to count, such as [3, 4], not {lengths!r}.")
        self.lengths = [arguments.one_of("A cycle's length", length, _CYCLES) for length in lengths]
        self.num_columns = len(lengths)

    def measure(self, block: ops.Block, graph_index: tf.Tensor) -> list[tf.Tensor]:
        return [_log_count(_CYCLES[length](block)) for length in self.lengths]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"lengths": list(self.lengths)}


def append_columns(features: ops.Features, columns: ops.Features) -> ops.Features:
    """Returns the two side by side, sparse if either is."""
    if not any(isinstance(part, tf.SparseTensor) for part in (features, columns)):
        return tf.concat([features, columns], 1)
    parts = [
        part if isinstance(part, tf.SparseTensor) else tf.sparse.from_dense(part)
        for part in (features, columns)
    ]
    return tf.sparse.concat(1, parts)


def _log_count(counts: tf.Tensor) -> tf.Tensor:
    return tf.math.log1p(tf.cast(counts, tf.float32))
