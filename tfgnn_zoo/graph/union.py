"""Several graphs as one, with no edge between them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tfgnn_zoo.graph.graph import Graph
from tfgnn_zoo.graph.labelled import SPLITS
from tfgnn_zoo.graph.labels import mask_unknown_classes
from tfgnn_zoo.graph.node_data import Features
from tfgnn_zoo.graph.ranges import offsets_of


def disjoint_union(graphs: Iterable[Graph]) -> Graph:
    """Returns one graph with the nodes of each graph in turn, and their features, labels and splits.

    Classes and table columns are matched by name. The nodes of a graph without labels are unlabelled,
    and those of a graph without a split are in no part. Node `x` of graph 2 gets the id `"2:x"`.
    """
    graphs = list(graphs)
    if not graphs:
        raise ValueError("There are no graphs to join. Pass at least one.")
    _agree("is", {n: "directed" if graph.directed else "undirected" for n, graph in enumerate(graphs)})
    labels, class_names = _join_labels(graphs)
    sides = [graph.node_types for graph in graphs if graph.node_types is not None]
    offsets = offsets_of(np.array([graph.num_nodes for graph in graphs]))
    split = {
        name: [graph.split[name] + offsets[n] for n, graph in enumerate(graphs) if name in graph.split]
        for name in SPLITS
    }
    return Graph(
        sp.block_diag([graph.adjacency for graph in graphs], format="csr"),
        directed=graphs[0].directed,
        features=_join_features([graph.features for graph in graphs]),
        labels=mask_unknown_classes(labels),
        class_names=class_names,
        ids=[f"{n}:{node}" for n, graph in enumerate(graphs) for node in graph.ids.tolist()],
        node_types=np.concatenate(sides) if len(sides) == len(graphs) else None,
    ).with_split(**{name: np.concatenate(parts) for name, parts in split.items() if parts})


def _agree(verb: str, descriptions: dict[int, str]) -> None:
    (first, expected), *others = descriptions.items()
    for number, description in others:
        if description != expected:
            raise ValueError(
                f"Graph {number} {verb} {description}, but graph {first} {verb} {expected}. "
                "Graphs must agree on this to be joined."
            )


def _describe_features(features: Features) -> str:
    if isinstance(features, pd.DataFrame):
        return f"the columns {sorted(features.columns)}"
    return "no features" if features is None else f"features of width {features.shape[1]}"


def _join_features(parts: list[Any]) -> Features:
    _agree("has", dict(enumerate(map(_describe_features, parts))))
    if parts[0] is None:
        return None
    if isinstance(parts[0], pd.DataFrame):
        return pd.concat(parts)
    return sp.vstack(list(map(sp.csr_array, parts))) if any(map(sp.issparse, parts)) else np.vstack(parts)


def _describe_labels(labels: np.ndarray, names: tuple[str, ...] | None) -> str:
    if labels.dtype.kind == "i":
        return "named classes" if names else "numbered classes"
    return f"the label columns {list(names)}" if names else f"label values of shape {labels.shape[1:]}"


def _join_labels(graphs: list[Graph]) -> tuple[np.ndarray | None, list[str] | None]:
    given = {n: graph.labels for n, graph in enumerate(graphs) if graph.labels is not None}
    if not given:
        return None, None
    _agree("has", {n: _describe_labels(labels, graphs[n].class_names) for n, labels in given.items()})
    names = pd.Index([name for n in given for name in graphs[n].class_names or ()]).unique()
    example = next(iter(given.values()))
    are_classes = example.dtype.kind == "i"
    if are_classes and len(names):
        # The last entry is what an unknown label, -1, picks.
        given = {n: np.append(names.get_indexer(graphs[n].class_names), -1)[old] for n, old in given.items()}
    parts = [
        given.get(n, np.full((graph.num_nodes, *example.shape[1:]), -1 if are_classes else np.nan))
        for n, graph in enumerate(graphs)
    ]
    return np.concatenate(parts), names.tolist() or None
