"""The data that the models in format_1/ were trained on. It is arithmetic, so that it can never change."""

import numpy as np
import pandas as pd

import tfgnn_zoo as zoo

ROWS = np.arange(24)
SOURCE, TARGET = np.tile(ROWS, 2), np.concatenate([(ROWS + 3) % 24, (ROWS**2 + 1) % 24])
FEATURES = np.column_stack([ROWS % 3, ROWS % 5 / 4, ROWS * 7 % 11 / 5 - 1])
IDS = [f"n{row}" for row in ROWS]
PAIRS = np.array([[0, 3], [3, 0], [5, 17], [22, 1]])
SPLIT = {"train": ROWS[:15], "validation": ROWS[15:21], "test": ROWS[21:]}

EDGE_TABLE = pd.DataFrame({"source": SOURCE, "target": TARGET}).map("n{}".format)
NODE_TABLE = pd.DataFrame(
    {
        "id": IDS,
        "Size": ["" if row % 7 == 0 else str(row**2) for row in ROWS],
        "member": ["yes", "no"] * 12,
        "postcode": ["007", "010", "", "007"] * 6,
        "words": [f"Some {('red', 'green', 'blue')[row % 3]} thing {row}" for row in ROWS],
        "colour": ["red", "green", "blue"] * 8,
    }
)


def _graph(labels=None, features=FEATURES, **options):
    graph = zoo.Graph.from_edges(SOURCE, TARGET, features=features, labels=labels, ids=IDS, **options)
    return graph if labels is None else graph.with_split(**SPLIT)


def _collection(labels):
    members = [ROWS[start : start + 7] for start in range(0, 18, 3)]
    return zoo.GraphCollection.from_subgraphs(_graph(), members, labels)


DATA = {
    "table": lambda: zoo.read_tables(EDGE_TABLE, NODE_TABLE, label="colour"),
    "classes": lambda: _graph(NODE_TABLE["colour"].to_numpy(object)),
    "labels": lambda: _graph(np.column_stack([ROWS % 2, ROWS % 3 == 0])),
    "values": lambda: _graph(100.0 + ROWS % 4, directed=True, weight=1 + SOURCE / 8),
    "featureless": lambda: _graph(features=None),
    "undirected": _graph,
    "directed": lambda: _graph(directed=True),
    "graph_classes": lambda: _collection([0, 1] * 3),
    "graph_values": lambda: _collection(np.arange(12).reshape(6, 2) / 2),
}


def predictions(model, data):
    return model.predict(data, pairs=PAIRS) if isinstance(model, zoo.LinkPredictor) else model.predict(data)
