"""The split that a recipe trains on."""

from typing import Any

import numpy as np

from tfgnn_zoo import splits
from tfgnn_zoo.graph import SPLITS, Graph
from tfgnn_zoo.presets.recipes import Recipe

_HELD_OUT = 0.2


def split_for(recipe: Recipe, data: Any) -> Any:
    if recipe.edge_split is not None and not isinstance(data, splits.EdgeSplit):
        return splits.edges(data, **recipe.edge_split)
    return data if recipe.node_split is None else completed(data, **recipe.node_split)


def completed(graph: Graph, seed: int = 0) -> Graph:
    """Returns the graph with labelled training, validation and test nodes. Parts that it has are kept.

    Labelled nodes outside every part are the training nodes if there are none, or else the test nodes if
    there are none. A part that is still missing is drawn from the training nodes.
    """
    train, validation, test = _assign_labelled_rows(graph)
    if not len(train):
        raise ValueError("No training node has a label. Label some, or mark labelled nodes as train.")

    def divided(rows: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        split = splits.validation_from_train(graph.with_split(rows), share, seed).split
        return split["train"], split["validation"]

    if not len(test):
        train, test = divided(train, _HELD_OUT)
    if not len(validation):
        train, validation = divided(train, _HELD_OUT / (1 - _HELD_OUT))
    return graph.with_split(train, validation, test)


def find_given_test_rows(graph: Graph) -> np.ndarray:
    """Returns the test rows of `completed` that the graph's own split determines, and none that it draws."""
    return _assign_labelled_rows(graph)[2]


def _assign_labelled_rows(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    train, validation, test = (
        graph.labelled_rows(part) if part in graph.split else np.zeros(0, int) for part in SPLITS
    )
    unassigned = np.setdiff1d(graph.labelled_rows(), np.concatenate([train, validation, test]))
    if not len(train):
        return unassigned, validation, test
    return train, validation, test if len(test) else unassigned
