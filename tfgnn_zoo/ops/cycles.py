"""Counts the short cycles through each node, ignoring directions, weights and self loops.

Nodes are ranked by degree, and a cycle is found from its highest node by way of a lower one (Chiba and
Nishizeki, 1985). Each edge then costs the smaller of its ends' degrees, so a hub costs just its edges.
"""

from collections.abc import Callable

import tensorflow as tf

from tfgnn_zoo.ops.block import Block
from tfgnn_zoo.ops.edges import count_by, from_edges, kept, undirected_edges

# The paths held at once, so that they stay in cache. One node's are never split, nor more than the edges.
_CHUNK = 2**18


def triangles(block: Block) -> tf.Tensor:
    """Returns the number of triangles at each node, as int64."""
    return _RankedGraph(block).triangles()


def four_cycles(block: Block) -> tf.Tensor:
    """Returns the number of cycles of four nodes through each node, with a chord or not, as int64."""
    return _RankedGraph(block).four_cycles()


def clustering(block: Block) -> tf.Tensor:
    """Returns the share of each node's pairs of neighbours that are joined, or zero if it has no pair."""
    graph = _RankedGraph(block)
    degrees = tf.cast(graph.degrees, tf.float32)
    return tf.math.divide_no_nan(2 * tf.cast(graph.triangles(), tf.float32), degrees * (degrees - 1))


class _RankedGraph:
    """The graph with its nodes renamed by rank, and its paths top - middle - end, where top is highest."""

    def __init__(self, block: Block) -> None:
        self.nodes = block.num_targets
        target, source, weights = undirected_edges(block)
        self.degrees = count_by(target, self.nodes)
        order = tf.argsort(self.degrees, stable=True)
        self.rank = tf.math.invert_permutation(order)
        ranked = from_edges(tf.gather(self.rank, target), tf.gather(self.rank, source), weights, self.nodes)
        row, self.neighbors = tf.unstack(tf.cast(ranked.indices, tf.int32), 2, axis=1)
        self.top, self.middle = kept(row > self.neighbors, row, self.neighbors)
        # For each edge, where the middle's neighbours start, pass the middle itself, and reach the top.
        self.start = tf.gather(tf.cumsum(tf.gather(self.degrees, order), exclusive=True), self.middle)
        self.above_middle = self.start + tf.gather(count_by(self.top, self.nodes), self.middle)
        self.at_top = tf.searchsorted(self.keys(row, self.neighbors), self.keys(self.middle, self.top))

    def keys(self, rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
        return tf.cast(rows, tf.int64) * tf.cast(self.nodes, tf.int64) + tf.cast(columns, tf.int64)

    def triangles(self) -> tf.Tensor:
        def count(top: tf.Tensor, middle: tf.Tensor, edge: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
            edges = tf.pad(self.keys(top, middle), [[0, 1]], constant_values=tf.int64.max)
            wanted = tf.gather(self.keys(top, 0), edge) + tf.cast(end, tf.int64)
            closed = tf.cast(tf.gather(edges, tf.searchsorted(edges, wanted)) == wanted, tf.int64)
            per_edge = tf.math.unsorted_segment_sum(closed, edge, tf.size(top))
            return self._sum((per_edge, top), (per_edge, middle), (closed, end))

        return self._over_paths(self.above_middle, count)

    def four_cycles(self) -> tf.Tensor:
        def count(top: tf.Tensor, middle: tf.Tensor, edge: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
            # Any two paths between the same top and end make a cycle.
            ends, group, paths = tf.unique_with_counts(
                tf.gather(self.keys(top, 0), edge) + tf.cast(end, tf.int64)
            )
            others = tf.cast(paths, tf.int64) - 1
            cycles, nodes = others * (others + 1) // 2, tf.cast(self.nodes, tf.int64)
            per_edge = tf.math.unsorted_segment_sum(tf.gather(others, group), edge, tf.size(top))
            return self._sum((cycles, ends // nodes), (per_edge, middle), (cycles, ends % nodes))

        return self._over_paths(self.start, count)

    def _sum(self, *counts_and_nodes: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        return tf.add_n([tf.math.unsorted_segment_sum(*pair, self.nodes) for pair in counts_and_nodes])

    def _over_paths(self, first: tf.Tensor, count: Callable[..., tf.Tensor]) -> tf.Tensor:
        """Sums `count` over chunks of the paths whose ends run from `first` to just below the top.

        It is given a chunk's edges (tops and middles) and its paths (which of those edges, and the end).
        """
        lengths = self.at_top - first
        per_top = tf.math.unsorted_segment_sum(tf.cast(lengths, tf.int64), self.top, self.nodes)
        # Each chunk returns a count per node, so a smaller one than that would be mostly overhead.
        size = tf.cast(tf.maximum(_CHUNK, self.nodes), tf.int64)
        chunk = tf.gather(tf.cumsum(per_top, exclusive=True) // size, self.top)
        bounds = tf.pad(tf.cumsum(tf.unique_with_counts(chunk).count), [[1, 0]])

        def add_chunk(number: tf.Tensor, totals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            part = slice(bounds[number], bounds[number + 1])
            edge, places = _runs(first[part], lengths[part])
            counts = count(self.top[part], self.middle[part], edge, tf.gather(self.neighbors, places))
            return number + 1, tf.reshape(totals + counts, tf.shape(totals))

        _, totals = tf.while_loop(
            lambda number, _: number + 1 < tf.size(bounds),
            add_chunk,
            (0, tf.zeros_like(per_top)),
            parallel_iterations=4,
        )
        return tf.gather(totals, self.rank)


def _runs(starts: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Lays runs of consecutive positions end to end. Returns the run that each is in, and the positions."""
    ends, total = tf.cumsum(lengths), tf.reduce_sum(lengths)
    run = tf.cumsum(count_by(ends, total + 1))[:total]
    return run, tf.range(total) + tf.gather(starts - ends + lengths, run)
