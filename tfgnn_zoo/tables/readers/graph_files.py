"""Graph file formats: Matrix Market through SciPy, and GraphML and GML through NetworkX."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tfgnn_zoo.tables import limits
from tfgnn_zoo.tables.readers.delimited import read_text
from tfgnn_zoo.tables.readers.frames import convert_frame, translate_errors
from tfgnn_zoo.tables.table import Table


def parse_matrix_market(text: bytearray, path: Path) -> Table:
    """Returns an edge from row to column for each entry. Ids count from 1, as in the file."""
    import scipy.io

    with translate_errors(path, "Matrix Market"):
        row_count, column_count, entry_count, _, field, symmetry = scipy.io.mminfo(io.BytesIO(text))
        limits.check_cell_count(max(row_count, column_count, entry_count), path.stat().st_size, "it")
        if field == "complex":
            raise ValueError("its entries are complex, but edge weights must be real.")
        if symmetry != "general" and row_count != column_count:
            raise ValueError(f"it is {symmetry}, but has {row_count} rows and {column_count} columns.")
        matrix = sp.coo_array(scipy.io.mmread(io.BytesIO(text)))
    is_square = row_count == column_count
    if symmetry == "symmetric":  # SciPy adds the mirror image of each entry.
        matrix = sp.tril(matrix, format="coo")
    ids = pd.Index(np.arange(1, max(matrix.shape) + 1)).astype("string[pyarrow]")
    source, target = ("source", "target") if is_square else ("row", "column")
    frame = pd.DataFrame(
        {
            source: pd.Categorical.from_codes(matrix.row, ids[:row_count]),
            target: pd.Categorical.from_codes(matrix.col, ids[:column_count]),
        }
        | ({} if field == "pattern" else {"weight": matrix.data}),
        index=pd.RangeIndex(1, matrix.nnz + 1),
    )
    directed = False if symmetry == "symmetric" else None
    # A general matrix that happens to be symmetric lists both directions, so either reading is the same.
    if is_square and symmetry != "symmetric" and (matrix != matrix.T).nnz:
        directed = True
    return Table(frame, str(path), directed=directed, bipartite=not is_square or None, lists_all_nodes=True)


def read_graphml(path: Path) -> Table:
    import networkx as nx

    document = b"".join(limits.read_blocks(path, limit_lines=False))
    with translate_errors(path, "GraphML"):
        limits.check_no_xml_entities(document, "it")
        networks = list(nx.readwrite.graphml.GraphMLReader()(string=document)) or [nx.parse_graphml(document)]
        if len(networks) > 1:
            raise ValueError(f"it holds {len(networks)} graphs. Save each to its own file.")
        return _convert_network(networks[0], path)


def read_gml(path: Path, encoding: str | None) -> Table:
    import networkx as nx

    text = read_text(path, encoding).decode()
    with translate_errors(path, "GML"):
        network = nx.parse_gml(text, label=None)
        # In GML, `id` is a serial number and `label` is the node's name.
        names = dict(network.nodes(data="label"))
        if None not in names.values() and len(set(map(str, names.values()))) == len(names):
            network = nx.relabel_nodes(network, {node: str(name) for node, name in names.items()})
            for _, attributes in network.nodes(data=True):
                del attributes["label"]
        return _convert_network(network, path)


def _convert_network(network: Any, path: Path) -> Table:
    """Returns the edge table, with the node table attached. An edge without a weight has weight 1."""
    edges = list(network.edges(data=True))
    endpoints = {"source": [edge[0] for edge in edges], "target": [edge[1] for edge in edges]}
    edge_frame = _make_frame(endpoints, [edge[2] for edge in edges], network.graph.get("edge_default"), path)
    for column in edge_frame.columns[edge_frame.columns.str.lower() == "weight"]:
        edge_frame[column] = edge_frame[column].where(edge_frame[column].notna(), 1)
    attributes = [values for _, values in network.nodes(data=True)]
    node_frame = _make_frame({"id": list(network)}, attributes, network.graph.get("node_default"), path)
    nodes = replace(convert_frame(node_frame, f"the nodes of {path}"), frame_index=None)
    if nested := [name for name, cells in nodes.frame.items() if any(isinstance(c, dict) for c in cells)]:
        nodes = replace(nodes, frame=nodes.frame.drop(columns=nested))
        nodes.add_notice(f"ignored the nested attributes {nested}")
    return replace(convert_frame(edge_frame, str(path)), directed=network.is_directed(), node_table=nodes)


def _make_frame(keys: dict[str, list], attributes: list[dict], defaults: Any, path: Path) -> pd.DataFrame:
    defaults = defaults if isinstance(defaults, dict) else {}
    column_count = len(set(defaults).union(*attributes))
    limits.check_cell_count(column_count * len(attributes), path.stat().st_size, "it")
    frame = pd.DataFrame([defaults | values for values in attributes], dtype=object)
    frame = frame.rename(columns={key: f"{key}_attribute" for key in keys})
    return pd.concat([pd.DataFrame(keys, dtype=object), frame], axis=1).infer_objects()
