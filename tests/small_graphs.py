"""A small graph that a model can learn in a few epochs."""

import numpy as np

from tfgnn_zoo.graph import Graph


def communities(nodes=90, seed=0, **options):
    """Three classes, told by noisy features and by edges that mostly stay within a class."""
    rng = np.random.default_rng(seed)
    labels = np.arange(nodes) % 3
    source = rng.integers(nodes, size=2 * nodes)
    target = (source + 3 * rng.integers(nodes // 3, size=2 * nodes) + (rng.random(2 * nodes) < 0.1)) % nodes
    features = np.eye(3, 6)[labels] + rng.normal(scale=0.6, size=(nodes, 6))
    options = {"features": features, "labels": labels, "class_names": ["red", "green", "blue"]} | options
    rows = rng.permutation(nodes)
    return Graph.from_edges(source, target, **options).with_split(*np.split(rows, [nodes // 3, nodes // 2]))
