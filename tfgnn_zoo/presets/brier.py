"""The Brier score, by which a recipe may select its epoch: it varies less between samples than accuracy."""

from typing import Any

import keras
import tensorflow as tf

NAME = "brier"


def compute_brier_scores(labels: Any, probabilities: Any) -> tf.Tensor:
    """Returns each row's squared distance from its one-hot class, given class numbers."""
    true_probabilities = tf.gather(probabilities, tf.cast(tf.reshape(labels, [-1]), tf.int32), batch_dims=1)
    return tf.reduce_sum(tf.square(probabilities), axis=1) - 2 * true_probabilities + 1


def create_metric() -> keras.Metric:
    return keras.metrics.MeanMetricWrapper(compute_brier_scores, name=NAME)
