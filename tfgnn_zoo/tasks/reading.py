"""An encoder's input for some of a graph's nodes, read without touching the other nodes' features."""

from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from tfgnn_zoo import ops, tensors
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.sampling.blocks import HostBlock, NeighborSampler
from tfgnn_zoo.tasks.joined import JoinedGraphs


class GraphReader:
    """Gathers and preprocesses rows on demand. Preprocessing that reads edges runs once, on the whole graph.

    Args:
        model: A built task.
        few: Whether so few rows will be read that a table's columns are better encoded on demand too.

    Attributes:
        sampler: Over the graph as the encoder sees it, with any virtual nodes and edges.
    """

    def __init__(self, model: Any, graph: Graph, few: bool = False) -> None:
        model.require_any_order()
        self._model = model
        self._is_preprocessed = bool(model.edge_readers(augments=False)) or isinstance(graph, JoinedGraphs)
        if self._is_preprocessed:
            features, block = model.preprocessed(graph)
            self._features, self._rows = tensors.to_host(ops.widen(features)), block.rows.numpy()
            self.sampler = NeighborSampler(tensors.to_host(block.adjacency))
            return
        model.require_features(graph)
        self.sampler, self._features = NeighborSampler(graph), graph.features
        if model.columns and not (few and isinstance(graph.features, pd.DataFrame)):
            self._features = tensors.to_host(model.columns(model.columns.tensors(graph.features)))
        self._rows = model.table_rows(model.lookup, graph) if model.lookup else None
        self._known = [model.known_labels_of(graph)] if model.label_width else []

    def inputs(self, blocks: HostBlock | list[HostBlock], raw: bool = False) -> tuple[ops.Features, Any]:
        """Returns the features and blocks that `encode` takes, or else `raw_features` and the blocks."""
        read = self.raw_features if raw else self.features
        if isinstance(blocks, HostBlock):
            return read(blocks.rows), self.block(blocks)
        return read(blocks[0].rows), tuple(map(self.block, blocks))

    def block(self, block: HostBlock) -> ops.Block:
        """Returns it as tensors. For a `Lookup` or several graphs, `rows` are not the nodes' places."""
        return tensors.to_block(block if self._rows is None else block._replace(rows=self._rows[block.rows]))

    def features(self, rows: np.ndarray) -> ops.Features:
        features, model = self.raw_features(rows), self._model
        if self._is_preprocessed or not (model.preprocessing or self._known):
            return features

        def preprocess(inputs: Any, known: Any) -> ops.Features:
            features, _ = model.transformed(*inputs)
            return model.with_known_labels(features, *known) if known else features

        inputs = features, self.block(self.sampler.alone(rows))
        return model.traced("rows", preprocess)(inputs, [tf.constant(known[rows]) for known in self._known])

    def raw_features(self, rows: np.ndarray) -> ops.Features:
        """Returns the features with their columns encoded, before any preprocessing that is done by row."""
        if not isinstance(self._features, pd.DataFrame):
            return tensors.gathered(self._features, rows)
        return self._model.columns(self._model.columns.tensors(self._features.iloc[rows]))
