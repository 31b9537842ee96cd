"""Splits of the labelled nodes of a graph, or the labelled graphs of a collection."""

from typing import TypeVar

import numpy as np

from tfgnn_zoo.graph import Labelled
from tfgnn_zoo.splits.cutting import cut, shuffle

Data = TypeVar("Data", bound=Labelled)


def nodes(graph: Data, validation: float = 0.2, test: float = 0.2, seed: int = 0) -> Data:
    """Returns the graph, or collection, with its labelled rows split at random.

    Classes keep their proportions in each part, and each has a training row if there are enough to go
    round. A part whose fraction is zero is left out.
    """
    order = _stratified_order(graph, graph.labelled_rows(), seed)
    parts = cut(order, validation, test, "labelled rows")
    return graph.with_split(*(rows if rows.size else None for rows in parts))


def validation_from_train(graph: Data, validation: float = 0.1, seed: int = 0) -> Data:
    """Returns the graph, or collection, with a fraction of its labelled training rows moved to validation.

    Test rows stay as they are. If no training rows are set, every other labelled row is one.
    """
    if len(graph.split.get("validation", ())):
        raise ValueError("The split already has validation rows. Use those, or drop them with with_split.")
    test = graph.split.get("test")
    if "train" in graph.split:
        train = graph.split["train"]
    else:
        train = np.setdiff1d(graph.labelled_rows(), [] if test is None else test)
    order = _stratified_order(graph, np.intersect1d(train, graph.labelled_rows()), seed)
    _, held_out, _ = cut(order, validation, 0, "labelled training rows")
    return graph.with_split(np.setdiff1d(train, held_out), held_out if held_out.size else None, test)


def folds(graph: Data, count: int = 10, validation: float = 0.1, seed: int = 0) -> list[Data]:
    """Returns `count` splits of the graph, or collection, in which each labelled row is tested once.

    Classes keep their proportions. Each split takes `validation` of its own training rows, so that a
    model can be chosen inside the fold.
    """
    rows, classes = _shuffled(graph, graph.labelled_rows(), seed)
    if not 2 <= count <= len(rows):
        raise ValueError(f"count must be between 2 and the {len(rows)} labelled rows, not {count}.")
    rows = rows[np.argsort(classes, kind="stable")]
    tested = (graph.with_split(test=np.sort(rows[fold::count])) for fold in range(count))
    return [validation_from_train(split, validation, seed + 1 + fold) for fold, split in enumerate(tested)]


def _shuffled(graph: Labelled, rows: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows in random order and their classes. Labels that are values are all one class."""
    rows = rows[shuffle(len(rows), seed)]
    if graph.labels is None or graph.labels.dtype.kind == "f":
        return rows, np.zeros_like(rows)
    return rows, np.unique(graph.labels[rows], return_inverse=True)[1]


def _stratified_order(graph: Labelled, rows: np.ndarray, seed: int) -> np.ndarray:
    """Returns one row of each class, and then the rest with each class spread evenly among them."""
    rows, classes = _shuffled(graph, rows, seed)
    sizes = np.bincount(classes)
    rank = np.empty_like(rows)
    rank[np.argsort(classes, kind="stable")] = np.arange(len(rows))
    rank -= (np.cumsum(sizes) - sizes)[classes]
    return rows[np.argsort(np.where(rank == 0, 0, (rank + 0.5) / sizes[classes]), kind="stable")]
