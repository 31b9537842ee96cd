"""Tells the user how a table was read, and what was skipped, merged or ignored."""

import warnings
from collections.abc import Sequence

from tfgnn_zoo.tables.table import Table, abbreviate_names


class TableWarning(UserWarning):
    """Part of a table was skipped, merged, ignored or reinterpreted."""


def describe_table(table: Table, row_count: int, roles: Sequence[str]) -> list[str]:
    counts = [f"{row_count:,} rows", *table.skipped, *([] if table.has_header else ["no header"])]
    return [f"{table.name}: {', '.join(counts)}", *roles, *(f"  note: {text}." for text in table.notices)]


def warn_of_changes(table: Table, ignored: Sequence[str], stacklevel: int = 3) -> None:
    changes = [*table.skipped, *([f"ignored the columns {abbreviate_names(ignored)}"] if ignored else [])]
    if changes := changes + table.notices:
        warnings.warn(f"{table.name}: {'; '.join(changes)}.", TableWarning, stacklevel=stacklevel)
