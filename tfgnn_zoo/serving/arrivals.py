"""Preprocessing for nodes that receive from a stored graph, whose own features and edges stay frozen."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from tfgnn_zoo import ops, preprocessing
from tfgnn_zoo.ops.edges import kept
from tfgnn_zoo.preprocessing.node_features import append_columns
from tfgnn_zoo.serving.sparse_rows import SparseRows


class Arrivals(NamedTuple):
    """New nodes, and their distinct edges from stored nodes, grouped by target. Indices are int64."""

    count: tf.Tensor
    target: tf.Tensor
    source: tf.Tensor
    weights: tf.Tensor

    def totals(self, per_edge: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(per_edge, self.target, self.count)

    def drop_first_nodes(self, count: tf.Tensor) -> "Arrivals":
        """Returns the nodes from index `count` on, renumbered from 0."""
        target, source, weights = kept(self.target >= count, *self[1:])
        return Arrivals(self.count - count, target - count, source, weights)

    def truncate_edges(self, edge_costs: tf.Tensor, limit: int) -> tuple["Arrivals", tf.Tensor]:
        """Keeps the edges of as many leading nodes as cost at most `limit` in total. Returns their count."""
        node_count = tf.math.count_nonzero(tf.cumsum(self.totals(edge_costs)) <= limit)
        return Arrivals(self.count, *kept(self.target < node_count, *self[1:])), node_count

    def merged(self, target: tf.Tensor, source: tf.Tensor, weights: tf.Tensor) -> "Arrivals":
        """Returns the same nodes with these edges, each repeat added up."""
        keys, places = tf.unique(target * _ROWS + source)
        order = tf.argsort(keys)
        keys, sums = tf.gather(keys, order), tf.math.unsorted_segment_sum(weights, places, tf.size(keys))
        return Arrivals(self.count, keys // _ROWS, keys % _ROWS, tf.gather(sums, order))

    def onward(self, edges: SparseRows) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns the target, the far end and the weight of each path of two edges."""
        places, ends, weights = edges.take(self.source)
        return tf.gather(self.target, places), ends, tf.gather(self.weights, places) * weights


_ROWS = 2**31  # More than any graph has.
Step = tuple[ops.Features, Arrivals]


class Rule(NamedTuple):
    """What to keep of the block that a layer was given, and how to apply the layer to new nodes with it."""

    freeze: Callable[[Any, ops.Block], Any]
    apply: Callable[[Any, Any, ops.Features, Arrivals, bool], Step]


def rule_for(layer: Any) -> Rule | None:
    if type(layer) in _RULES:
        return _RULES[type(layer)]
    return None if getattr(layer, "reads_edges", True) else Rule(_nothing, _row_by_row)


def _nothing(layer: Any, block: ops.Block) -> tuple[()]:
    return ()


def _row_by_row(layer: Any, _: Any, features: ops.Features, new: Arrivals, directed: bool) -> Step:
    edgeless = tf.SparseTensor(tf.zeros([0, 2], tf.int64), tf.zeros([0]), tf.stack([new.count, new.count]))
    return layer(features, ops.whole_graph_block(edgeless))[0], new


def _appended(features: ops.Features, new: Arrivals, columns: list[tf.Tensor]) -> Step:
    joined = append_columns(features, tf.stack(columns, 1))
    joined.set_shape([None, features.shape[-1] + len(columns)])
    return joined, new


def _degree(layer: Any, _: Any, features: ops.Features, new: Arrivals, directed: bool) -> Step:
    incoming = tf.math.log1p(new.totals(new.weights if layer.weighted else tf.ones_like(new.weights)))
    # An undirected model has never seen a node whose two degrees differ.
    outgoing = tf.zeros_like(incoming) if directed else incoming
    columns = {"in": [incoming], "out": [outgoing], "both": [incoming, outgoing]}
    return _appended(features, new, columns[layer.direction])


