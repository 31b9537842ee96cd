"""The entry points: `infer_schema`, `build_graph`, and `read_tables`, which does both in one pass."""

import gc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.tables import building
from tfgnn_zoo.tables.inference import infer_tables
from tfgnn_zoo.tables.options import ReadOptions, to_list
from tfgnn_zoo.tables.readers import Source
from tfgnn_zoo.tables.reporting import describe_table, warn_of_changes
from tfgnn_zoo.tables.schema import Schema
from tfgnn_zoo.tables.table import Column, OptionalColumn, Table

Report: TypeAlias = Callable[[str], object]
_LARGE_ROW_COUNT = 1_000_000


def read_tables(
    edges: Source,
    nodes: Source | None = None,
    label: OptionalColumn | Sequence[Column] = None,
    *,
    source: Column | None = None,
    target: Column | None = None,
    weight: OptionalColumn = None,
    id: Column | None = None,
    split: OptionalColumn = None,
    kinds: Mapping[Any, str] | None = None,
    ignore: Sequence[Column] = (),
    label_kind: str | None = None,
    missing_labels: Sequence[Any] | None = None,
    require_label: bool = True,
    directed: bool | None = None,
    bipartite: bool | None = None,
    merge: str | None = None,
    keep: str | None = None,
    edge_header: bool | None = None,
    node_header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    layout: Schema | Mapping[str, Any] | None = None,
    report: Report | None = None,
) -> Graph:
    """Reads a graph from delimited text, Parquet, Excel, Matrix Market, GraphML, GML or DataFrames.

    A column is given by name, in any letter case, or by position: 1 is the first and -1 the last. One that
    is not given is found by its usual name; `False` for `label`, `weight` or `split` says there is none.

    Args:
        edges: A row per edge.
        nodes: A row per node, in the order that the graph keeps. Without it, the edges name the nodes.
        label: The column to predict, or several. A blank cell is an unknown label.
        source: The id that an edge leaves.
        target: The id that an edge reaches.
        weight: An edge's weight.
        id: The node table's column of ids, which are kept as text.
        split: A column of train, validation, test or blank. Without one, masks such as `train_mask`.
        kinds: `"number"`, `"boolean"`, `"category"`, `"text"`, `"datetime"` or `"vector"` for feature
            columns; inferred for the rest.
        ignore: Columns of the node table to leave out.
        label_kind: `"classes"`, `"multilabel"` or `"regression"`; inferred by default.
        missing_labels: The values, besides a blank, that mean an unknown label; inferred by default.
        require_label: If false, the label, split and ignored columns may be absent, as in new data.
        directed: Whether edges run one way. By default they do not, unless a graph file says so.
        bipartite: Whether sources and targets are different kinds of node; by default, whether their
            columns are named like user and item. If the sides share an id, ids become `user:1`, `item:1`.
            It must be given where columns such as `author` and `paper` share a number.
        merge: `"sum"`, `"mean"`, `"min"` or `"max"` for repeated edges, as in `Graph.from_edges`.
        keep: `"first"` or `"last"`, to choose among rows that have one id and disagree.
        edge_header: Whether the edge file has a header, where that is unclear.
        node_header: The same for the node file.
        delimiter: The text between cells, a space standing for any whitespace; inferred by default.
        decimal: `"."` or `","`, where numbers such as 1,234 leave it unclear.
        date_format: The `strptime` format of dates that are not ISO 8601, such as `"%d/%m/%Y"`.
        encoding: The encoding of text files; UTF-8 by default.
        layout: The `Schema` of earlier tables, or its `to_dict()`, which `table_options` and a recipe's
            `tables` hold. Its columns are found by name, in any order, and other columns are ignored.
        report: Called with lines that say how each column was read; for example `print`. Without it,
            whatever is skipped, merged or ignored gives a `TableWarning`.
    """
    options = ReadOptions(
        label=label,
        source=source,
        target=target,
        weight=weight,
        id=id,
        split=split,
        kinds=kinds,
        ignore=ignore,
        label_kind=label_kind,
        missing_labels=missing_labels,
        require_label=require_label,
        directed=directed,
        bipartite=bipartite,
        merge=merge,
        keep=keep,
        edge_header=edge_header,
        node_header=node_header,
        delimiter=delimiter,
        decimal=decimal,
        date_format=date_format,
        encoding=encoding,
    )
    saved = layout if isinstance(layout, Schema) else Schema.from_dict(layout) if layout else None
    return _read_graph(edges, nodes, options, saved, report)


