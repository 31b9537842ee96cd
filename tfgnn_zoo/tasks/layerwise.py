"""Exact inference in batches: each hop is finished for every node that needs it before the next begins."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.encoders import Lookup, Stack
from tfgnn_zoo.layers import APPNPConv, ChebConv
from tfgnn_zoo.tasks.batches import prefetched, slices
from tfgnn_zoo.tasks.reading import GraphReader
from tfgnn_zoo.tensors import gathered

States = Callable[[np.ndarray], ops.Features]  # From rows of the graph to their states.


def has_layers(encoder: Any) -> bool:
    """Whether the encoder is a stack of layers, perhaps fed by a table, and does nothing else."""
    stack = encoder.encoder if type(encoder).call is Lookup.call else encoder
    return type(stack).call is Stack.call if stack is not None else False


class LayerByLayer:
    """Runs an encoder that `has_layers`. It crosses each edge once per hop, and holds a layer or two.

    Args:
        model: A built task.
        rows: The distinct nodes to encode. Only the nodes that can reach them are computed.
        batch_size: The targets of one step.
    """

    def __init__(self, model: Any, reader: GraphReader, rows: np.ndarray, batch_size: int) -> None:
        self._model, self._reader, self._batch_size = model, reader, batch_size
        sampler, hops = reader.sampler, model.encoder.hops
        everyone = len(rows) == sampler.num_nodes
        rings = [rows, *[rows[:0]] * hops] if everyone else sampler.rings(rows, [None] * hops)
        # With h hops still to go, the first `_counts[h]` nodes of `_order` matter.
        self._order, self._counts = np.concatenate(rings), np.cumsum([len(ring) for ring in rings])
        self._places = np.zeros(sampler.num_nodes, np.int32)
        self._places[self._order] = np.arange(len(self._order))

    def __iter__(self) -> Iterator[tf.Tensor]:
        """Yields the vectors of the rows, a batch at a time, for the weights as they are now."""
        stack, reader = self._model.encoder, self._reader
        hidden: States = reader.features
        left, outputs = stack.hops, []
        if isinstance(stack, Lookup):
            make = lambda targets: reader.inputs(reader.sampler.alone(targets))  # noqa: E731
            hidden = self._stored(self._run("table", stack.vectors, make, left), left)
            stack = stack.encoder
        for index, layer in enumerate(stack.convolutions[:-1]):
            left -= layer.hops
            hidden = self._stored(self._layer(stack, index, hidden, left), left)
            if stack.skip == "all":
                outputs.append(hidden)
        if outputs:
            hidden = lambda rows: tf.concat([states(rows) for states in outputs], 1)  # noqa: E731
        return self._layer(stack, len(stack.convolutions) - 1, hidden, 0)

    def _layer(self, stack: Stack, index: int, hidden: States, left: int) -> Iterator[tf.Tensor]:
        """Yields a layer's output for the nodes that matter with `left` hops to go after it."""
        layer, reader = stack.convolutions[index], self._reader
        if layer.hops > 1 and type(layer) in (APPNPConv, ChebConv):
            sent: list[States] = []
            for hop in range(layer.hops - 1):
                later = left + layer.hops - hop - 1
                sent = [*sent[-1:], self._stored(self._hop(stack, index, hop, hidden, sent, later), later)]
            return self._hop(stack, index, layer.hops - 1, hidden, sent, left)

        def make(targets: np.ndarray) -> Any:
            blocks = reader.sampler.blocks(targets, [None] * layer.hops)
            return hidden(blocks[0].rows if blocks else targets), tuple(map(reader.block, blocks))

        def compute(features: ops.Features, blocks: Any) -> tf.Tensor:
            return stack.after_layer(index, features, layer(features, blocks))

        return self._run(f"layer {index}", compute, make, left)

    def _hop(
        self, stack: Stack, index: int, hop: int, hidden: States, sent: Sequence[States], left: int
    ) -> Iterator[tf.Tensor]:
        """Yields one hop of a layer that makes several, given what was sent into it and the hop before."""
        reader = self._reader

        def make(targets: np.ndarray) -> Any:
            (block,) = reader.sampler.blocks(targets, [None])
            states = [read(block.rows if read is sent[-1] else targets) for read in sent]
            blocks = map(reader.block, (block, reader.sampler.alone(targets)))
            return hidden(targets if hop else block.rows), states, *blocks

        return self._run(f"layer {index} hop {hop}", partial(_one_hop, stack, index, hop), make, left)

    def _run(self, name: str, compute: Callable, make: Callable, left: int) -> Iterator[tf.Tensor]:
        run = self._model.traced(name, lambda inputs, _: compute(*inputs))
        return map(run, prefetched(make, slices(self._order[: self._counts[left]], self._batch_size)))

    def _stored(self, batches: Iterator[tf.Tensor], left: int) -> States:
        states = stacked(batches, self._counts[left])
        return lambda rows: gathered(states, self._places.take(rows))


def stacked(batches: Iterator[tf.Tensor], count: int) -> np.ndarray:
    """Joins batches of `count` rows in all, without ever holding them twice."""
    result, start = np.empty(0, np.float32), 0
    for batch in map(np.asarray, batches):
        result = result if start else np.empty((count, *batch.shape[1:]), batch.dtype)
        result[start : start + len(batch)] = batch
        start += len(batch)
    return result


def _one_hop(
    stack: Stack, index: int, hop: int, features: ops.Features, sent: Any, block: ops.Block, idle: ops.Block
) -> tf.Tensor:
    """Runs the layer with stored states in place of its earlier hops' results, and stops after this one."""
    layer, reached = stack.convolutions[index], []
    stored = dict(zip(range(hop, 0, -1), reversed(sent), strict=False))

    def relay(states: Any) -> Any:
        reached.append(states)
        return stored.get(len(reached), states)

    with ops.relaying(relay):
        output = layer(features, [block if number == hop else idle for number in range(layer.hops)])
    return reached[hop] if hop < len(reached) else stack.after_layer(index, features, output)
