"""Sampled batches padded to one shape, so that XLA compiles a training step once.

The padding is nodes without edges, and edges of weight zero, which are no edges. It all goes at the end. A
block's spare targets are then some of its real sources, whose outputs no real edge of the next block reads.
"""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.layers.jit import allow_auto_jit
from tfgnn_zoo.preprocessing.base import GraphTransform


class Entries(NamedTuple):
    """A sparse matrix as dense tensors. `row_marks` and `column_marks` are empty, and carry its shape."""

    indices: tf.Tensor
    values: tf.Tensor
    row_marks: tf.Tensor
    column_marks: tf.Tensor


class Padding:
    """Pads the batches of one `fit`, which are `(features, blocks, *tensors with a row per seed)`.

    The sizes are those of the first batches, with room to spare. They grow if a later batch needs it, which
    costs a compilation but never an edge.
    """

    def __init__(self) -> None:
        self._sizes = np.zeros(0, int)

    def __call__(self, batches: Sequence[Any]) -> list[Any]:
        """Returns the batches in one shape, for `unpacked`."""
        needed = np.max([_counts(batch) for batch in batches], axis=0)
        if not len(self._sizes) or (needed > self._sizes).any():
            roomy = np.array([_with_room(count) for count in needed])
            self._sizes = np.maximum(roomy, self._sizes) if len(self._sizes) else roomy
        return [_padded(batch, *self._sizes.tolist()) for batch in batches]


def create_auto_jit_scope(encoder: keras.Layer) -> AbstractContextManager[None]:
    """Returns the scope for a task's `compile`. In it, `jit_compile="auto"` enables XLA on a GPU.

    The exception is a structural transform inside `encoder`: unlike the task's `preprocessing`, it is part of
    the training step, and may use ops that XLA lacks.
    """
    layers = encoder._flatten_layers()
    has_transform = any(isinstance(layer, GraphTransform) and not layer.augments for layer in layers)
    return nullcontext() if has_transform else allow_auto_jit()


def count_seeds(batch: Any) -> int:
    return tf.nest.flatten(batch[2:])[0].shape[0]


def unpacked(batch: Any) -> Any:
    """Returns a padded batch as `forward` takes it, with every shape a constant."""
    if isinstance(batch, Entries):
        shape = batch.row_marks.shape[0], batch.column_marks.shape[0]
        return tf.SparseTensor(tf.cast(batch.indices, tf.int64), batch.values, shape)
    if isinstance(batch, ops.Block):
        return batch._replace(adjacency=unpacked(batch.adjacency))
    return tuple(map(unpacked, batch)) if isinstance(batch, tuple) else batch


def _with_room(count: int) -> int:
    # Batches differ by about the square root of a count. Equal counts must get equal sizes.
    return 8 * math.ceil((1.1 * count + 6 * math.sqrt(count) + 1) / 8)


def _counts(batch: Any) -> list[int]:
    """Returns the seeds, the nodes and their features' entries, and each block's targets and edges."""
    features, blocks = batch[:2]
    entries = len(features.values) if isinstance(features, tf.SparseTensor) else 0
    counts = [count_seeds(batch), features.shape[0], entries]
    for block in [blocks] if isinstance(blocks, ops.Block) else blocks:
        counts += [block.adjacency.shape[0], len(block.weights)]
    return counts


def _padded(batch: Any, seeds: int, nodes: int, entries: int, *per_block: int) -> Any:
    features, blocks, *per_seed = batch
    if isinstance(features, tf.SparseTensor):
        features = _padded_entries(features, entries, nodes, features.shape[1])
    else:
        features = ops.padded_rows(features, nodes)
    targets, edges = per_block[::2], per_block[1::2]
    if isinstance(blocks, ops.Block):
        blocks = _padded_block(blocks, edges[0], targets[0], nodes)
    else:
        blocks = tuple(map(_padded_block, blocks, edges, targets, (nodes, *targets)))
    return features, blocks, *tf.nest.map_structure(lambda values: ops.padded_rows(values, seeds), per_seed)


def _padded_block(block: ops.Block, edges: int, targets: int, sources: int) -> ops.Block:
    return ops.Block(
        _padded_entries(block.adjacency, edges, targets, sources),
        ops.padded_rows(block.rows, sources, -1),  # In no table of ids.
        ops.padded_rows(block.degrees, sources),
        ops.padded_rows(block.loops, sources),
    )


def _padded_entries(matrix: tf.SparseTensor, size: int, rows: int, columns: int) -> Entries:
    *indices, values = ops.padded_entries(matrix, size, rows)
    return Entries(tf.stack(indices, 1), values, tf.zeros([rows, 0]), tf.zeros([columns, 0]))
