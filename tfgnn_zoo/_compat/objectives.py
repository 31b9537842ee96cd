"""Private attributes that Keras's losses and metrics rely on."""

import keras
import tensorflow as tf


def get_cached_logits(probabilities: tf.Tensor) -> tf.Tensor | None:
    """Returns the logits that a Keras activation attached to its output, for the loss to use."""
    return getattr(probabilities, "_keras_logits", None)


def copy_metric_direction(source: keras.Metric, target: keras.Metric) -> None:
    """Copies whether higher is better, which callbacks with `mode="auto"` read."""
    if hasattr(source, "_direction"):
        target._direction = source._direction
