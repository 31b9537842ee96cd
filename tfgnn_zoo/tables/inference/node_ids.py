"""Which column of a node table holds the ids."""

import re

import numpy as np
import pandas as pd

from tfgnn_zoo.tables.edges import Endpoints
from tfgnn_zoo.tables.ids import FLOAT_INTEGER, INTEGER, find_id_rows, strip_zero_fractions
from tfgnn_zoo.tables.inference.row_numbers import ID_SUFFIX, ROW_NUMBER_NAMES, is_row_number
from tfgnn_zoo.tables.kinds import MISSING, contains_lists, parse_numbers
from tfgnn_zoo.tables.options import ReadOptions, to_list
from tfgnn_zoo.tables.schema import NodeSchema
from tfgnn_zoo.tables.table import FRAME_INDEX, Table, normalize_name

ID_NAMES = ("id", "nodeid", "node", "index", "name")
_SUMMARY_ROW = (
    r"(?i)(?:(?:grand |sub-? ?)?(?:totals?|totale|totaal|sum|summe|gesamt|合計|合计)"
    r"|average|avg|mean|all|overall|\([0-9]+ rows?)\W*"
)
_MAX_SCANNED_COLUMNS = 50


def list_id_candidates(table: Table, options: ReadOptions, saved: NodeSchema | None) -> list[list[str]]:
    """Returns the columns that may hold the ids: those named so, the first column, and row numbers."""
    if options.id is not None:
        return [[table.require_column(options.id)], [], []]
    # Without a header the saved name is a position, which says nothing about a table that has one.
    is_position = saved and saved.has_header is False and table.has_header
    if saved and saved.id and not is_position and (column := table.find_column(saved.id)):
        return [[column], [], []]
    excluded = {table.find_column(name) for name in (*to_list(options.label), *to_list(options.ignore))}
    indices = [*table.unnamed, *table.find_named(ROW_NUMBER_NAMES)]
    columns = [column for column in table.frame if column not in indices]
    named = [column for name in ID_NAMES for column in table.find_named({name}) if column not in indices]
    named += [column for column in columns if re.search(ID_SUFFIX, column)]
    if table.frame_index is not None and not (named and is_row_number(table, FRAME_INDEX)):
        indices.append(FRAME_INDEX)
    groups = [named, [column for column in columns[:1] if column not in named], indices]
    groups = [
        [column for column in dict.fromkeys(group) if column in (*table.frame, FRAME_INDEX)]
        for group in groups
    ]
    usable = [
        [column for column in group if column not in excluded and not contains_lists(table.get_cells(column))]
        for group in groups
    ]
    return usable if any(usable) else groups


def infer_id_column(table: Table, candidates: list[list[str]], endpoints: Endpoints) -> str:
    """Returns the candidate that holds the most ids of the edge table. Raises if two are plausible."""
    named, first, indices = candidates
    columns = [*named, *first, *indices]
    if not columns:
        raise ValueError(f"{table.name} has no columns.")
    if columns == named[:1]:
        return columns[0]
    edge_ids = strip_zero_fractions(endpoints.list_node_ids())
    ids = {column: strip_zero_fractions(pd.Index(table.get_text(column))) for column in columns}
    coverage = {column: np.count_nonzero(find_id_rows(edge_ids, ids[column]) >= 0) for column in columns}
    # Of two that cover the edges equally, one with more distinct values is the key, and one a foreign key.
    best = max(columns, key=lambda column: (coverage[column], ids[column].nunique()))
    if not coverage[best]:
        return next((column for column in columns if ids[column].is_unique), columns[0])
    if best not in named and is_row_number(table, best):
        # A column in any position that holds the edges' ids is as plausible as one that counts the rows.
        for column in table.frame.columns[:_MAX_SCANNED_COLUMNS].difference(columns, sort=False):
            if not contains_lists(table.frame[column]):
                values = strip_zero_fractions(pd.Index(table.get_text(column)))
                covers = (
                    values.is_unique and (find_id_rows(edge_ids, values) >= 0).sum() > 0.9 * coverage[best]
                )
                if covers and not values.equals(ids[best]):
                    raise _make_choice_error(table, best, column)
    if best in indices and is_row_number(table, best):
        # Row numbers cover any small integers, so they are no evidence against a column with a few gaps.
        alternatives = [
            column
            for column in (*named, *first)
            if coverage[column] > coverage[best] / 2 and ids[column].nunique() > 0.9 * len(ids[column])
        ]
    else:
        tied = [
            column
            for column in columns
            if coverage[column] == coverage[best] and ids[column].nunique() == ids[best].nunique()
        ]
        alternatives = [column for column in tied if column in named] if best in named else tied
        unnamed = {FRAME_INDEX, *table.unnamed}
        alternatives = [
            column for column in alternatives if column not in unnamed or not is_row_number(table, column)
        ]
    for alternative in alternatives:
        if not ids[alternative].equals(ids[best]):
            raise _make_choice_error(table, best, alternative)
    return best