def infer_schema(
    edges: Source,
    nodes: Source | None = None,
    label: OptionalColumn | Sequence[Column] = None,
    **options: Any,
) -> Schema:
    """Returns how `read_tables` would read these tables. It takes the same options, except the last two.

    Raises:
        ValueError: Two readings are plausible. The message names both, and the option that decides.
    """
    return infer_tables(edges, nodes, ReadOptions(label=label, **options), None).schema


def build_graph(
    schema: Schema, edges: Source, nodes: Source | None = None, *, report: Report | None = None
) -> Graph:
    """Reads tables as `schema` says. They may be newer than its own, and lack the label and the split."""
    return _read_graph(edges, nodes, ReadOptions(require_label=False), schema, report)


def _read_graph(
    edges: Source, nodes: Source | None, options: ReadOptions, saved: Schema | None, report: Report | None
) -> Graph:
    inferred = infer_tables(edges, nodes, options, saved)
    schema, edge_table, node_table = inferred.schema, inferred.endpoints.table, inferred.nodes
    arguments, split = building.read_graph_arguments(schema, inferred.endpoints, node_table)
    table_options = options.to_dict()
    table_options |= _convert_positions(edge_table, table_options, ("source", "target", "weight"))
    table_options |= _convert_positions(node_table, table_options, ("id", "label", "split", "ignore"))
    table_options["layout"] = (saved or schema).to_dict()
    # The text of a large edge table outweighs its graph, so it is freed first.
    edge_count, edge_table = len(edge_table.frame), replace(edge_table, frame=pd.DataFrame())
    del inferred
    if edge_count > _LARGE_ROW_COUNT:
        gc.collect()  # Reference cycles keep the columns alive.
        pa.default_memory_pool().release_unused()
    try:
        graph = Graph.from_edges(**arguments)
    except ValueError as error:
        undecided = options.bipartite is None and not (edge_table.has_header or schema.edges.bipartite)
        hint = " If the columns are users and items, pass bipartite=True." if undecided else ""
        raise ValueError(f"{edge_table.name}: {error}{hint}") from None

    dropped = building.describe_dropped_edges(arguments, graph)
    if report:
        lines = describe_table(edge_table, edge_count, schema.edges.describe_roles())
        if node_table:
            lines += describe_table(node_table, graph.num_nodes, schema.nodes.describe_roles())
        summary = f"{graph.num_nodes:,} nodes and {graph.num_edges:,} edges ({schema.describe_graph()})"
        for line in [*lines, "; ".join([summary, *dropped])]:
            report(line)
    else:
        edge_table.skipped.extend(count for count in dropped if not schema.edges.merge or "weight" in count)
        ignored = [
            name for name in schema.edges.ignored if options.weight is not False or name.lower() != "weight"
        ]
        warn_of_changes(edge_table, ignored, stacklevel=4)
        if node_table:
            requested = set(map(node_table.find_column, to_list(options.ignore)))
            ignored = [column for column in schema.nodes.ignored if column not in requested]
            warn_of_changes(node_table, ignored, stacklevel=4)
    return graph.with_split(**split)._with(table_options=table_options)


def _convert_positions(
    table: Table | None, options: Mapping[str, Any], roles: Sequence[str]
) -> dict[str, Any]:
    """Turns positions into names, where there is a header: in a newer table the order may differ."""
    if table is None or not table.has_header:
        return {}

    def find_name(given: Any) -> Any:
        return list(map(find_name, given)) if isinstance(given, list) else table.find_column(given) or given

    return {role: find_name(options[role]) for role in roles if options.get(role, False) is not False}
