"""Which columns of an edge table are the source and the target."""

import re
from itertools import combinations

import numpy as np
import pandas as pd

from tfgnn_zoo.tables.ids import find_id_rows
from tfgnn_zoo.tables.inference.row_numbers import ID_SUFFIX, ROW_NUMBER_NAMES, is_row_number
from tfgnn_zoo.tables.kinds import contains_lists, parse_numbers
from tfgnn_zoo.tables.options import ReadOptions
from tfgnn_zoo.tables.schema import EdgeSchema
from tfgnn_zoo.tables.table import Table, abbreviate_names, normalize_name

_SAMPLE_ROWS = 200_000
_MAX_CANDIDATES = 6
_RELATION_NAME = r"(?i)^(?:rel|r|p)$|relation|predicate|verb|type|kind|label|role|interaction"
_MAX_MATRIX_CELLS = 250_000


def _add_suffixes(*stems: str) -> tuple[str, ...]:
    return tuple(stem + suffix for stem in stems for suffix in ("", "id", "node", "nodeid"))


USERS = _add_suffixes("user", "customer")
ITEMS = _add_suffixes("item", "product", "movie", "book", "song")
_DIRECTED_PAIRS = (
    (_add_suffixes("source"), _add_suffixes("target")),
    (_add_suffixes("from"), _add_suffixes("to")),
    (_add_suffixes("src"), _add_suffixes("dst", "dest", "destination")),
    (("startid", "startnode"), ("endid", "endnode")),
)
_STARTS, _ENDS = (
    tuple(name for names in side for name in names) for side in zip(*_DIRECTED_PAIRS, strict=True)
)
# Groups of names for the source and for the target. The first group that a table matches decides.
_NAME_GROUPS = (
    _DIRECTED_PAIRS,
    (((*_STARTS, "origin"), _ENDS),),
    ((("node1",), ("node2",)), (("id1",), ("id2",)), (("head",), ("tail",)), (("subject",), ("object",))),
    ((USERS, ITEMS),),
)
_SOURCES, _TARGETS = (*_STARTS, "origin", "node1", "id1", *USERS), (*_ENDS, "node2", "id2", *ITEMS)


def list_endpoint_names(options: ReadOptions, saved: EdgeSchema | None) -> set[str]:
    """Returns the normalized names that mark a row as the header of an edge table."""
    given = [options.source, options.target, *([saved.source, saved.target] if saved else [])]
    usual = {name for group in _NAME_GROUPS for pair in group for names in pair for name in names}
    return usual | {normalize_name(name) for name in given if name is not None}


def infer_endpoints(table: Table, options: ReadOptions, saved: EdgeSchema | None) -> tuple[str, str]:
    """Returns the columns that were given, or saved, or that have the usual names, or else the first two."""
    given = [
        None if name is None else table.require_column(name) for name in (options.source, options.target)
    ]
    found = list(given)
    if saved and saved.source and saved.target and (saved.has_header or not table.has_header):
        matches = [table.find_named({normalize_name(name)}) for name in (saved.source, saved.target)]
        exact = [[name] if name in table.frame else [] for name in (saved.source, saved.target)]
        found = _fill_unknown(
            found, [current or other for current, other in zip(exact, matches, strict=True)]
        )
    if not any(found):
        found = _find_named_pair(table)
    found = _fill_unknown(found, [table.find_named(_SOURCES), table.find_named(_TARGETS)])

    weight = table.find_optional(options.weight or None, "weight", ())
    candidates = [column for column in table.frame if column not in (*found, *table.unnamed, weight)]
    surplus = len(candidates) - found.count(None)
    row_ids = [
        column for column in candidates if normalize_name(column) in ("id", "edgeid", *ROW_NUMBER_NAMES)
    ]
    candidates = [column for column in candidates if column not in row_ids[: max(surplus, 0)]]
    if not any(given) and any(normalize_name(column) in _STARTS + _ENDS for column in found):
        candidates = []  # Beside a column named source, one that is not named target could be anything.
    if not any(found) and not (saved and saved.has_header is False and not table.has_header):
        _reject_matrix(table)
        _reject_ambiguous_positions(table, candidates[:_MAX_CANDIDATES], [])
    elif found.count(None) == 1:
        known = str(found[0] or found[1])
        _reject_ambiguous_positions(table, [known, *candidates[:_MAX_CANDIDATES]], [known])
    source, target = (column or (candidates.pop(0) if candidates else None) for column in found)
    if source is None or target is None or source == target:
        raise ValueError(
            f"{table.name} needs a source column and a target column, but its columns are "
            f"{abbreviate_names(list(table.frame))}. Check its delimiter, or pass source= and target=."
        )
    return source, target


def _fill_unknown(found: list[str | None], matches: list[list[str]]) -> list[str | None]:
    """Fills each unknown endpoint for which exactly one unused column matches."""
    unused = [[column for column in columns if column not in found] for columns in matches]
    return [
        current or (rest[0] if len(rest) == 1 else None) for current, rest in zip(found, unused, strict=True)
    ]


def _find_named_pair(table: Table) -> list[str | None]:
    for group in _NAME_GROUPS:
        pairs = [
            (source, target)
            for sources, targets in group
            for source in table.find_named(sources)
            for target in table.find_named(targets)
        ]
        if len(pairs) > 1:
            raise _make_choice_error(table, pairs[0], pairs[-1])
        if pairs:
            return list(pairs[0])
    return [None, None]


