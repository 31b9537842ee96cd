"""Every task, with small data for it. A task listed in `TASKS` is held to the shared contract."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

import tfgnn_zoo as zoo

WIDTH = 4


def communities(num_nodes=60, seed=0, **nodes):
    """Three classes, which show in the features and the edges. The last node is isolated."""
    rng = np.random.default_rng(seed)
    classes = np.arange(num_nodes) % 3
    source, target = rng.integers(num_nodes - 1, size=(2, 10 * num_nodes))
    kept = (source != target) & ((classes[source] == classes[target]) | (rng.random(len(source)) < 0.05))
    features = np.eye(WIDTH)[classes] + rng.normal(0, 0.3, (num_nodes, WIDTH))
    graph = zoo.Graph.from_edges(source[kept], target[kept], features=features, labels=classes, **nodes)
    return zoo.splits.nodes(graph)


def node_values(num_nodes=60, seed=0):
    graph = communities(num_nodes, seed)
    return graph.with_labels(100.0 + 20 * graph.labels)


def small_graphs(count=40, seed=0):
    """Graphs of 1 to 8 nodes. Their class, of three, shows in the features."""
    rng = np.random.default_rng(seed)
    classes, graphs = np.arange(count) % 3, []
    for label, size in zip(classes, rng.integers(1, 9, count), strict=True):
        features = np.eye(WIDTH)[label] + rng.normal(0, 0.3, (size, WIDTH))
        graphs.append(zoo.Graph.from_edges(*rng.integers(size, size=(2, 2 * size - 2)), features=features))
    return zoo.splits.nodes(zoo.GraphCollection.from_graphs(graphs, classes))


def graph_values(count=40, seed=0):
    graphs = small_graphs(count, seed)
    return graphs.with_labels(np.column_stack([100.0 + 20 * graphs.labels, -0.01 * graphs.labels]))


def functional_encoder():
    features, adjacency = keras.Input((WIDTH,)), keras.Input((None,), sparse=True)
    hidden = zoo.layers.GCNConv(8, activation="relu")(features, adjacency)
    return keras.Model([features, adjacency], keras.layers.Dense(8)(hidden))


def request_for(data):
    """Returns the inputs of an export for a graph or a collection."""
    graph = getattr(data, "graph", data)
    source, target, _ = graph.edges()
    request = {"features": graph.features, "num_nodes": [graph.num_nodes], "source": source, "target": target}
    return request | ({"graph_index": data.graph_index} if graph is not data else {})


def served(model, folder):
    """Exports the model, and returns a function from a request to arrays."""
    loaded = tf.saved_model.load(str(model.export(folder)))

    def ask(request):
        signature = loaded.signatures["serving_default"]
        specs = signature.structured_input_signature[1]
        answer = signature(**{name: tf.constant(value, specs[name].dtype) for name, value in request.items()})
        return {name: value.numpy() for name, value in answer.items()}

    return ask


@dataclass(frozen=True)
class Case:
    make: Callable  # From an encoder to the task.
    data: Callable  # From a size and a seed to data.
    output: str  # The export's name for what `predict` returns.
    width: int | None  # The columns of a prediction.
    floor: tuple[str, float]  # A test score to exceed, well above chance.
    pairs: np.ndarray | None = None

    def predict(self, model, data):
        return model.predict(data) if self.pairs is None else model.predict(data, pairs=self.pairs)

    def request(self, data):
        pairs = (
            {} if self.pairs is None else {"pair_source": self.pairs[:, 0], "pair_target": self.pairs[:, 1]}
        )
        return request_for(data) | pairs


TASKS = {
    "NodeClassifier": Case(
        lambda encoder: zoo.NodeClassifier(encoder, 3), communities, "probabilities", 3, ("accuracy", 0.8)
    ),
    "NodeRegressor": Case(zoo.NodeRegressor, node_values, "values", 1, ("r2", 0.6)),
    "NodeEmbedder": Case(zoo.NodeEmbedder, communities, "embeddings", 8, ("walk_auc", 0.65)),
    "GraphClassifier": Case(
        lambda encoder: zoo.GraphClassifier(encoder, 3, readout="attention"),
        small_graphs,
        "probabilities",
        3,
        ("accuracy", 0.8),
    ),
    "GraphRegressor": Case(
        lambda encoder: zoo.GraphRegressor(encoder, 2, readout=["mean", "max"]),
        graph_values,
        "values",
        2,
        ("r2", 0.6),
    ),
    "LinkPredictor": Case(
        zoo.LinkPredictor,
        communities,
        "probabilities",
        None,
        ("auc", 0.7),
        np.array([[0, 3], [22, 1], [4, 5]]),
    ),
}
