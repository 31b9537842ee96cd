"""Tasks: an encoder with preprocessing, a head, a loss and metrics."""

from tfgnn_zoo.tasks.batch_dataset import sampled_dataset
from tfgnn_zoo.tasks.embedding import NodeEmbedder
from tfgnn_zoo.tasks.graphs import GraphClassifier, GraphRegressor
from tfgnn_zoo.tasks.links import LinkPredictor
from tfgnn_zoo.tasks.node_classifier import NodeClassifier
from tfgnn_zoo.tasks.nodes import NodeRegressor
from tfgnn_zoo.tasks.task import Task

__all__ = [
    "GraphClassifier",
    "GraphRegressor",
    "LinkPredictor",
    "NodeClassifier",
    "NodeEmbedder",
    "NodeRegressor",
    "Task",
    "sampled_dataset",
]
