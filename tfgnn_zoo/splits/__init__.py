"""Seeded splits of nodes, graphs and edges into training, validation and test parts."""

from tfgnn_zoo.splits.edge_split import EdgeSplit, Ranking, edges
from tfgnn_zoo.splits.rows import folds, nodes, validation_from_train

__all__ = ["EdgeSplit", "Ranking", "edges", "folds", "nodes", "validation_from_train"]
