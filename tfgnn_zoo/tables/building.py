"""Applies a schema to the tables that it was inferred for. Nothing here guesses."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tfgnn_zoo.graph import SPLITS, Graph
from tfgnn_zoo.tables.edges import Endpoints
from tfgnn_zoo.tables.features import read_feature
from tfgnn_zoo.tables.ids import standardize_ids, to_id_keys
from tfgnn_zoo.tables.kinds import MISSING, contains_lists, format_list
from tfgnn_zoo.tables.labels import read_labels
from tfgnn_zoo.tables.numbers import read_numbers
from tfgnn_zoo.tables.schema import ColumnSchema, EdgeSchema, NodeSchema, Schema
from tfgnn_zoo.tables.table import Table

SPLIT_NAMES = {name: name for name in SPLITS} | {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "testing": "test",
}


def read_graph_arguments(
    schema: Schema, endpoints: Endpoints, nodes: Table | None
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Returns the keyword arguments of `Graph.from_edges` and of `with_split`."""
    weights = _read_weights(endpoints.table, schema.edges)
    if nodes is None:
        ids, problem = endpoints.list_node_ids(), ""
        if ids.empty:
            raise ValueError(f"{endpoints.table.name} has no edges, and there is no node table.")
    else:
        nodes, ids = _drop_repeated_ids(nodes, schema)
        problem = (
            f"is not in the {schema.nodes.id!r} column of {nodes.name}. Add that node or remove this edge."
        )
        if endpoints.prefixes and len(endpoints.codes[0]):
            examples = " and ".join(side[0] for side in endpoints.ids)
            problem += f" The two sides share ids, so write them there as {examples}."
    source, target = endpoints.find_node_rows(ids, problem)
    if schema.edges.directed and endpoints.table.directed is False:  # An undirected edge runs both ways.
        reverse = source != target
        source, target = np.r_[source, target[reverse]], np.r_[target, source[reverse]]
        weights = None if weights is None else np.r_[weights, weights[reverse]]
    arguments = {"source": source, "target": target, "weight": weights, "ids": ids}
    arguments |= {"directed": schema.edges.directed, "merge": schema.edges.merge}
    if schema.edges.bipartite:
        arguments["node_types"] = endpoints.compute_node_types(ids)
    if nodes is None:
        return arguments, {}
    return arguments | _read_node_data(nodes, schema.nodes), _read_split(nodes, schema.nodes)


def describe_dropped_edges(arguments: dict[str, Any], graph: Graph) -> list[str]:
    """Counts the rows of the edge table that are not edges of their own."""
    zero_count = 0 if arguments["weight"] is None else np.count_nonzero(arguments["weight"] == 0)
    repeat_count = len(arguments["source"]) - graph.num_edges - zero_count
    counts = {"repeat an edge": repeat_count, "have weight 0": zero_count}
    return [f"{count:,} rows {reason}" for reason, count in counts.items() if count > 0]


def _read_weights(table: Table, schema: EdgeSchema) -> np.ndarray | None:
    if schema.weight is None:
        return None
    advice = "Correct it, or pass weight=False."
    weights = read_numbers(table, schema.weight, schema.weight_notation or ColumnSchema("number"), advice)
    table.reject_rows(~(weights >= 0), schema.weight, f"is not a weight of 0 or more. {advice}")
    return weights


def _read_node_data(table: Table, schema: NodeSchema) -> dict[str, Any]:
    features = {}
    for name, column_schema in schema.features.items():  # `name` may differ from the column's in case.
        advice = f"Correct it, leave it blank, or pass kinds={{{name!r}: 'category'}}."
        features[name] = read_feature(table, table.require_column(name), column_schema, advice)
    data: dict[str, Any] = {"features": pd.DataFrame(features) if features else None}
    if schema.label:
        data["labels"], data["class_names"] = read_labels(table, schema.label)
    return data


def _drop_repeated_ids(table: Table, schema: Schema) -> tuple[Table, pd.Index]:
    """Keeps one row per id. Unless `keep` says which, an id's rows must agree in every column in use."""
    id_column, keep = str(schema.nodes.id), schema.nodes.keep
    ids = standardize_ids(pd.Index(table.get_text(id_column)), table, schema.integer_ids)
    keys = to_id_keys(ids)
    problem = "is blank. Give the node an id, or remove the row."
    table.reject_rows(np.asarray(keys == "", bool), id_column, problem)
    if keys.is_unique:
        return table, ids
    codes, _ = pd.factorize(keys)
    first_rows = np.unique(codes, return_index=True)[1][codes]
    used_columns = table.frame.columns.difference([id_column, *schema.nodes.ignored], sort=False)
    for column in () if keep else used_columns:
        cells = table.frame[column]
        text = cells.astype(object).map(format_list) if contains_lists(cells) else cells
        values = table.replace_column(column, text).get_text(column).to_numpy()
        differs = values != values[first_rows]
        row = differs.argmax()
        table.reject_rows(
            differs,
            id_column,
            f"is also on {table.format_location(first_rows[row])}, where {column} is "
            f"{values[first_rows[row]]!r}, not {values[row]!r}. Remove one of the rows, or pass keep='first' "
            "or keep='last'.",
        )
    unique = ~keys.duplicated(keep or "first")
    table.skipped.append(f"{len(ids) - unique.sum():,} more that repeat an id")
    return replace(table, frame=table.frame[unique]), ids[unique]


def _read_split(table: Table, schema: NodeSchema) -> dict[str, np.ndarray]:
    """Returns a mask for each split."""
    if schema.split:
        text = table.get_text(schema.split).str.lower()
        names = text.map(SPLIT_NAMES)
        problem = "is not train, validation, test or blank. Correct it, or pass split=False."
        table.reject_rows(names.isna() & ~text.isin(MISSING), schema.split, problem)
        return {name: names.isin([name]).to_numpy() for name in names.dropna().unique()}
    masks: dict[str, np.ndarray] = {}
    for name, column in schema.masks.items():
        values = read_feature(table, column, ColumnSchema("boolean"), "Correct it, or pass split=False.")
        mask = values.to_numpy(bool, na_value=False)
        for other, other_mask in masks.items():
            problem = f"overlaps {schema.masks[other]}. A node may be in one split only."
            table.reject_rows(mask & other_mask, column, problem)
        masks[name] = mask
    if masks and "train" not in masks:
        masks["train"] = ~np.any(list(masks.values()), axis=0)
    return {name: mask for name, mask in masks.items() if mask.any()}
