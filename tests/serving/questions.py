"""Requests for each signature, with the answers that the Keras model gives."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
import tensorflow as tf
from scipy.sparse.csgraph import breadth_first_order

import tfgnn_zoo as zoo
from tfgnn_zoo.client import graph_inputs, row_inputs
from tfgnn_zoo.tensors import to_block

K = 4
NEW_NODES = 3


class Question(NamedTuple):
    signature: str
    inputs: dict
    expected: dict


def piece(model, data, size):
    """Returns `size` connected nodes, or a few graphs of a collection."""
    if isinstance(data, zoo.GraphCollection):
        return data[: size // 10 + 1]
    if model.lookup and model.lookup.ids_are_rows:  # It knows no other nodes, so only the edges can differ.
        return data.with_edges(*(ends[:size] for ends in data.edges()))
    hubs = np.argsort(np.diff(data.adjacency.indptr))
    order = breadth_first_order(data.adjacency, hubs[-size], return_predecessors=False)
    return data.subgraph(pd.unique(np.concatenate([order, hubs]))[:size])


def about_graph(model, signatures, graph):
    """Questions that send `graph`."""
    known = {"known_labels": model.known_labels_of(graph)} if getattr(model, "known_labels", False) else {}
    pairs = {"pairs": _pairs(graph)} if isinstance(model, zoo.LinkPredictor) else {}
    answers = _named(model, model.predict(graph, **pairs))
    cases = {
        "serving_default": (pairs, answers),
        "sparse": (pairs, answers),
        "embed": ({}, {"embeddings": model.embed(graph)}),
    }
    return [
        Question(name, graph_inputs(signatures[name], graph, **options, **known), expected)
        for name, (options, expected) in cases.items()
        if name in signatures
    ]


def about_stored(model, signatures, graph, seed=0):
    """Questions to an export that holds `graph`."""
    pairs = _pairs(graph, seed)
    rows, ids = pairs[:, 0], graph.ids[pairs]
    if isinstance(model, zoo.LinkPredictor):
        cases = [
            ("lookup", {"ids": ids[:, 0]}, {"embeddings": model.embed(graph)[rows]}),
            (
                "score",
                {"source": ids[:, 0], "target": ids[:, 1]},
                _named(model, model.predict(graph, pairs=pairs)),
            ),
            *(
                ("recommend", {"ids": [graph.ids[row]], "k": [K]}, _best(graph, *found))
                for row, *found in zip(rows, *model.recommend(graph, rows, K + 1), strict=True)
            ),
        ]
    else:
        cases = [("lookup", {"ids": ids[:, 0]}, _named(model, model.predict(graph)[rows]))]
    if "new_nodes" in signatures:
        cases += _new_nodes(model, graph, np.random.default_rng(seed))
    return [
        Question(name, row_inputs(signatures[name], pd.DataFrame(columns)), expected)
        for name, columns, expected in cases
    ]


def _new_nodes(model, graph, rng):
    """New nodes copy some stored nodes' features. The oracle is a forward pass with their edges added."""
    count, copied = graph.num_nodes, rng.integers(graph.num_nodes, size=NEW_NODES)
    neighbors = [rng.choice(count, size, replace=False) for size in (0, 1, 20)]
    features = graph.features
    if isinstance(features, pd.DataFrame):
        columns, features = (
            features.iloc[copied].to_dict("list"),
            pd.concat([features, features.iloc[copied]]),
        )
    else:
        features = sp.csr_array(np.ones((count, 1)) if features is None else features)
        columns = {"features": features[copied].toarray().tolist()}
        features = sp.vstack([features, features[copied]])
    columns |= {
        "neighbors": [graph.ids[rows] for rows in neighbors],
        "weight": [np.ones(len(rows)) for rows in neighbors],
        "k": [K] * NEW_NODES,
    }
    adjacency = sp.block_diag([graph.adjacency, sp.csr_array((NEW_NODES, NEW_NODES))], "lil")
    for row, sources in enumerate(neighbors, count):
        adjacency[row, sources] = 1
    grown = zoo.Graph(adjacency.tocsr(), directed=True, features=features)
    if not isinstance(model, zoo.LinkPredictor):
        inputs = model.inputs_of(grown)[:2]
        if getattr(model, "known_labels", False):
            known = model.known_labels_of(graph)
            inputs += (tf.constant(np.concatenate([known, model.known_labels_of(grown)[count:]])),)
        return [("new_nodes", columns, _named(model, model(inputs).numpy()[count:]))]
    vectors, cases = model.embed(grown), []
    for number, sources in enumerate(neighbors):
        found = _ranked_for_new_node(model, graph, vectors[[*range(count), count + number]], sources)
        row = {name: values[number : number + 1] for name, values in columns.items()}
        cases.append(("new_nodes", row, _best(graph, *found)))
    return cases


def _ranked_for_new_node(model, graph, vectors, sources):
    """Scores the last of `vectors` against each stored node that is not one of its neighbours."""
    count = graph.num_nodes
    adjacency = sp.block_diag([graph.adjacency, sp.csr_array((1, 1))], "lil")
    adjacency[count, sources] = 1
    candidates = np.setdiff1d(np.arange(count), sources)
    pairs = np.stack([np.full_like(candidates, count), candidates], 1)
    logits = model.decoder(
        tf.constant(vectors), to_block(sp.csr_array(adjacency, dtype="float32")), tf.constant(pairs)
    )
    scores = tf.sigmoid(model.tempered(logits)).numpy()
    order = np.argsort(-scores)[: K + 1]
    return candidates[order], scores[order]


def _best(graph, rows, scores):
    """Given the best `K + 1`. Where two scores tie within rounding, either order of ids is right."""
    ids = {"ids": [graph.ids[rows[:K]].astype(str)]} if (-np.diff(scores) > 1e-6).all() else {}
    return {"scores": [scores[:K]], **ids}


def _pairs(graph, seed=0):
    return np.random.default_rng(seed).integers(graph.num_nodes, size=(6, 2))


def _named(model, predictions):
    if isinstance(model, zoo.LinkPredictor):
        return {"probabilities": predictions}
    if isinstance(model, zoo.NodeEmbedder):
        return {"embeddings": predictions}
    if isinstance(model, zoo.NodeRegressor | zoo.GraphRegressor):
        return {"values": predictions}
    names = np.array(model.names)
    classes = np.where(predictions > 0.5, names, "") if model.multi_label else names[predictions.argmax(1)]
    return {"probabilities": predictions, "classes": classes}
