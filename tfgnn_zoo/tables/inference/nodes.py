"""The roles of a node table's columns: label, split, feature or none."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from tfgnn_zoo.tables.building import SPLIT_NAMES
from tfgnn_zoo.tables.inference.columns import (
    find_equal_numbers,
    infer_column,
    list_present_values,
    unify_decimal_marks,
)
from tfgnn_zoo.tables.inference.labels import infer_label
from tfgnn_zoo.tables.inference.node_ids import is_spare_id
from tfgnn_zoo.tables.kinds import MISSING, contains_lists, parse_numbers
from tfgnn_zoo.tables.limits import MAX_CLASSES
from tfgnn_zoo.tables.options import ReadOptions, to_list
from tfgnn_zoo.tables.schema import ColumnSchema, NodeSchema
from tfgnn_zoo.tables.table import Table, normalize_name

_MASK_NAME = re.compile(rf"(?:is|in|mask)?({'|'.join(SPLIT_NAMES)})(?:masks?|set|split|flag)?[0-9]*")


def infer_node_schema(
    table: Table, id_column: str, options: ReadOptions, saved: NodeSchema | None
) -> NodeSchema:
    declared = (
        saved.features if saved else {name: ColumnSchema(k) for name, k in (options.kinds or {}).items()}
    )
    known = {table.require_column(name): schema for name, schema in declared.items()}
    ignored = {column for column in table.frame if column not in known and is_spare_id(table, column)}
    ignored |= set(_find_present(table, options.ignore, known, options.require_label))
    label_columns = _find_present(table, options.label, known, options.require_label)
    if len(label_columns) < len(to_list(options.label)):
        ignored, label_columns = ignored | set(label_columns), []
    taken = {id_column, *known, *ignored, *label_columns}
    split, masks = _infer_split(table, taken, known, options, saved)
    if options.label is None:
        label_columns = _infer_label_columns(table, id_column, {*taken, split}, saved)
        ignored |= set(table.find_named({"label"})) - {*known, *label_columns}
    special = [id_column, *label_columns, *filter(None, [split]), *masks.values()]
    if len(set(special)) < len(special):
        raise ValueError(f"{table.name}: the id, label and split must be different columns, not {special}.")

    excluded = {*special, *ignored}
    columns = [column for column in table.frame if column not in excluded and (column in known or not saved)]
    features = {column: infer_column(table, column, known.get(column), options) for column in columns}
    if not saved:
        features = features if options.decimal else unify_decimal_marks(table, features)
        for column in (
            column for column in features if column not in known and features[column].decimal == "."
        ):
            if equal := find_equal_numbers(table.factorize(column)[1]):
                features[column] = _resolve_equal_numbers(table, column, equal, features[column])
    used = {*special, *features}
    if saved:  # The model knows the columns in the training table's letter case and order.
        pairs = ((name, table.require_column(name)) for name in saved.features)
        features = {name: features[column] for name, column in pairs if column in features}
    return NodeSchema(
        id=id_column,
        features=features,
        label=infer_label(table, label_columns, options, saved.label if saved else None)
        if label_columns
        else None,
        split=split,
        masks=masks,
        keep=options.keep or (saved.keep if saved else None),
        ignored=[column for column in table.frame if column not in used],
        has_header=table.has_header,
        delimiter=table.delimiter,
    )


def _resolve_equal_numbers(table: Table, column: str, equal: list[str], schema: ColumnSchema) -> ColumnSchema:
    """1.1 and 1.10 in values that recur are versions or section numbers, which must stay distinct."""
    codes, spellings = table.factorize(column)
    if len(codes) < 2 * len(spellings):
        table.add_notice(
            f"{column} holds {' and '.join(equal)}, which are read as one number. If they differ, pass "
            f"kinds={{{column!r}: 'category'}}"
        )
        return schema
    table.add_notice(
        f"{column} holds {' and '.join(equal)}, so it is read as a category. If they are equal, pass "
        f"kinds={{{column!r}: 'number'}}"
    )
    return ColumnSchema("category")


def _find_present(table: Table, columns: Any, features: Collection[str], required: bool) -> list[str]:
    """Returns the columns. New data may lack them, and then a position may fall on a known feature."""
    if required:
        return [table.require_column(column) for column in to_list(columns)]
    return [found for found in map(table.find_column, to_list(columns)) if found and found not in features]


def _infer_label_columns(
    table: Table, id_column: str, taken: Collection[str | None], saved: NodeSchema | None
) -> list[str]:
    if saved and saved.label and saved.label.columns:
        columns = _find_present(table, list(saved.label.columns), list(filter(None, taken)), required=False)
        return columns if len(columns) == len(saved.label.columns) else []
    column = table.find_optional(None, "label", taken)
    if column is None or (saved and column in saved.ignored):
        return []
    if (
        not saved
        and not contains_lists(table.frame[column])
        and _holds_display_names(table, column, id_column)
    ):
        table.add_notice(f"{column} holds a name for each node. To predict it anyway, pass label={column!r}")
        return []
    return [column]


def _holds_display_names(table: Table, column: str, id_column: str) -> bool:
    """Gephi and Cytoscape call a node's display name its label."""
    text = table.get_text(column)
    names = text[text != ""]
    # Under another header, too few names are no evidence, and too many are left to the limit on classes.
    is_gephi = (id_column, column) == ("Id", "Label")
    if not (len(names) >= 3 if is_gephi else 5 <= len(names) <= MAX_CLASSES):
        return False
    if (names == table.get_text(id_column)[names.index]).all():
        return True
    is_value = names.str.fullmatch(r"[^\pL]*(?:[eE][-+]?[0-9]+)?|.*[|;].*|\[.*")
    return is_value.mean() < 0.5 and names.nunique() > 0.9 * len(names)


