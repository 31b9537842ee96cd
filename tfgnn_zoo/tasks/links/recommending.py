"""The best new targets for some sources."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

NO_ROW = -(2**31)  # As an index, -1 would name the last node.


class Recommendations(NamedTuple):
    """Each source's likeliest new targets, best first. Of equal ones, the lower row comes first.

    Attributes:
        rows: `[sources, k]` rows of the graph, ending in a negative number where a source has fewer
            candidates. It is out of range for every graph, so `graph.ids[rows]` then raises an `IndexError`.
        probabilities: `[sources, k]`, as `predict` gives them, and 0 where the row is negative.
    """

    rows: np.ndarray
    probabilities: np.ndarray


def best_targets(
    logits: tf.Tensor, known: tuple[tf.Tensor, tf.Tensor], allowed: tf.Tensor, k: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the fields of `Recommendations`.

    Args:
        logits: `(sources, nodes)`.
        known: The places of sources, and the nodes that they already have an edge to.
        allowed: A `(sources, nodes)` mask of the pairs that could be linked at all.
        k: At most the number of nodes.
    """
    never = float("-inf")
    logits = tf.tensor_scatter_nd_update(
        tf.where(allowed, logits, never), tf.stack(known, 1), tf.fill(tf.shape(known[0]), never)
    )
    best, rows = tf.math.top_k(logits, k)
    return tf.where(best == never, tf.constant(NO_ROW, tf.int64), tf.cast(rows, tf.int64)), tf.sigmoid(best)
