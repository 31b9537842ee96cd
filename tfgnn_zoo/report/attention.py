"""Looks inside the GAT layers of any encoder, while it runs or is traced."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

import keras
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.layers import GATConv
from tfgnn_zoo.tasks.tracing import TRACING_LOCK


@contextmanager
def record_attention_logits(
    encoder: keras.Layer, target: tf.Tensor
) -> Iterator[list[tuple[tf.Tensor, tf.Tensor]]]:
    """Yields a list to which each GAT layer's call adds `target`'s sources and `(sources, heads)` logits."""
    records = []

    def record(layer: GATConv, features: ops.Features, values: tf.Tensor, block: ops.Block) -> tf.Tensor:
        logits = type(layer).attention_logits(layer, features, values, block)
        edges = tf.where((block.target == target) & (block.weights != 0))[:, 0]
        records.append((tf.gather(block.source, edges), tf.gather(logits, edges)))
        return logits

    with _overriding(encoder, "attention_logits", record):
        yield records


def weights_scaling_attention(encoder: keras.Layer) -> AbstractContextManager:
    """Makes edge weights scale attention before it is normalised, so that a link can be faded out."""

    def logits(layer: GATConv, features: ops.Features, values: tf.Tensor, block: ops.Block) -> tf.Tensor:
        shift = tf.math.log(tf.where(block.weights > 0, block.weights, 1.0))[:, None]
        return type(layer).attention_logits(layer, features, values, block) + shift

    return _overriding(encoder, "attention_logits", logits)


def gat_layers(encoder: keras.Layer) -> list[GATConv]:
    return [layer for layer in encoder._flatten_layers() if isinstance(layer, GATConv)]


@contextmanager
def _overriding(encoder: keras.Layer, method: str, function: Callable) -> Iterator[None]:
    # Keras has no hooks, and a user's own encoder may call its layers in any way.
    layers = gat_layers(encoder)
    with TRACING_LOCK:  # Another thread's trace would capture the override.
        for layer in layers:
            object.__setattr__(layer, method, partial(function, layer))
        try:
            yield
        finally:
            for layer in layers:
                object.__delattr__(layer, method)
