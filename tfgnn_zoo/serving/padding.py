"""The encoder and head compiled by XLA for a few static sizes, and the padding of a graph to one of them."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.serving import checks
from tfgnn_zoo.serving.meta_graph import ACCELERATOR_VARIABLE
from tfgnn_zoo.serving.signature import Tensors
from tfgnn_zoo.serving.stages import Stages

# Nodes and edges. An undirected edge counts twice, and sparse features may have an entry for each edge.
SIZES = ((512, 8_192), (4_096, 65_536), (32_768, 262_144), (262_144, 4_194_304))
_MAX_WARMED_NODES = 32_768
# What pads an input with a row per node, where that is not zero.
_NO_NODE = {"rows": -1, "graph_index": -1}
# A GPU's products and bfloat16 are this rough. A model that reads the padding is off by far more.
_PROBE_TOLERANCE = 0.05


class Padded:
    """Called like `Stages.compute`, but it returns rows for the padding too.

    The padding is nodes without edges, and edges of weight zero, which are no edges.
    """

    def __init__(self, stages: Stages, sizes: Sequence[tuple[int, int]] | None) -> None:
        if stages.bare_table:
            raise ValueError(
                f"The {type(stages.bare_table).__name__} is given no ids, so it cannot tell padding from its "
                "nodes. Use target='cpu', or a task with Lookup(units, your_model) as its encoder."
            )
        self._stages = stages
        # Its own copies, which may live on the accelerator while the stored graph's code reads the others.
        self._weights = [
            (weight, tf.Variable(weight.value, trainable=False, name=ACCELERATOR_VARIABLE))
            for weight in stages.model.weights
        ]
        features = _prepared_features(stages)
        self._width, self._sparse = features.shape[-1], features.sparse
        fitting = [size for size in SIZES if self._sparse or size[0] * self._width <= checks.MAX_DENSE_VALUES]
        self.sizes = _checked_sizes(sizes) if sizes is not None else fitting or [SIZES[0]]
        self.max_nodes = self.sizes[-1][0]
        try:
            self.functions = [self._compiled(*size) for size in self.sizes]
            self._probe()
        except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError) as error:
            cause = " ".join(error.message.split())
            raise ValueError(
                f"XLA cannot compile the model. Use target='cpu'. The cause: {cause:.400}"
            ) from error

    def warmed_node_counts(self) -> list[int]:
        """Returns a node count that picks each size after the first, unless that size is slow to run."""
        return [
            smaller + 1 for (smaller, _), (nodes, _) in pairwise(self.sizes) if nodes <= _MAX_WARMED_NODES
        ]

    def __call__(
        self, features: ops.Features, block: ops.Block, graph_index: Any = None, _: Any = None
    ) -> Tensors:
        sizes = tf.constant(self.sizes)
        entries = tf.size(features.values) if self._sparse else 0
        needed = tf.stack([block.num_targets, tf.maximum(tf.size(block.weights), entries)])
        fits = tf.reduce_all(sizes >= needed, 1)
        message = (
            f"The limit is {self.sizes[-1][0]:,} nodes and {self.sizes[-1][1]:,} edges or feature entries, "
            "counting both directions and what preprocessing adds, but the request has"
        )
        fits = checks.after([ops.require(fits[-1], message, needed)], fits)
        choice = tf.argmax(tf.cast(fits, tf.int32), output_type=tf.int32)
        inputs = self._padded(features, block, graph_index, *tf.unstack(sizes[choice]))
        with tf.device(None):
            return _call_by_index(choice, self.functions, inputs)

    def _padded(
        self, features: ops.Features, block: ops.Block, graph_index: Any, nodes: Any, edges: Any
    ) -> Tensors:
        per_node = {"rows": block.rows, "degrees": block.degrees, "loops": block.loops}
        if self._stages.per_graph:
            per_node["graph_index"] = graph_index
        inputs = _padded_entries("edge", block.adjacency, edges, nodes)
        if self._sparse:
            inputs |= _padded_entries("feature", features, edges, nodes)
        else:
            per_node["features"] = ops.widen(features)
        for name, values in per_node.items():
            inputs[name] = ops.padded_rows(values, nodes, _NO_NODE.get(name, 0))
        return inputs

    def _compiled(self, nodes: int, edges: int) -> Any:
        def matrix(inputs: Tensors, name: str, width: int) -> tf.SparseTensor:
            indices = tf.cast(tf.stack([inputs[f"{name}_rows"], inputs[f"{name}_columns"]], 1), tf.int64)
            return tf.SparseTensor(indices, inputs[f"{name}_values"], [nodes, width])

        def accelerated(inputs: Tensors) -> Tensors:
            block = ops.Block(
                matrix(inputs, "edge", nodes), inputs["rows"], inputs["degrees"], inputs["loops"]
            )
            features = matrix(inputs, "feature", self._width) if self._sparse else inputs["features"]
            with ops.use_backend("segment"), keras.StatelessScope(self._weights):
                return self._stages.compute(features, block, inputs.get("graph_index"), nodes)

        pad = tf.function(lambda: self._padded(*self._probe_graph(), nodes, edges), autograph=False)
        specs = {
            name: tf.TensorSpec([edges if name.startswith(("edge_", "feature_")) else nodes], values.dtype)
            for name, values in pad.get_concrete_function().structured_outputs.items()
        }
        if not self._sparse:
            specs["features"] = tf.TensorSpec([nodes, self._width], tf.float32)
        return tf.function(accelerated, jit_compile=True, autograph=False).get_concrete_function(specs)

    def _probe_graph(self) -> tuple[ops.Features, ops.Block, tf.Tensor]:
        features = tf.random.stateless_uniform((2, self._width), (0, 0))
        block = ops.whole_graph_block(tf.SparseTensor([[0, 1], [1, 0]], [1.0, 1.0], [2, 2]))
        if self._sparse:
            features = tf.SparseTensor([[0, 0], [1, self._width - 1]], features[:, 0], [2, self._width])
        return features, block, tf.zeros([2], tf.int32)

    def _probe(self) -> None:
        """Compiles the smallest size now, and refuses a model that mixes nodes other than along edges."""
        graph, count = self._probe_graph(), 1 if self._stages.per_graph else 2
        found = self.functions[0](self._padded(*graph, *self.sizes[0]))
        with tf.device("/CPU:0"):
            unpadded = self._stages.compute(*graph, count)
        for name, expected in unpadded.items():
            tolerance = _PROBE_TOLERANCE * np.abs(expected).max()
            same_shape = found[name].shape.rank and found[name][:count].shape == expected.shape
            if not same_shape or np.abs(found[name][:count] - expected).max() > tolerance:
                raise ValueError(
                    "Padding would change the model's answers, as it does when a layer pools over all the "
                    "nodes. Use target='cpu', or pool with a GraphClassifier's or GraphRegressor's readout."
                )


def _call_by_index(index: tf.Tensor, functions: Sequence[Any], inputs: Tensors) -> Tensors:
    """Calls `functions[index]` through nested `If` ops. The TPU converter does not look inside a `Case`."""
    first, *others = functions
    if not others:
        return _call(first, inputs)
    return tf.cond(
        index == 0, lambda: _call(first, inputs), lambda: _call_by_index(index - 1, others, inputs)
    )


def _call(function: Callable[[Tensors], Tensors], inputs: Tensors) -> Tensors:
    (specs,), _ = function.structured_input_signature  # type: ignore[attr-defined]
    return function({name: tf.ensure_shape(values, specs[name].shape) for name, values in inputs.items()})


def _padded_entries(name: str, matrix: tf.SparseTensor, size: Any, num_rows: Any) -> Tensors:
    rows, columns, values = ops.padded_entries(matrix, size, num_rows)
    return {f"{name}_rows": rows, f"{name}_columns": columns, f"{name}_values": values}


def _prepared_features(stages: Stages) -> keras.KerasTensor:
    """Returns the width of the encoder's input, and whether it is sparse."""
    if stages.task is None:
        return keras.KerasTensor((None, stages.width))
    return stages.task.encoder_inputs(sparse=bool(stages.columns and stages.columns.sparse))[0]


def _checked_sizes(sizes: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    pairs = np.array(sizes, dtype=object)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise ValueError(f"sizes must list pairs of nodes and edges, such as [(512, 8192)], not {sizes!r}.")
    checked = [
        (arguments.positive("nodes", nodes), arguments.positive("edges", edges)) for nodes, edges in pairs
    ]
    if min(checked[0]) < 4 or (np.diff(checked, axis=0) < 0).any() or checked[-1][0] > checks.MAX_NODES:
        raise ValueError(
            f"sizes must ascend in nodes and edges, from 4 up to {checks.MAX_NODES:,} nodes, not {sizes!r}."
        )
    return checked
