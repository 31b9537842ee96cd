"""The one graph type on the host, and collections of it."""

from tfgnn_zoo.graph.adjacency import MERGES
from tfgnn_zoo.graph.collection import GraphBatch, GraphCollection
from tfgnn_zoo.graph.graph import Graph
from tfgnn_zoo.graph.labelled import SPLITS, Labelled
from tfgnn_zoo.graph.node_data import Features
from tfgnn_zoo.graph.union import disjoint_union

__all__ = [
    "MERGES",
    "SPLITS",
    "Features",
    "Graph",
    "GraphBatch",
    "GraphCollection",
    "Labelled",
    "disjoint_union",
]
