"""Keras models from `[features, adjacency]` to a vector per node."""

from tfgnn_zoo.encoders.convolutional import APPNP, GAT, GCN, GIN, ChebNet, GATv2, GraphSAGE
from tfgnn_zoo.encoders.label_propagation import LabelPropagation
from tfgnn_zoo.encoders.lookup import Lookup
from tfgnn_zoo.encoders.stack import Stack

__all__ = [
    "APPNP",
    "ChebNet",
    "GAT",
    "GATv2",
    "GCN",
    "GIN",
    "GraphSAGE",
    "LabelPropagation",
    "Lookup",
    "Stack",
]
