"""Turns a graph, or rows of values, into the tensors that a signature takes."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike

from tfgnn_zoo.client.signatures import RAGGED_INPUTS, Signature, Spec, Tensors
from tfgnn_zoo.graph import Graph, GraphCollection
from tfgnn_zoo.graph.adjacency import as_pairs
from tfgnn_zoo.input_names import RESERVED, input_names
from tfgnn_zoo.tables.feature_arrays import infer_feature_kind, to_float_array
from tfgnn_zoo.tables.kinds import as_text

Rows: TypeAlias = pd.DataFrame | Sequence[Mapping[str, Any]]
SPARSE_FEATURES = ("feature_rows", "feature_columns", "feature_values")


def graph_inputs(
    signature: Signature, data: Graph | GraphCollection, pairs: ArrayLike | None = None, **others: ArrayLike
) -> Tensors:
    """Returns a request for a whole graph.

    Args:
        signature: `serving_default`, `embed` or `sparse`.
        data: A graph or, for a model of whole graphs, a collection.
        pairs: For a link model, `[count, 2]` rows of the graph to score.
        **others: Further inputs by name, such as `known_labels=model.known_labels_of(graph)`.
    """
    wanted = signature.inputs
    if "num_nodes" not in wanted:
        raise ValueError(f"The signature {signature.name!r} takes rows of {sorted(wanted)}, not a graph.")
    several = isinstance(data, GraphCollection)
    if several and "graph_index" not in wanted:
        raise ValueError("The model takes one graph at a time, not a collection. Send each graph in turn.")
    graph = data.graph if isinstance(data, GraphCollection) else data
    # Both directions of an undirected edge, since a model that was trained on directed edges adds none.
    edges = graph.adjacency.tocoo()
    offered = {
        "num_nodes": [graph.num_nodes],
        "source": edges.col,
        "target": edges.row,
        "weight": edges.data,
        "ids": data.node_ids if isinstance(data, GraphCollection) else data.ids,
        "graph_index": getattr(data, "graph_index", np.zeros(graph.num_nodes, np.int64)),
    }
    if "weight" not in wanted and (edges.data != 1).any():
        raise ValueError(
            "The graph has edge weights, but the export takes none. Export with weighted=True, or send "
            "graph.with_edges(*graph.edges()[:2])."
        )
    inputs = {name: values for name, values in offered.items() if name in wanted}
    inputs |= _features({name: spec for name, spec in wanted.items() if name not in others}, graph)
    if pairs is not None:
        inputs["pair_source"], inputs["pair_target"] = as_pairs(pairs, graph.num_nodes).T
    elif "pair_source" in wanted and "pair_source" not in others:
        raise ValueError("A link model needs pairs: the source and target of each pair to score.")
    return signature.checked(inputs | others)


def row_inputs(signature: Signature, rows: Rows) -> Tensors:
    """Returns a request to a stored graph: a row per question, with a value for each input.

    Lists of ids may differ in length, and are padded. Other columns are ignored.
    """
    if "num_nodes" in signature.inputs:
        raise ValueError(f"The signature {signature.name!r} takes a graph, not rows. Name another signature.")
    table, wanted = pd.DataFrame(rows, dtype=object), signature.inputs
    own = [name for name in table.columns if name in RESERVED and name in wanted]
    columns = _feature_columns(table.drop(columns=own), wanted) | {name: table[name] for name in own}
    if absent := sorted(set(wanted) - set(columns)):
        raise ValueError(f"The signature {signature.name!r} needs {absent} in each row.")
    inputs = {name: _column(columns[name], spec, name in own) for name, spec in wanted.items()}
    if "neighbors" in inputs:
        lengths = list(map(len, inputs["neighbors"]))
        if "weight" in inputs and list(map(len, inputs["weight"])) != lengths:
            raise ValueError("In each row, weight must hold one number for each of the neighbors.")
        for name in inputs.keys() & RAGGED_INPUTS:
            filler = ["" if wanted[name].is_text else 0]
            inputs[name] = [filler * (max(lengths) - len(cell)) + cell for cell in inputs[name]]
    if len(widths := set(map(len, inputs.get("features", [])))) > 1:
        raise ValueError(f"features must be lists of one length, not {sorted(widths)}.")
    return prepare_for_batching(signature, signature.checked(inputs))


def prepare_for_batching(signature: Signature, inputs: Tensors) -> Tensors:
    """Makes a request to a stored graph safe to concatenate with other clients' requests.

    A wrong shape is refused here, because it would fail the whole batch. Each row of `neighbors` starts with
    "", because the server pads with a tensor's first element, and cannot pad an empty tensor.
    """
    for name, values in inputs.items():
        shape = signature.inputs[name].shape
        if values.ndim != len(shape) or (values.ndim == 2 and shape[1] not in (-1, values.shape[1])):
            expected = ", ".join("any" if length < 0 else str(length) for length in shape)
            raise ValueError(
                f"The input {name!r} must have the shape [{expected}], not {list(values.shape)}."
            )
    if "neighbors" not in inputs:
        return inputs
    neighbors = inputs["neighbors"]
    if inputs.get("weight", neighbors).shape != neighbors.shape:
        raise ValueError(f"weight has the shape {inputs['weight'].shape}, but neighbors {neighbors.shape}.")
    if neighbors.shape[1] and (neighbors[:, 0] == "").all():
        return inputs
    return inputs | {
        name: np.insert(inputs[name], 0, "" if name == "neighbors" else 0, axis=1)
        for name in inputs.keys() & RAGGED_INPUTS
    }


def _features(wanted: Mapping[str, Spec], graph: Graph) -> dict[str, Any]:
    features: Any = np.ones((graph.num_nodes, 1)) if graph.features is None else graph.features
    if isinstance(features, pd.DataFrame):
        columns = _feature_columns(features, wanted)
        for name, cells in columns.items():
            if wanted[name].is_text and pd.api.types.is_numeric_dtype(cells):
                raise ValueError(
                    f"The model reads column {cells.name!r} as text, but it holds numbers, whose spelling is "
                    f"lost. Read the table with kinds={{{cells.name!r}: 'category'}}."
                )
        return {name: _column(cells, wanted[name]) for name, cells in columns.items()}
    if set(SPARSE_FEATURES) <= set(wanted):
        entries = sp.coo_array(features)
        return dict(zip(SPARSE_FEATURES, (entries.row, entries.col, entries.data), strict=True))
    return {"features": features.toarray() if sp.issparse(features) else features}


def _feature_columns(table: pd.DataFrame, wanted: Mapping[str, Spec]) -> dict[str, pd.Series]:
    """Returns the columns that the signature takes, by their input names."""
    found: dict[str, pd.Series] = {}
    for column, cells in table.rename(columns=str).items():
        name = input_names([column])[column]
        # A name that holds the column's position cannot be told from a table whose order may differ.
        if name not in wanted or name != input_names([f"{column}x", column])[column]:
            continue
        if name in found:
            raise ValueError(
                f"Columns {found[name].name!r} and {column!r} could both be the input {name!r}. Rename them "
                "as the export's README says."
            )
        found[name] = cells
    return found


def _column(cells: pd.Series, spec: Spec, as_given: bool = False) -> Any:
    """Reads cells as `ColumnEncoder` does or, for an input of any width, as a list each."""
    if len(spec.shape) == 2 and spec.shape[1] > 0:
        return to_float_array(cells, "vector", spec.shape[1])
    if len(spec.shape) == 2:
        for row, cell in enumerate(cells):
            if not pd.api.types.is_list_like(cell):
                raise ValueError(f"Column {cells.name!r}, row {row}: expected a list, not {cell!r}.")
        return [list(cell) for cell in cells]
    if as_given or spec.dtype.kind == "i":
        return cells.tolist()
    if spec.is_text:
        return as_text(cells).to_numpy(object)
    is_datetime = spec.dtype == np.float64 and infer_feature_kind(cells) == "datetime"
    return to_float_array(cells, "datetime" if is_datetime else "number")
