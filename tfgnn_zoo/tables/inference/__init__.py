"""Schema inference: the only code that decides a column's role, kind or notation."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from tfgnn_zoo.tables.edges import Endpoints
from tfgnn_zoo.tables.inference import edges, node_ids
from tfgnn_zoo.tables.inference.endpoints import infer_endpoints, list_endpoint_names
from tfgnn_zoo.tables.inference.header import infer_header
from tfgnn_zoo.tables.inference.nodes import infer_node_schema
from tfgnn_zoo.tables.options import ReadOptions, to_list
from tfgnn_zoo.tables.readers import Source, read_source
from tfgnn_zoo.tables.readers.grid import Grid
from tfgnn_zoo.tables.schema import EdgeSchema, NodeSchema, Schema
from tfgnn_zoo.tables.table import Table, normalize_name


@dataclass(frozen=True)
class InferredTables:
    """A schema, and the tables whose columns it names."""

    schema: Schema
    endpoints: Endpoints
    nodes: Table | None


def infer_tables(
    edge_source: Source, node_source: Source | None, options: ReadOptions, saved: Schema | None
) -> InferredTables:
    """Reads the tables, and infers what `options` and the `saved` schema leave open."""
    saved_edges, saved_nodes = (saved.edges, saved.nodes) if saved else (None, None)
    encoding = options.encoding or (saved.encoding if saved else None)
    grid = read_source(
        edge_source, "edge", options.delimiter, encoding, saved.edges.delimiter if saved else None
    )
    nodes = _read_node_table(node_source, grid, options, encoding, saved_nodes)
    candidates = node_ids.list_id_candidates(nodes, options, saved_nodes) if nodes else []
    known_ids = [pa.array(nodes.get_text(name)) for group in candidates for name in group] if nodes else []
    endpoints = infer_edge_table(grid, known_ids, options, saved_edges)
    table = endpoints.table

    bipartite = edges.infer_bipartite(endpoints, options, saved_edges)
    integer_ids = saved.integer_ids if saved else node_ids.infer_integer_ids(endpoints, None)
    prefixes = saved_edges.prefixes if saved_edges and bipartite else []
    standard = endpoints.standardize(integer_ids)
    if bipartite and not prefixes and len(standard.shared_ids):
        if saved_edges and saved_edges.bipartite:  # Prefixes would rename every node of the model.
            raise ValueError(
                f"{table.name}: {standard.shared_ids[0]!r} is in both {' and '.join(endpoints.columns)}, "
                "but in the training table the two node types shared no id. Rename one of the two nodes."
            )
        prefixes = [f"{column}:" for column in endpoints.columns]
    id_column, node_schema = None, NodeSchema()
    if nodes:
        id_column = node_ids.infer_id_column(nodes, candidates, standard.add_prefixes(prefixes))
        if not saved:
            integer_ids = node_ids.infer_integer_ids(endpoints, pd.Index(nodes.get_text(id_column)))
            standard = endpoints.standardize(integer_ids)
        node_ids.reject_summary_rows(nodes, id_column, standard)
        node_schema = infer_node_schema(nodes, id_column, options, saved_nodes)
    else:
        node_ids.report_missing_markers(standard)
    weight, weight_notation = edges.infer_weight(standard, options, saved_edges)
    if bipartite is None:
        edges.reject_ambiguous_sides(standard, id_column)
    directed = saved_edges.directed if saved_edges else table.directed
    edge_schema = EdgeSchema(
        *endpoints.columns,
        weight=weight,
        weight_notation=weight_notation,
        directed=bool(directed if options.directed is None else options.directed),
        bipartite=bool(bipartite),
        prefixes=prefixes,
        merge=options.merge or (saved_edges.merge if saved_edges else None),
        ignored=[column for column in table.frame if column not in (*endpoints.columns, weight)],
        has_header=table.has_header,
        delimiter=table.delimiter,
    )
    schema = Schema(edge_schema, node_schema, integer_ids, encoding)
    return InferredTables(schema, standard.add_prefixes(prefixes), nodes)


def infer_edge_table(
    grid: Grid | Table, known_ids: list[pa.Array], options: ReadOptions, saved: EdgeSchema | None
) -> Endpoints:
    """Finds the header and the endpoint columns of an edge table, or of a table of pairs."""
    names = list_endpoint_names(options, saved)
    table = infer_header(grid, 2, names, known_ids, options.edge_header)
    return Endpoints.from_table(table, *infer_endpoints(table, options, saved))


def _read_node_table(
    source: Source | None,
    edge_grid: Grid | Table,
    options: ReadOptions,
    encoding: str | None,
    saved: NodeSchema | None,
) -> Table | None:
    embedded = edge_grid.node_table if isinstance(edge_grid, Table) else None
    if source is None:
        if embedded is None and to_list(options.label) and options.require_label:
            raise ValueError(
                f"The label {options.label!r} is a column of the node table. Pass that table as nodes=."
            )
        table = embedded
    else:
        grid = read_source(source, "node", options.delimiter, encoding, saved.delimiter if saved else None)
        given = [options.id, options.label, options.split, list(options.kinds or ()), saved and saved.id]
        names = {*node_ids.ID_NAMES, "label", "split"}
        names |= {normalize_name(name) for option in given for name in to_list(option)}
        known_ids = _list_first_columns(edge_grid) if isinstance(grid, Grid) else []
        table = infer_header(grid, 1, names, known_ids, options.node_header)
        if embedded and embedded.name != table.name:
            table.add_notice(f"read instead of {embedded.name}, whose columns are {list(embedded.frame)}")
    if table and table.frame.empty:
        raise ValueError(f"{table.name} has no nodes.")
    return table


def _list_first_columns(grid: Grid | Table) -> list[pa.Array]:
    """Returns the edge table's first two columns, without the row that may be their header."""
    if isinstance(grid, Table):
        return [pa.array(grid.get_text(column)) for column in grid.frame.columns[:2]]
    return grid.cells[1:].columns[:2]
