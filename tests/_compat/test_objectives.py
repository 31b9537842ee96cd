import keras
import tensorflow as tf

from tfgnn_zoo._compat.objectives import copy_metric_direction, get_cached_logits


def test_sigmoid_caches_its_logits():
    logits = tf.constant([1.0])
    assert get_cached_logits(keras.activations.sigmoid(logits)) is logits
    assert get_cached_logits(logits) is None


def test_the_direction_of_a_metric_is_copied():
    target = keras.metrics.Mean()
    copy_metric_direction(keras.metrics.F1Score(), target)
    assert target._direction == "up"
