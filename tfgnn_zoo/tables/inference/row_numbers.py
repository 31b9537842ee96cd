"""Columns that number or identify the rows."""

import numpy as np

from tfgnn_zoo.tables.kinds import contains_lists, parse_numbers
from tfgnn_zoo.tables.table import Table

ID_SUFFIX = r"(?i:[\W_]id|^(?:user|item|node)id)$|[a-z]I[dD]$"
# Normalized, so that "#" is the empty name.
ROW_NUMBER_NAMES = ("", "index", "idx", "level0", "no", "row", "rowid", "rowno", "rownum", "rownumber")


def is_row_number(table: Table, column: str) -> bool:
    """Whether the column counts up from 0 or 1."""
    cells = table.get_cells(column)
    if contains_lists(cells) or table.replace_column(column, cells[:1]).get_text(column).iloc[0] not in "01":
        return False
    values = parse_numbers(cells)[0]
    return np.array_equal(values, values[0] + np.arange(len(values)))
