"""`read_pairs`: node pairs from a table of ids."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.tables.edges import add_missing_prefix, substitute_unknown_ids, to_text_ids
from tfgnn_zoo.tables.escaping import unescape_formulas
from tfgnn_zoo.tables.ids import strip_zero_fractions
from tfgnn_zoo.tables.inference import infer_edge_table
from tfgnn_zoo.tables.options import ReadOptions
from tfgnn_zoo.tables.readers import Source, read_source
from tfgnn_zoo.tables.reporting import warn_of_changes
from tfgnn_zoo.tables.schema import EdgeSchema, Schema
from tfgnn_zoo.tables.table import Column


def read_pairs(
    pairs: Source,
    graph: Graph,
    *,
    source: Column | None = None,
    target: Column | None = None,
    edge_header: bool | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
) -> np.ndarray:
    """Reads pairs of ids as `[count, 2]` rows of `graph`, in the order given.

    Columns named as in the graph's edge table mean what they did there. The keyword arguments are as in
    `read_tables`, and `encoding` is by default that of the graph's tables.
    """
    options = ReadOptions(
        source=source, target=target, edge_header=edge_header, delimiter=delimiter, encoding=encoding
    )
    layout = graph.table_options.get("layout")
    schema = Schema.from_dict(layout) if layout else Schema(EdgeSchema())
    encoding = encoding or graph.table_options.get("encoding") or schema.encoding
    grid = read_source(pairs, "pair", options.delimiter, encoding, schema.edges.delimiter)
    node_ids = to_text_ids(graph.ids)
    endpoints = infer_edge_table(
        grid, [pa.array(node_ids)], options, schema.edges if schema.edges.has_header else None
    )
    table, sides = endpoints.table, []
    for side, ids in enumerate(endpoints.ids):
        side_ids = node_ids if graph.node_types is None else node_ids[graph.node_types == side]
        if table.delimiter and ids.str.startswith("'").any():
            ids = substitute_unknown_ids(unescape_formulas(ids), ids, side_ids)
        ids = substitute_unknown_ids(ids, strip_zero_fractions(ids), side_ids)
        sides.append(ids if graph.node_types is None else add_missing_prefix(ids, side_ids))
    problem = "is not a node of the graph. Remove this pair."
    rows = replace(endpoints, ids=tuple(sides)).find_node_rows(node_ids, problem)
    warn_of_changes(table, [column for column in table.frame if column not in endpoints.columns])
    return np.stack(rows, axis=1)
