"""Small seeded graphs and models for the link tests."""

import keras
import numpy as np

import tfgnn_zoo as zoo

DECODERS = ["dot", "mlp", "common_neighbors"]
KINDS = ["undirected", "directed", "bipartite", "directed bipartite"]


def random_graph(kind="undirected", nodes=30, edges=120, seed=0, **options):
    """Has repeats, an isolated last node and, unless it is bipartite, self loops."""
    rng = np.random.default_rng(seed)
    source, target = rng.integers(0, nodes - 1, (2, edges))
    if "bipartite" in kind:
        options["node_types"] = sides = (np.arange(nodes) % 3 == 0).astype(int)
        source, target = (rng.choice(np.flatnonzero(sides[:-1] == side), edges) for side in range(2))
    options.setdefault("features", rng.normal(size=(nodes, 4)))
    return zoo.Graph.from_edges(source, target, num_nodes=nodes, directed=kind.startswith("dir"), **options)


def new_model(decoder="common_neighbors", encoder=None, **options):
    keras.utils.set_random_seed(0)
    return zoo.LinkPredictor(encoder or zoo.encoders.GCN([8]), decoder, **options)


def untrained(graph, *args, **options):
    model = new_model(*args, **options)
    model.adapt(graph)
    return model


def fitted(data, *args, epochs=3, **options):
    model = new_model(*args, **options)
    model.fit(data, epochs=epochs, verbose=0)
    return model


def all_pairs(graph):
    return np.argwhere(np.ones((graph.num_nodes, graph.num_nodes)))
