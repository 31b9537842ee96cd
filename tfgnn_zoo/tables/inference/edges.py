"""An edge table's weight column, and whether its sources and targets are two node types."""

import numpy as np

from tfgnn_zoo.tables.edges import Endpoints
from tfgnn_zoo.tables.inference.columns import infer_column
from tfgnn_zoo.tables.inference.endpoints import ITEMS, USERS
from tfgnn_zoo.tables.inference.sides import names_one_node_type
from tfgnn_zoo.tables.kinds import ISO_DATETIME, parse_numbers
from tfgnn_zoo.tables.options import ReadOptions
from tfgnn_zoo.tables.schema import ColumnSchema, EdgeSchema
from tfgnn_zoo.tables.table import Table, normalize_name

_SAMPLE_ROWS = 10_000
# Years; dates as YYYYMMDD; and Unix times from 1980 to 2100, in seconds down to nanoseconds.
_TIME_RANGES = ((1900, 2100), (19000101, 21001231), *((3.15e8 * 1e3**n, 4.1e9 * 1e3**n) for n in range(4)))


def infer_weight(
    endpoints: Endpoints, options: ReadOptions, saved: EdgeSchema | None
) -> tuple[str | None, ColumnSchema | None]:
    """Returns the weight column and its notation, if there is one."""
    table = endpoints.table
    if options.weight is False or (options.weight is None and saved and saved.weight is None):
        return None, None
    column = table.find_optional(options.weight, str(saved.weight) if saved else "weight", endpoints.columns)
    column = column or table.find_optional(None, "weight", endpoints.columns)
    # By convention, a bare edge list with a third number is weighted.
    others = [name for name in table.frame if name not in endpoints.columns]
    is_konect = table.bipartite is not None and len(others) == 2  # Its fourth column is a time.
    if column is None and not table.has_header and (len(others) == 1 or is_konect):
        third = others[0]
        if not saved and _holds_times(table, third):
            table.add_notice(f"{third} holds times, not weights. To use it as weights, pass weight={third!r}")
        elif table.get_text(third).str.match(r"[-+.]?[0-9]").any():
            column = third
    if column is None:
        if saved:
            raise ValueError(
                f"{table.name} has no weight column, but the training edges had one. Add it, or pass "
                "weight=False to give every edge a weight of 1."
            )
        return None, None
    notation = saved.weight_notation if saved else None
    return column, infer_column(table, column, notation or ColumnSchema("number"), options)


def infer_bipartite(endpoints: Endpoints, options: ReadOptions, saved: EdgeSchema | None) -> bool | None:
    """Returns whether there are two node types, or `None` if nothing says so."""
    if options.bipartite is not None:
        return bool(options.bipartite)
    if saved:
        return saved.bipartite
    names = set(map(normalize_name, endpoints.columns))
    return True if names & set(USERS) and names & set(ITEMS) else endpoints.table.bipartite


def reject_ambiguous_sides(endpoints: Endpoints, id_column: str | None) -> None:
    """Refuses to guess whether author 1 and paper 1 are one node.

    A node table says that they are, by listing the id once, unless its `id_column` is one endpoint's own.
    """
    table, (source, target) = endpoints.table, endpoints.columns
    if not table.has_header or (source.isdigit() and target.isdigit()):
        is_ambiguous = id_column is None and _resembles_ratings(endpoints)
    else:
        lists_both = id_column and normalize_name(id_column) not in map(normalize_name, endpoints.columns)
        is_ambiguous = not lists_both and not names_one_node_type(source, target)
    if not is_ambiguous:
        return
    shared = endpoints.shared_ids[np.asarray(endpoints.shared_ids.str.isdigit(), bool)]
    if len(shared):
        raise ValueError(
            f"{table.name}: {source} {shared[0]} and {target} {shared[0]} could be one node or two. Say "
            "whether the columns are different kinds of node: pass bipartite=True or False."
        )


def _resembles_ratings(endpoints: Endpoints) -> bool:
    """Whether unnamed columns could be `user item rating time`, `user item rating` or `user item time`."""
    table = endpoints.table
    others = [column for column in table.frame if column not in endpoints.columns]
    if len(others) != 1 or table.frame.empty:
        return bool(others)
    values = _sample_numbers(table, others[0])
    is_rating = np.isin(values, np.arange(0, 10.5, 0.5)).all()
    if not (is_rating or _holds_times(table, others[0])):
        return False
    # With one node type, self loops are rare.
    loop_count = (table.get_text(endpoints.columns[0]) == table.get_text(endpoints.columns[1])).sum()
    return len(np.unique(values)) > 1 and bool(loop_count >= min(2, len(table.frame) / 20))


def _holds_times(table: Table, column: str) -> bool:
    values = _sample_numbers(table, column)
    if table.get_text(column)[:_SAMPLE_ROWS].str.fullmatch(ISO_DATETIME).all():
        return True
    is_whole = not (values % 1).any()
    return any(
        low <= values.min() and values.max() <= high and (is_whole or low > 1e8) for low, high in _TIME_RANGES
    )


def _sample_numbers(table: Table, column: str) -> np.ndarray:
    return parse_numbers(table.get_text(column)[:_SAMPLE_ROWS])[0]
