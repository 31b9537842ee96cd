"""Conversion from and to NetworkX, which is imported only to make one of its graphs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

if TYPE_CHECKING:
    from tfgnn_zoo.graph.graph import Graph


def edge_arguments(network: Any, weight: str | None) -> dict[str, Any]:
    """Returns the arguments of `Graph.from_edges` that give the network's nodes and edges."""
    row_of = {node: row for row, node in enumerate(network)}
    edges = list(network.edges(data=True))
    weighted = any(weight in attributes for *_, attributes in edges)
    if not weighted and edges and weight not in ("weight", None):
        raise ValueError(f"No edge has the attribute {weight!r}. The first has {list(edges[0][2])}.")
    return {
        "source": [row_of[source] for source, _, _ in edges],
        "target": [row_of[target] for _, target, _ in edges],
        "weight": [attributes.get(weight, 1) for *_, attributes in edges] if weighted else None,
        "directed": network.is_directed(),
        "ids": list(row_of),
    }


def attribute(network: Any, name: str | None, required: bool = False) -> list[Any] | None:
    """Returns an attribute of each node, with `None` for the nodes that lack it."""
    if name is None:
        return None
    lacking = [node for node, attributes in network.nodes(data=True) if name not in attributes]
    if lacking and (required or len(lacking) == len(network)):
        raise ValueError(
            f"Node {lacking[0]!r} has no attribute {name!r}. It has {list(network.nodes[lacking[0]])}."
        )
    return [value for _, value in network.nodes(data=name)]


def node_features(network: Any, features: str | Sequence[str] | None) -> np.ndarray | pd.DataFrame | None:
    if features is None:
        return None
    if isinstance(features, str):
        return np.array(attribute(network, features, required=True)).reshape(len(network), -1)
    return pd.DataFrame({name: attribute(network, name) for name in features})


def node_labels(network: Any, label: str | None) -> list[Any] | None:
    labels = attribute(network, label)
    shape = next((np.shape(value) for value in labels or () if value is not None), ())
    if labels and shape:
        return [np.full(shape, np.nan) if value is None else value for value in labels]
    return labels


def to_networkx(graph: "Graph", features: bool) -> Any:
    import networkx as nx

    network = nx.DiGraph() if graph.directed else nx.Graph()
    ids = graph.ids.tolist()
    network.add_nodes_from(ids)
    source, target, weight = graph.edges()
    ends = graph.ids[source].tolist(), graph.ids[target].tolist()
    network.add_weighted_edges_from(zip(*ends, weight.tolist(), strict=True))

    columns: dict[str, Any] = {}
    if features and isinstance(graph.features, pd.DataFrame):
        columns = graph.features.to_dict("list")
    elif features and graph.features is not None:
        matrix: Any = graph.features
        columns["features"] = matrix.toarray() if sp.issparse(matrix) else matrix
    if graph.node_types is not None:
        columns["bipartite"] = graph.node_types.tolist()
    for name, values in columns.items():
        nx.set_node_attributes(network, dict(zip(ids, values, strict=True)), name)
    if graph.labels is not None:
        if "label" in columns:
            raise ValueError("The feature column 'label' would be mixed with the labels. Rename it.")
        rows = graph.labelled_rows()
        labels = graph.labels[rows]
        if graph.class_names and labels.dtype.kind == "i":
            labels = np.array(graph.class_names, object)[labels]
        nx.set_node_attributes(network, dict(zip(graph.ids[rows], labels.tolist(), strict=True)), "label")
    return network
