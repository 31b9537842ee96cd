"""A task or a plain Keras model, cut into the stages that signatures put together."""

from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import ops, tensors
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.layers.node_ids import NodeIds
from tfgnn_zoo.serving.signature import Tensors
from tfgnn_zoo.tasks import LinkPredictor, NodeEmbedder, Task
from tfgnn_zoo.tasks.graphs import GraphTask
from tfgnn_zoo.tasks.nodes import NodeTask
from tfgnn_zoo.tasks.supervised import SupervisedTask


class Stages:
    """`preprocess`, `compute` and `outputs`, in that order. Only `compute` is fit for XLA."""

    def __init__(
        self, model: keras.Model, directed: bool | None = None, weighted: bool | None = None
    ) -> None:
        if not model.built:
            raise ValueError("The model has no weights to export yet. Fit or call it first.")
        self.model = model
        self.directed = getattr(model, "directed", False) if directed is None else directed
        self.weighted = getattr(model, "weighted", False) if weighted is None else weighted
        self.task = task = model if isinstance(model, Task) else None
        self.encoder = task.encoder if task else model
        self.columns = task.columns if task else None
        self.lookup = task.lookup if task else None
        # A table that is given no ids, and so takes only its own nodes, in their order.
        tables = [] if task and hasattr(self.encoder, "hops") else self.encoder._flatten_layers()
        self.bare_table = next((layer for layer in tables if isinstance(layer, NodeIds)), None)
        self.width = task.feature_width if task else _input_width(model)
        self.transforms = task.transforms(augments=False) if task else []
        self.per_graph = isinstance(model, GraphTask)
        self.per_pair = isinstance(model, LinkPredictor)

    def inputs_of(self, graph: Graph) -> tuple[Any, ...]:
        """Returns a graph's encoded features, its block and any known labels."""
        if self.task:
            features, *rest = self.task.inputs_of(graph)
            features = self.columns(features) if self.columns else features
        else:
            features, rest = tensors.features_of(graph), [tensors.to_block(graph.adjacency)]
        if isinstance(features, dict) or features.shape[1] != self.width:
            raise ValueError(f"The model takes a feature matrix of width {self.width}, which {graph} lacks.")
        return features, *rest

    def preprocess(
        self,
        features: ops.Features,
        block: ops.Block,
        known_labels: tf.Tensor | None = None,
        graph_index: tf.Tensor | None = None,
    ) -> tuple[ops.Features, ops.Block]:
        """Returns the encoder's input, given features whose raw columns are encoded already."""
        if self.task:
            features, block = self.task.transformed(features, block, graph_index)
        return self.with_labels(features, known_labels), block

    def with_labels(self, features: ops.Features, known: tf.Tensor | None) -> ops.Features:
        return self.model.with_known_labels(features, known) if isinstance(self.model, NodeTask) else features

    def compute(
        self, features: ops.Features, block: ops.Block, graph_index: Any = None, num_graphs: Any = None
    ) -> Tensors:
        """Runs the encoder and the head. Each result has a row per target or, with a readout, per graph."""
        model = self.model
        if not self.task:
            adjacency = block if hasattr(model, "hops") else block.adjacency
            return _named(keras.tree.map_structure(ops.widen, model([features, adjacency])))
        vectors = model.encode(features, block)
        if self.per_graph:
            added = ops.num_rows(vectors) - tf.size(graph_index)
            graph_index = tf.pad(graph_index, [[0, added]], constant_values=-1)
            vectors = model.readout(vectors, graph_index, num_graphs=num_graphs)
        results = {
            "embeddings": model.scaled(vectors) if isinstance(model, NodeEmbedder) else ops.widen(vectors)
        }
        if isinstance(model, SupervisedTask):
            results["predictions"] = model.predictions(vectors)
        return results

    def answers(self, results: Tensors) -> Tensors:
        """Returns the part of `compute`'s results that `outputs` reads."""
        if isinstance(self.model, SupervisedTask):
            return {"predictions": results["predictions"]}
        return results

    def outputs(self, results: Tensors) -> Tensors:
        """Returns the answers about nodes or graphs, by the names that a client sees."""
        if isinstance(self.model, SupervisedTask):
            return self.model.named_outputs(results["predictions"])
        return results


def _named(outputs: Any) -> Tensors:
    if isinstance(outputs, list | tuple):
        return {f"output_{number}": output for number, output in enumerate(outputs)}
    return dict(outputs) if isinstance(outputs, dict) else {"outputs": outputs}


def _input_width(model: keras.Model) -> int:
    config = model.get_build_config() or {}
    shapes = [tensor.shape for tensor in getattr(model, "inputs", None) or []] or config.get("input_shape")
    if not shapes or len(shapes) != 2 or not isinstance(shapes[0], list | tuple):
        raise ValueError("Only a model that is called on [features, adjacency] can be exported.")
    return shapes[0][-1]
