"""Keras layers that prepare a model's inputs, so that they save and export with it."""

from tfgnn_zoo.preprocessing.base import GraphTransform
from tfgnn_zoo.preprocessing.columns import ColumnEncoder
from tfgnn_zoo.preprocessing.edge_dropout import EdgeDropout
from tfgnn_zoo.preprocessing.node_dropout import NodeDropout
from tfgnn_zoo.preprocessing.node_features import (
    ClusteringCoefficient,
    Constant,
    CycleCounts,
    Degree,
    NodeFeatures,
    PageRank,
)
from tfgnn_zoo.preprocessing.one_hot_id import OneHotId
from tfgnn_zoo.preprocessing.row_normalize import RowNormalize
from tfgnn_zoo.preprocessing.virtual import VirtualEdges, VirtualNode

__all__ = [
    "ClusteringCoefficient",
    "ColumnEncoder",
    "Constant",
    "CycleCounts",
    "Degree",
    "EdgeDropout",
    "GraphTransform",
    "NodeDropout",
    "NodeFeatures",
    "OneHotId",
    "PageRank",
    "RowNormalize",
    "VirtualEdges",
    "VirtualNode",
]
