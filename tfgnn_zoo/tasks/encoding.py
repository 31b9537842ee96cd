"""The part of a task that goes from a graph to node vectors: preprocessing, then the encoder."""

import inspect
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Self

import keras
import numpy as np
import pandas as pd
import scipy.sparse as sp
import tensorflow as tf

from tfgnn_zoo import ops, tensors
from tfgnn_zoo._compat.jit import suspend_jit_compile
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.layers.node_ids import NodeIds
from tfgnn_zoo.preprocessing import ColumnEncoder
from tfgnn_zoo.preprocessing.base import graph_of_every_node
from tfgnn_zoo.tasks.joined import JoinedGraphs, places_within

_NO_IDS = (
    "A Lookup inside your own model is given no ids, so it takes the nodes only in the order of its table. "
    "To match them by id, put it first: Lookup(units, your_model)."
)


class EncodingModel(keras.Model):
    """An encoder with its preprocessing, and what it remembers of the graph that it was first fitted on.

    Args:
        encoder: Any Keras model from `[features, adjacency]` to a vector per node. One with a `hops`
            attribute is given blocks, and may be run on only the nodes that matter.
        preprocessing: Layers from `(features, adjacency)` to the same pair, applied in order. They may
            add nodes after the graph's own. Those whose `augments` is true run last, in each training step.
            Where several graphs are run as one, a layer that takes `graph_index` is given each node's graph.
        columns: Encodes a table's raw columns. `fit` makes one when the features are a DataFrame.
        directed: Whether an export or the command line reads edges as one-way. `fit` sets it.
        weighted: Whether an export takes edge weights. `fit` sets it.
    """

    def __init__(
        self,
        encoder: keras.Model,
        *,
        preprocessing: Sequence[keras.Layer] = (),
        columns: ColumnEncoder | None = None,
        directed: bool = False,
        weighted: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(encoder, keras.Layer):
            raise ValueError(f"The encoder must be a Keras model, such as zoo.encoders.GCN, not {encoder!r}.")
        self.autocast = False  # Edge weights and raw columns must keep their precision.
        self.encoder = encoder
        self.preprocessing = list(preprocessing)
        self.columns = columns
        self.directed, self.weighted = directed, weighted

    @classmethod
    def _around(cls, donor: "EncodingModel", *args: Any, **kwargs: Any) -> Self:
        """Makes one on a trained model's columns, preprocessing and encoder, whose weights it shares."""
        donor.require_built()
        model = cls(donor.encoder, *args, preprocessing=donor.preprocessing, columns=donor.columns, **kwargs)
        if model.label_width != donor.label_width:
            raise ValueError(
                f"The encoder takes {donor.label_width} columns of known labels, but this {cls.__name__} "
                f"would give it {model.label_width}. Use its own model's embed(graph) as features instead."
            )
        model.directed, model.weighted = donor.directed, donor.weighted
        model.build([(None, donor.feature_width), (None, None)])
        return model

    @property
    def lookup(self) -> NodeIds | None:
        """A layer that knows nodes by id, if the model has one. All such layers have the same ids."""
        return next(iter(_id_layers(self)), None)

    @property
    def label_width(self) -> int:
        """The number of columns of known labels that the encoder gets before the features."""
        return 0

    def adapt(self, graph: Graph) -> None:
        """Takes what the model must know from a training graph, and builds it."""
        self.directed, self.weighted = graph.directed, bool((graph.adjacency.data != 1).any())
        if self.built:
            return
        for layer in _id_layers(self):
            layer.adapt(graph.ids)
        if self.columns is None and isinstance(graph.features, pd.DataFrame):
            self.columns = ColumnEncoder.from_frame(graph.features)
        self.build([(None, 1 if graph.features is None else graph.features.shape[1]), (None, None)])

    def build(self, input_shape: Any) -> None:
        if self.columns is None and isinstance(input_shape[0], dict):
            raise ValueError(
                "Raw columns need an encoder. Call model.adapt(graph), or fit on the graph itself."
            )
        if any(not a.known_ids().equals(b.known_ids()) for a, b in pairwise(_id_layers(self))):
            raise ValueError(
                "Every Lookup and OneHotId in a model must have the same ids, in the same order."
            )
        self.feature_width = self.columns.width if self.columns else input_shape[0][-1]
        self.build_head(self.encoder(self.encoder_inputs()).shape[-1])

    def encoder_inputs(self, sparse: bool = False) -> list[keras.KerasTensor]:
        """Returns what the encoder is given, symbolically, if the graph's features are dense or `sparse`."""
        features = keras.KerasTensor((None, self.feature_width), sparse=sparse)
        adjacency = keras.KerasTensor((None, None), sparse=True)
        for layer in self.preprocessing:
            features, adjacency = layer(features, adjacency)
        width = self.label_width + features.shape[-1]
        return [keras.KerasTensor((None, width), sparse=features.sparse), adjacency]

    def build_head(self, width: int) -> None:
        """Makes whatever follows the encoder, given the width of its output."""

    def inputs_of(self, graph: Graph) -> tuple[Any, ...]:
        """Returns a graph's raw features, its block and, for joined graphs, `graph_index`, as tensors."""
        self.require_features(graph)
        if self.columns:
            features = self.columns.tensors(graph.features)
        elif sp.issparse(graph.features) and hasattr(self.encoder, "hops"):  # Such an encoder takes either.
            features = tensors.to_faster_tensor(graph.features)
        else:
            features = tensors.features_of(graph)
        block = tensors.to_block(graph.adjacency)
        if self.lookup:
            block = block._replace(rows=tf.constant(self.table_rows(self.lookup, graph)))
        if isinstance(graph, JoinedGraphs):
            return features, block, tf.constant(graph.graph_index, tf.int32)
        return features, block

    def require_built(self) -> None:
        if not self.built:
            raise ValueError("The model has no weights yet. Call fit, or load one with from_preset.")

    def require_features(self, graph: Graph) -> None:
        """Refuses a graph whose features are not of the kind that the model was built for."""
        if not isinstance(graph, Graph):
            raise ValueError(f"Expected one Graph, not a {type(graph).__name__}. Pass each graph in turn.")
        self.require_built()
        if self.columns is None and isinstance(graph.features, pd.DataFrame):
            raise ValueError(
                f"The model takes a feature matrix of width {self.feature_width}, but the graph has a table "
                "of columns. For the same numbers, pass graph.with_features(graph.features.to_numpy())."
            )
        if graph.features is None and (self.columns or self.feature_width != 1):
            wanted = (
                f"the columns {list(self.columns.kinds)[:8]}" if self.columns else f"{self.feature_width}"
            )
            raise ValueError(f"The graph has no features, but the model takes {wanted}.")
        if graph.features is not None and not self.columns:
            self._require_width(graph.features.shape[1])

    def _require_width(self, width: int) -> None:
        if width != self.feature_width:
            raise ValueError(
                f"The features have width {width}, but the model was built for width "
                f"{self.feature_width}. A trained model fits only graphs with the same features."
            )

    @property
    def accepts_any_order(self) -> bool:
        """False if the encoder knows nodes by id, but is given a bare adjacency."""
        return hasattr(self.encoder, "hops") or not _id_layers(self.encoder)

    def require_any_order(self) -> None:
        """Refuses an encoder that takes nodes only in the order of its table."""
        if not self.accepts_any_order:
            raise ValueError(_NO_IDS)

    def table_rows(self, lookup: NodeIds, graph: Graph) -> np.ndarray:
        """Returns each node's row in the table of a layer that knows nodes by id."""
        if isinstance(graph, JoinedGraphs) and graph.ids_are_places:
            raise ValueError(
                "The model matches nodes by id, but each of these graphs numbers its nodes from 0. Give "
                "them ids= that are equal only where the node is the same."
            )
        rows = (lookup.rows_of if isinstance(graph, JoinedGraphs) else lookup.rows_of_graph)(graph.ids)
        if (rows != np.arange(len(rows))).any():
            self.require_any_order()
        return rows

    def id_specs(self) -> dict[str, tf.TensorSpec]:
        """Describes the node ids that a request to an export must hold, if any."""
        if not self.lookup or self.lookup.ids_are_rows:
            return {}
        self.require_any_order()
        return {"ids": tf.TensorSpec([None], tf.string)}

    def preprocess(
        self, features: Any, adjacency: ops.Adjacency, graph_index: tf.Tensor | None = None
    ) -> tuple[ops.Features, ops.Block]:
        """Applies the preprocessing that is the same in every step."""
        return self.transformed(self.columns(features) if self.columns else features, adjacency, graph_index)

    def transformed(
        self, features: ops.Features, adjacency: ops.Adjacency, graph_index: tf.Tensor | None = None
    ) -> tuple[ops.Features, ops.Block]:
        """The rest of `preprocess`, once any raw columns are encoded."""
        self._require_width(features.shape[-1])
        features = self.lookup.if_whole(features, adjacency) if self.lookup else features
        features, (block,) = ops.as_blocks(features, adjacency)
        return self._apply_layers(features, block, augments=False, graph_index=graph_index)

    def encode(self, features: ops.Features, blocks: Any, training: bool = False) -> tf.Tensor:
        """Returns node vectors, given preprocessed features and a block, or a block for each hop.

        Without any block, the features are vectors that were computed in batches already.
        """
        if isinstance(blocks, tuple) and not blocks:
            self._clear_losses()  # Any activity penalty belongs to the trace that computed the vectors.
            return features
        if training and isinstance(blocks, ops.Block):
            features, blocks = self._apply_layers(features, blocks, augments=True)
        elif training:
            features, _ = self._apply_layers(features, blocks[0], augments=True)
        adjacency = blocks if hasattr(self.encoder, "hops") else blocks.adjacency
        return self.encoder([features, adjacency], training=training)

    def node_vectors(self, inputs: Sequence[Any], training: bool = False) -> tf.Tensor:
        """Returns a vector for each of the graph's own nodes, from raw features and an adjacency."""
        adjacency = inputs[1]
        vectors = self.encode(*self.preprocess(*inputs), training=training)
        return vectors[: ops.num_rows(adjacency.adjacency if isinstance(adjacency, ops.Block) else adjacency)]

    def hops_needed(self, training: bool) -> int | None:
        """Returns how far an output sees, or `None` if it takes the whole graph to compute one."""
        couples_nodes = training and (
            self.transforms(augments=True)
            or any(
                isinstance(layer, keras.layers.BatchNormalization) or layer.activity_regularizer
                for layer in self.encoder._flatten_layers()
            )
        )
        return None if couples_nodes else getattr(self.encoder, "hops", None)

    def transforms(self, augments: bool) -> list[keras.Layer]:
        """Returns the random, or else the other, preprocessing layers."""
        return [layer for layer in self.preprocessing if getattr(layer, "augments", False) == augments]

    def edge_readers(self, augments: bool) -> list[keras.Layer]:
        """Returns those of `transforms` that need a square adjacency."""
        return [layer for layer in self.transforms(augments) if getattr(layer, "reads_edges", True)]

    def _apply_layers(
        self, features: ops.Features, block: Any, augments: bool, graph_index: tf.Tensor | None = None
    ) -> tuple[ops.Features, Any]:
        given = block
        for layer in self.transforms(augments):
            per_graph = graph_index is not None and "graph_index" in inspect.signature(layer.call).parameters
            options = {"graph_index": graph_index} if per_graph else {}
            features, adjacency = layer(features, block, training=augments, **options)
            features, (block,) = ops.as_blocks(features, adjacency)
            if self.lookup or augments:
                # A layer that rebuilds the block numbers its rows afresh.
                added = tf.size(block.rows) - tf.size(given.rows)
                block = block._replace(rows=tf.pad(given.rows, [[0, added]], constant_values=-1))
        if graph_index is not None and not self.lookup:
            # The LSTM orders neighbours by their rows, which must not depend on the graphs before.
            block = block._replace(
                rows=places_within(graph_of_every_node(graph_index, block, block.num_targets))
            )
        return features, block

    # Keras's own loops never use XLA: their steps include string columns, preprocessing and input checks.
    def make_train_function(self, force: bool = False) -> Callable | None:
        with suspend_jit_compile(self):
            return super().make_train_function(force)

    def make_test_function(self, force: bool = False) -> Callable | None:
        with suspend_jit_compile(self):
            return super().make_test_function(force)

    def make_predict_function(self, force: bool = False) -> Callable | None:
        with suspend_jit_compile(self):
            return super().make_predict_function(force)

    def get_build_config(self) -> dict[str, Any] | None:
        return {"input_shape": [(None, self.feature_width), (None, None)]} if self.built else None

    def get_config(self) -> dict[str, Any]:
        config = {
            "name": self.name,
            "trainable": self.trainable,
            "dtype": self.dtype_policy.name,
            "encoder": self.encoder,
            "preprocessing": list(self.preprocessing),
            "columns": self.columns,
            "directed": self.directed,
            "weighted": self.weighted,
        }
        return keras.saving.serialize_keras_object(config)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "EncodingModel":
        return cls(**keras.saving.deserialize_keras_object(config))


def _id_layers(model: keras.Layer) -> list[NodeIds]:
    return [layer for layer in model._flatten_layers() if isinstance(layer, NodeIds)]