def _holds_split_names(table: Table, column: str) -> bool:
    cells = table.frame[column]
    if normalize_name(column) == "label" or str(cells.iloc[0]).strip().lower() not in {
        *SPLIT_NAMES,
        *MISSING,
        "<na>",
    }:
        return False
    if contains_lists(cells):
        return False
    names = {SPLIT_NAMES.get(value) for value in list_present_values(table, column).str.lower()}
    return "train" in names and len(names) > 1 and None not in names


def _infer_split(
    table: Table, taken: set[str], features: Collection[str], options: ReadOptions, saved: NodeSchema | None
) -> tuple[str | None, dict[str, str]]:
    """Returns the column of split names, or else the boolean column of each split."""
    if options.split is not None:
        return next(iter(_find_present(table, options.split, features, options.require_label)), None), {}
    if saved and "split" in map(normalize_name, saved.ignored):
        return None, {}
    if column := table.find_optional(None, (saved and saved.split) or "split", taken):
        return column, {}
    taken = taken | set(saved.ignored if saved else ())
    named = [column for column in table.frame if column not in taken and _holds_split_names(table, column)]
    if len(named) > 1:
        raise ValueError(f"{table.name}: the columns {named} each hold a split. Pass split= and ignore=.")
    if named:
        return named[0], {}
    masks: dict[str, str] = {}
    for column in table.frame:
        match = _MASK_NAME.fullmatch(normalize_name(column))
        if not match or column in taken or contains_lists(table.frame[column]):
            continue
        values, invalid = parse_numbers(table.frame[column])
        if invalid.any() or not np.isin(values[~np.isnan(values)], (0, 1)).all():
            continue
        if (other := masks.setdefault(SPLIT_NAMES[match[1]], column)) != column:
            raise ValueError(
                f"{table.name}: {other!r} and {column!r} are masks of the same split. Pass ignore= for all "
                "but one set of masks, or split=False."
            )
    # One boolean column named train, valid or test may be a feature, as may several words of a wide table.
    is_explicit = any(normalize_name(column) not in SPLIT_NAMES for column in masks.values())
    if is_explicit and masks.keys() & {"train", "test"}:
        return None, masks
    counts = sum(np.nan_to_num(parse_numbers(table.frame[column])[0]) for column in masks.values())
    is_partition = "train" in masks and len(masks) > 1 and np.max(counts) == 1
    return None, masks if is_partition or any("mask" in column.lower() for column in masks.values()) else {}