def _reject_ambiguous_positions(table: Table, columns: list[str], required: list[str]) -> None:
    """Raises unless the first two of `columns` are the only plausible endpoints."""
    columns = [column for column in columns if not contains_lists(table.frame[column])]
    if len(columns) < 3 or table.frame.empty:
        return
    rows = table.frame[columns].iloc[:: len(table.frame) // _SAMPLE_ROWS + 1]
    values = {name: pd.Index(table.replace_column(name, rows[name]).get_text(name).unique()) for name in rows}
    first, second, third = (values[column] for column in columns[:3])
    is_numbered = len(rows) >= 5 and not required and is_row_number(table, columns[0])
    is_word = second.str.match(r"\D").all()
    is_weight = second.str.fullmatch(r"[-+0-9.,e]+").all() and second.str.contains(r"[.,]0*[1-9]").any()

    def compute_overlap(pair: tuple[str, str]) -> float:
        """Returns the Jaccard index of two columns' values."""
        left, right = values[pair[0]], values[pair[1]]
        shared_count = np.count_nonzero(find_id_rows(left, right) >= 0)
        return shared_count / (len(left) + len(right) - shared_count)

    def is_plausible(pair: tuple[str, str]) -> bool:
        """Flags, ratings and counts share their few values with other columns by chance."""
        if len(values[pair[1]]) <= 10 < min(len(first), len(second)):
            return False
        if len(first) == 1 and first.str.isalpha().all():  # A record type, as in the DIMACS line `a 1 2 7`.
            return True
        is_small = values[pair[1]].str.fullmatch("[0-9]|10").all()
        return not is_small or is_weight or (is_word and second.str.fullmatch(r"\D+").all()) or is_numbered

    default, *others = (pair for pair in combinations(columns, 2) if set(required) <= set(pair))
    # In order_id, client_id, account_id the first column may be the key of the row itself.
    if (
        not required
        and len(first) == len(rows) > 2
        and all(re.search(ID_SUFFIX, name) for name in columns[:3])
    ):
        raise _make_choice_error(table, default, (columns[1], columns[2]))
    default_overlap = compute_overlap(default)
    for pair in sorted(filter(is_plausible, others), key=compute_overlap, reverse=True):
        margin = 1 if is_numbered and columns[0] not in pair else 3
        if compute_overlap(pair) > max(0.1, margin * default_overlap):
            raise _make_choice_error(table, default, pair)
    if default_overlap > 0.1:
        return
    # With no shared ids, a relation or a weight may stand between two node types, or a row number before.
    is_id_name = [bool(re.search(ID_SUFFIX, name)) for name in columns[:3]]
    third_is_word = third.str.match(r"\D").all()
    if table.has_header and not columns[1].isdigit():
        is_relation = re.search(_RELATION_NAME, columns[1]) or is_id_name == [True, False, True]
    else:
        is_relation = is_word and third_is_word and len(second) <= min(len(third), len(first) + 1)
    is_count = (
        second.str.isdigit().all() and first.str.match(r"\D").all() and third_is_word and not is_id_name[1]
    )
    if is_relation or is_weight or is_count:
        raise _make_choice_error(table, default, (columns[0], columns[2]))
    is_row_key = len(first) == len(rows) > 3 and (is_id_name[0] or first.str.match("[0-9]").all())
    if is_row_key and not required and third_is_word and len(third) < len(rows):
        raise _make_choice_error(table, default, (columns[1], columns[2]))
    if is_numbered and not third.str.contains(r"[.,]").any() and not third.str.fullmatch("[0-9]|10").all():
        raise _make_choice_error(table, default, (columns[1], columns[2]))


def _make_choice_error(table: Table, first: tuple[str, str], second: tuple[str, str]) -> ValueError:
    choices = ", or ".join(f"source={source!r} and target={target!r}" for source, target in (first, second))
    return ValueError(f"{table.name}: two pairs of columns could be the ends of an edge. Pass {choices}.")


def _reject_matrix(table: Table) -> None:
    """Raises if the table is an adjacency matrix, or an edge list with a column for each edge."""
    frame, problem = table.frame, None
    row_count, column_count = frame.shape
    names = list(frame)
    has_positional_names = not table.has_header or names == list(map(str, range(column_count)))
    if row_count >= 3 and column_count == row_count + 1 and set(table.get_text(names[0])) == set(names[1:]):
        problem = "an adjacency matrix"
    elif row_count == 2 and column_count > 4 and has_positional_names:
        problem = "a matrix with a column for each edge"
    elif row_count >= 3 and column_count >= 3:
        is_index = names[0] in table.unnamed or normalize_name(names[0]) in ROW_NUMBER_NAMES
        has_row_names = int(
            is_index or (not contains_lists(frame[names[0]]) and parse_numbers(frame[names[0]][:3])[1].all())
        )
        size = int(_MAX_MATRIX_CELLS**0.5)
        block = frame.iloc[:size, has_row_names : has_row_names + size]
        if any(contains_lists(cells) for _, cells in block.items()):
            return
        values, invalid = parse_numbers(pd.Series(block.to_numpy(object).ravel()))
        matrix = np.nan_to_num(values).reshape(block.shape)
        is_square = row_count == column_count - has_row_names
        is_binary = np.isin(matrix, (0, 1)).all()
        if is_square:
            is_matrix = (
                is_binary or row_count > 5 or not matrix.diagonal().any() or (matrix == matrix.T).all()
            )
        else:
            is_matrix = column_count > 3 and (is_binary or (matrix[:, :2] == 0).mean() > 0.6)
        problem = "an adjacency matrix" if is_matrix and not invalid.any() else None
    if problem:
        raise ValueError(
            f"{table.name} looks like {problem} ({row_count} rows, {column_count} columns), but an edge "
            "table has a row for each edge. Pass a matrix to Graph.from_scipy or save it as Matrix Market. "
            "If each row is an edge, pass source= and target=."
        )
