import random

import keras
import numpy as np
import tensorflow as tf

from tfgnn_zoo._compat.random_state import preserve_random_state


def draw_numbers():
    return [
        random.random(),
        np.random.random(),
        float(tf.random.uniform([], dtype=tf.float64)),
        float(keras.random.uniform([])),
    ]


def test_seeded_streams_continue_as_if_the_block_had_not_run():
    keras.utils.set_random_seed(3)
    expected = [draw_numbers(), draw_numbers()]
    keras.utils.set_random_seed(3)
    actual = [draw_numbers()]
    with preserve_random_state():
        keras.utils.set_random_seed(4)
        draw_numbers()
    assert [*actual, draw_numbers()] == expected


def test_unseeded_tensorflow_stays_unseeded():
    tf.random.set_seed(None)
    with preserve_random_state():
        keras.utils.set_random_seed(4)
    assert tf.compat.v1.random.get_seed(None) == (None, None)