def _ranks(layer: Any, block: ops.Block) -> tuple[tf.Tensor, ...]:
    """Returns each node's PageRank over the average, the weight that leaves it, and what any node gets."""
    ranks = ops.pagerank(block, layer.damping) * tf.cast(block.num_targets, tf.float32)
    leaving = tf.math.unsorted_segment_sum(block.weights, block.source, block.num_targets)
    return ranks, leaving, 1 - layer.damping * tf.reduce_mean(tf.where(leaving > 0, ranks, 0), keepdims=True)


def _pagerank(layer: Any, frozen: Any, features: ops.Features, new: Arrivals, directed: bool) -> Step:
    ranks, leaving, jump = frozen
    shares = new.weights / (tf.gather(leaving, new.source) + new.weights)
    received = new.totals(shares * tf.gather(ranks, new.source))
    return _appended(features, new, [tf.math.log(jump + layer.damping * received)])


def _undirected(layer: Any, block: ops.Block) -> SparseRows:
    return SparseRows.of(ops.from_edges(*ops.undirected_edges(block), block.num_targets))


def _cycle_counts(edges: SparseRows, new: Arrivals) -> dict[int, tf.Tensor]:
    target, ends, _ = new.onward(edges)
    paths = new.merged(target, ends, tf.ones_like(ends, tf.float32))
    own = new.target * _ROWS + new.source
    # An end that is a neighbour closes a triangle, and two paths to one end make a cycle of four.
    _, places = tf.unique(tf.concat([own, paths.target * _ROWS + paths.source], 0))
    closes = tf.cast(places[tf.size(own) :] < tf.size(own), tf.float32)
    return {
        3: paths.totals(closes * paths.weights) / 2,
        4: paths.totals(paths.weights * (paths.weights - 1)) / 2,
    }


def _cycles(layer: Any, edges: SparseRows, features: ops.Features, new: Arrivals, directed: bool) -> Step:
    counts = _cycle_counts(edges, new)
    return _appended(features, new, [tf.math.log1p(counts[length]) for length in layer.lengths])


def _clustering(layer: Any, edges: SparseRows, features: ops.Features, new: Arrivals, directed: bool) -> Step:
    degrees = new.totals(tf.ones_like(new.weights))
    share = tf.math.divide_no_nan(2 * _cycle_counts(edges, new)[3], degrees * (degrees - 1))
    return _appended(features, new, [share])


def _joined_edges(layer: Any, block: ops.Block) -> SparseRows:
    return _undirected(layer, block) if layer.kind == "projection" else SparseRows.of(block.adjacency)


def _virtual_edges(
    layer: Any, edges: SparseRows, features: ops.Features, new: Arrivals, directed: bool
) -> Step:
    paths = new.onward(edges)
    if layer.kind == "two_hop":
        paths = tuple(tf.concat(parts, 0) for parts in zip(new[1:], paths, strict=True))
    return features, new.merged(*kept(paths[2] != 0, *paths))


def _next_row(layer: Any, block: ops.Block) -> tf.Tensor:
    return block.adjacency.dense_shape[:1]


def _virtual_node(layer: Any, row: tf.Tensor, features: ops.Features, new: Arrivals, directed: bool) -> Step:
    added = tf.range(new.count), tf.fill([new.count], row[0]), tf.ones([new.count])
    return features, new.merged(*(tf.concat(parts, 0) for parts in zip(new[1:], added, strict=True)))


_RULES = {
    preprocessing.Degree: Rule(_nothing, _degree),
    preprocessing.PageRank: Rule(_ranks, _pagerank),
    preprocessing.ClusteringCoefficient: Rule(_undirected, _clustering),
    preprocessing.CycleCounts: Rule(_undirected, _cycles),
    preprocessing.VirtualEdges: Rule(_joined_edges, _virtual_edges),
    preprocessing.VirtualNode: Rule(_next_row, _virtual_node),
}