def _make_choice_error(table: Table, first: str, second: str) -> ValueError:
    return ValueError(
        f"{table.name}: both {first!r} and {second!r} hold ids of the edge table, in different rows. "
        f"Pass id={first!r} or id={second!r}."
    )


def infer_integer_ids(endpoints: Endpoints, node_ids: pd.Index | None) -> bool:
    """Whether every id is an integer, some are written as one, and no node table lists both 1 and 1.0."""
    pattern = f"(?:{INTEGER}|{FLOAT_INTEGER})"
    if not all(
        ids[:100].str.fullmatch(pattern).all() and ids.str.fullmatch(pattern).all() for ids in endpoints.ids
    ):
        return False
    if node_ids is not None and strip_zero_fractions(node_ids).nunique() < node_ids.nunique():
        return False
    columns = [*endpoints.ids, *([] if node_ids is None else [node_ids])]
    return any(ids.str.fullmatch(INTEGER).any() for ids in columns)


def report_missing_markers(endpoints: Endpoints) -> None:
    """Adds a notice for an id such as NA among integer ids, which no node table confirms."""
    for column, ids in zip(endpoints.columns, endpoints.ids, strict=True):
        if ids[:100].str.isdigit().any():
            words = ids[~np.asarray(ids.str.isdigit(), bool)]
            if len(words) and words.str.lower().isin(MISSING).all():
                endpoints.table.add_notice(
                    f"{column} {words[0]!r} is read as a node. If it marks a missing id, remove those rows"
                )


def reject_summary_rows(table: Table, id_column: str, endpoints: Endpoints) -> None:
    """Raises on an isolated row such as `Total`, if it is last, is unlike the other ids, or holds a sum."""
    ids = pd.Index(table.get_text(id_column))
    has_digits = np.asarray(ids.str.contains("[0-9]"), bool)
    is_named = np.asarray(ids.str.fullmatch(_SUMMARY_ROW), bool)
    is_last = np.arange(len(ids)) == len(ids) - 1
    suspects = is_named | (is_last & ~has_digits & has_digits[:-1].all() & np.asarray(ids != "", bool))
    if not suspects.any() or len(ids) < 3:
        return
    suspects[suspects] = find_id_rows(ids[suspects], endpoints.list_node_ids()) < 0
    invalid = suspects & is_named & (is_last | has_digits[~suspects].all())
    for column in table.frame.columns[:_MAX_SCANNED_COLUMNS]:
        if column != id_column and not contains_lists(table.frame[column]):
            values = parse_numbers(table.frame[column])[0]
            if np.count_nonzero(np.nan_to_num(values[~suspects])) > 1:
                invalid |= suspects & np.isclose(values, np.nansum(values[~suspects]))
    problem = "is a summary of the other rows. Remove that row or, if it is a node, move it up."
    table.reject_rows(invalid, id_column, problem)


def is_spare_id(table: Table, column: str) -> bool:
    """Whether a column that is not the id column is a second id or a row number, and so no feature."""
    name = normalize_name(column)
    if column in table.unnamed or name in ("id", "nodeid", "index"):
        return True
    return name in ROW_NUMBER_NAMES and len(table.frame) > 2 and is_row_number(table, column)
