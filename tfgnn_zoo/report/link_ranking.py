"""Ranks a node's links by gradient, to choose those whose effect `explain` measures."""

import math
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.report.attention import gat_layers, weights_scaling_attention
from tfgnn_zoo.report.gating import GatedField
from tfgnn_zoo.report.receptive_field import FieldBuilder

# Backpropagation stores every activation, so a field with more edges than this is sampled.
MAX_GRADIENT_EDGES = 2**19
_LINKS_PER_CHUNK = 2**15
_HALVING_GROUPS = 8


class LinkRanker:
    """Ranks links by the gradient with respect to their weights, and to their neighbours' features.

    A maximum and an LSTM ignore weights, so only the second shows which neighbours they read.

    Args:
        features: The whole graph's preprocessed features.
        compute_score: From a field's features, the field and its gates to the explained output.
    """

    def __init__(
        self,
        encoder: keras.Layer,
        features: ops.Features,
        compute_score: Callable[[ops.Features, GatedField, tf.Tensor], tf.Tensor],
    ) -> None:
        self._encoder, self._features, self._compute_score = encoder, features, compute_score

    def select_in_chunks(self, builder: FieldBuilder, link_count: int, limit: int) -> np.ndarray:
        """Returns the best `limit` links, by gradients on sampled fields of bounded size.

        Each link is ranked within a chunk, and then the best of all chunks are ranked together.
        """
        links = np.arange(link_count)
        if (chunk_count := math.ceil(link_count / _LINKS_PER_CHUNK)) > 1:
            kept_count = max(_LINKS_PER_CHUNK // chunk_count, limit)
            chunks = np.array_split(links, chunk_count)
            best = [self.rank(builder.build_sampled(chunk), chunk, 1)[:kept_count].copy() for chunk in chunks]
            links = np.concatenate(best)
        return self.rank(builder.build_sampled(links), links)[:limit]

    def rank(self, field: GatedField, links: np.ndarray, group_count: int = _HALVING_GROUPS) -> np.ndarray:
        """Returns the indices `links`, ordered by their better rank under the two gradients.

        The slope half way to a link's removal predicts its effect best, so the weight gradient is taken
        for each of `group_count` groups of links, with that group's gates at 0.5.
        """
        field = field.unweighted() if gat_layers(self._encoder) else field
        features, ones = field.features_of(self._features), np.ones(len(field.inward), np.float32)
        by_features = self._compute_slopes(features, field, ones, of_features=True)[links]
        by_weight = np.zeros(len(links))
        for group in range(min(group_count, len(links))):
            gates, members = ones.copy(), slice(group, None, group_count)
            gates[links[members]] = 0.5
            slopes = self._compute_slopes(features, field, gates)
            if not slopes.any():  # The encoder ignores edge weights.
                break
            by_weight[members] = slopes[links[members]]
        return links[np.argsort(np.minimum(_rank(by_weight), _rank(by_features)), kind="stable")]

    def _compute_slopes(
        self, features: ops.Features, field: GatedField, factors: np.ndarray, of_features: bool = False
    ) -> np.ndarray:
        """Returns the absolute gradient at `factors`, which scale the links' weights or else features."""
        watched = tf.constant(factors)
        with tf.GradientTape() as tape, weights_scaling_attention(self._encoder):
            tape.watch(watched)
            if of_features:
                score = self._compute_score(field.scaled(features, watched), field, tf.ones(len(factors)))
            else:
                score = self._compute_score(features, field, watched)
        return np.abs(tf.convert_to_tensor(tape.gradient(score, watched, unconnected_gradients="zero")))


def _rank(slopes: np.ndarray) -> np.ndarray:
    """Returns each slope's rank, the largest first. Zeros all rank last."""
    return np.where(slopes > 0, np.argsort(np.argsort(-slopes, kind="stable")), len(slopes))
