"""`Graph` to and from TF-GNN's `GraphTensor`."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import tensorflow as tf

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.graph.adjacency import MAX_SIZE
from tfgnn_zoo.graph.labelled import SPLITS
from tfgnn_zoo.graph.labels import mask_unknown_classes
from tfgnn_zoo.interop.fields import EDGES, ID, NODES, Layout, decoded, dense, node_fields
from tfgnn_zoo.interop.importing import import_tfgnn


def to_graph_tensor(graph: Graph, *, always_float64: bool = False) -> Any:
    """Returns a scalar `GraphTensor` with the node set `"nodes"` and the edge set `"edges"`.

    Messages flow to `tfgnn.TARGET`, and an undirected edge is there both ways. Sparse features become dense.
    Float labels and columns are float32. Where that rounds them, the int64 feature `float64_bits/NAME` holds
    their exact values.

    Args:
        graph: The graph to convert.
        always_float64: Whether to add those features even where float32 is exact, so that the tensor's spec
            does not depend on the graph's values.
    """
    tfgnn = import_tfgnn()
    if not isinstance(graph, Graph):
        raise ValueError(f"Expected one Graph, not a {type(graph).__name__}.")
    shape = getattr(graph.features, "shape", ())
    if sp.issparse(graph.features) and np.prod(shape) > MAX_SIZE:
        raise ValueError(
            f"A GraphTensor's features are dense, and the shape {shape} is past the limit of {MAX_SIZE:,} "
            "values. Pass fewer columns with graph.with_features."
        )
    context: dict[str, Any] = {"directed": [graph.directed]}
    if graph.class_names:
        context["class_names"] = [graph.class_names]
    entries = graph.adjacency.tocoo()
    nodes = tfgnn.NodeSet.from_fields(
        sizes=[graph.num_nodes],
        features={
            name: tf.constant(dense(values)) for name, values in node_fields(graph, always_float64).items()
        },
    )
    edges = tfgnn.EdgeSet.from_fields(
        sizes=[entries.nnz],
        features={"weight": entries.data},
        adjacency=tfgnn.Adjacency.from_indices((NODES, entries.col), (NODES, entries.row)),
    )
    return tfgnn.GraphTensor.from_pieces(
        tfgnn.Context.from_fields(features=context), {NODES: nodes}, {EDGES: edges}
    )


def from_graph_tensor(
    tensor: Any, *, directed: bool | None = None, merge: str | None = None, **names: Any
) -> Graph:
    """Makes a graph from a scalar `GraphTensor` with one node set and at most one edge set.

    Args:
        tensor: A feature that is neither named here nor written by `to_graph_tensor` is an error.
        directed: By default, what the tensor's context says, or else whether some edge has no reverse.
        merge: How to merge parallel edges, as in `Graph.from_edges`.
        **names: `features`, the node feature that holds a vector, or a list of those to use as columns;
            `label`, a node feature; `weight`, an edge feature; `ignore`, a list of features to drop.
    """
    if not isinstance(tensor, import_tfgnn().GraphTensor):
        raise ValueError(f"Expected a tfgnn.GraphTensor, not a {type(tensor).__name__}.")
    if tensor.rank:
        raise ValueError("The GraphTensor is a batch. Pass one graph, or tensor.merge_batch_to_components().")
    layout = Layout.of(tensor.spec, (ID, "split", "node_type", "directed", "class_names"), **names)
    fields, (source, target, weight) = layout.node_fields(tensor), layout.edges_of(tensor)
    context = {name: values.numpy() for name, values in tensor.context.features.items()}
    for name in names.get("ignore", ()):
        fields.pop(name, None)
        context.pop(name, None)
    if "class_names" in context and (context["class_names"] != context["class_names"][0]).any():
        raise ValueError("The GraphTensor's components have different class_names. Convert each by itself.")
    if directed is None and "directed" in context:
        directed = bool(context["directed"].any())

    num_nodes = int(tensor.node_sets[layout.nodes].total_size)
    edges = Graph.from_edges(source, target, weight=weight, num_nodes=num_nodes, directed=True, merge=merge)
    labels = layout.labels_in(fields)
    graph = Graph.from_scipy(
        edges.to_scipy(),
        directed=directed,
        merge=merge,
        features=layout.features_in(fields),
        # `to_graph_tensor` writes "directed", and labels in which -1 is unknown whatever the other classes.
        labels=mask_unknown_classes(labels) if "directed" in tensor.context.features else labels,
        class_names=decoded(context["class_names"][0]) if "class_names" in context else None,
        ids=decoded(fields[ID]).ravel() if ID in fields else None,
        node_types=fields.get("node_type"),
    )
    parts = decoded(fields.get("split", np.array([b""], object))).ravel()
    if unknown := set(parts.tolist()) - {"", *SPLITS}:
        raise ValueError(
            f"The feature 'split' holds {unknown.pop()!r}, but its values must be {', '.join(SPLITS)} or "
            "empty. Rename them, or pass ignore=['split']."
        )
    return graph.with_split(**{part: parts == part for part in SPLITS if part in parts})
