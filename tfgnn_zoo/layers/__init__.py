"""Keras layers over graphs. Each is called as `layer(features, adjacency)`."""

from tfgnn_zoo.layers.appnp import APPNPConv
from tfgnn_zoo.layers.base import GraphLayer
from tfgnn_zoo.layers.cheb import ChebConv
from tfgnn_zoo.layers.dropout import Dropout
from tfgnn_zoo.layers.gat import GATConv
from tfgnn_zoo.layers.gat_v2 import GATv2Conv
from tfgnn_zoo.layers.gcn import GCNConv
from tfgnn_zoo.layers.gin import GINConv
from tfgnn_zoo.layers.message_passing import MessagePassing
from tfgnn_zoo.layers.readout import Readout
from tfgnn_zoo.layers.sage import SAGEConv

__all__ = [
    "APPNPConv",
    "ChebConv",
    "Dropout",
    "GATConv",
    "GATv2Conv",
    "GCNConv",
    "GINConv",
    "GraphLayer",
    "MessagePassing",
    "Readout",
    "SAGEConv",
]
