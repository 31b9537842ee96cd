"""A table from a file or a DataFrame, with the source location of each row."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from tfgnn_zoo.tables.kinds import as_text, format_list

# A name, or a position: 1 is the first column and -1 the last.
Column = str | int
# `None` finds a column by its usual name, and `False` says that there is none.
OptionalColumn = Column | Literal[False] | None
# Addresses a DataFrame's unnamed integer index as a column.
FRAME_INDEX = "(index)"


def normalize_name(name: object) -> str:
    """Returns a column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(name)).casefold()


@dataclass(frozen=True)
class Table:
    """Cells under column names.

    Attributes:
        frame: The cells. Its index holds each row's line in a text file, or else its row number.
        name: The file's path, or a description, for messages.
        delimiter: The delimiter, if the source is text.
        has_header: Whether the column names come from the source.
        unnamed: The columns whose header is blank.
        typed_columns: Text or object columns made from stored numbers, whose decimal mark is always ".".
        frame_index: A DataFrame's unnamed integer index.
        directed: Whether the file declares its edges directed, if it declares either.
        bipartite: Whether the file declares two node types, if it declares either.
        node_table: The nodes that a graph file lists beside its edges.
        lists_all_nodes: Whether the endpoint columns are categorical, with isolated nodes as categories.
        skipped: Counts of the lines that hold no row, for the report.
        notices: Other changes to the input that the user must be told of.
    """

    frame: pd.DataFrame
    name: str
    delimiter: str | None = None
    has_header: bool = True
    unnamed: Collection[str] = ()
    typed_columns: Collection[str] = ()
    frame_index: pd.Series | None = None
    directed: bool | None = None
    bipartite: bool | None = None
    node_table: "Table | None" = None
    lists_all_nodes: bool = False
    skipped: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    _factorized: dict[str, tuple[np.ndarray, pd.Index]] = field(default_factory=dict, init=False)

    def format_location(self, row: int) -> str:
        return f"{'line' if self.delimiter else 'row'} {self.frame.index[row]}"

    def get_cells(self, column: str) -> pd.Series:
        if column == FRAME_INDEX and self.frame_index is not None:
            return self.frame_index[self.frame.index]
        return self.frame[column]

    def get_text(self, column: str) -> pd.Series:
        """Returns a column as trimmed text, with "" where missing."""
        cells = self.get_cells(column)
        if self.delimiter and isinstance(cells.dtype, pd.StringDtype):  # Already trimmed: avoids a copy.
            return cells
        try:
            return as_text(cells)
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None

    def factorize(self, column: str) -> tuple[np.ndarray, pd.Index]:
        """Returns each row's index into the column's distinct texts, and those texts. Cached."""
        if column not in self._factorized:
            self._factorized[column] = pd.factorize(self.get_text(column))
        return self._factorized[column]

    def replace_column(self, column: str, cells: pd.Series) -> Self:
        """Returns a table of this one column, with other cells."""
        return replace(self, frame=cells.to_frame(column))

    def add_notice(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def reject_rows(self, invalid: np.ndarray | pd.Series, column: str, problem: str) -> None:
        """Raises an error that names the first invalid cell of a column, if there is one."""
        if invalid.any():
            row = int(np.argmax(invalid))
            cells = self.get_cells(column).iloc[[row]].astype(object).map(format_list)
            cell = self.replace_column(column, cells.astype(object)).get_text(column).iloc[0]
            cell = cell if len(cell) <= 80 else f"{cell[:77]}..."
            raise ValueError(f"{self.name}, {self.format_location(row)}: {column} {cell!r} {problem}")

    def find_named(self, names: Collection[str]) -> list[str]:
        """Returns the columns whose normalized name is in `names`."""
        return [column for column in self.frame if normalize_name(column) in names]

    def find_column(self, column: Column) -> str | None:
        """Returns the column with this name, in any letter case, or at this position."""
        columns = self.frame.columns
        if str(column) in columns or (column == FRAME_INDEX and self.frame_index is not None):
            return str(column)
        if re.fullmatch(r"-?[0-9]+", str(column)) and 0 < abs(position := int(column)) <= len(columns):
            return columns[position - (position > 0)]
        matches = self.find_named({normalize_name(column)})
        if len(matches) > 1:
            raise ValueError(f"{self.name}: {column!r} matches the columns {matches}. Give the exact name.")
        return matches[0] if matches else None

    def require_column(self, column: Column) -> str:
        found = self.find_column(column)
        if found is None:
            names = abbreviate_names(list(self.frame))
            hint = "" if self.has_header else " It has no header, so give a position: 1 is first, -1 last."
            raise ValueError(f"{self.name} has no column {column!r}. Its columns are {names}.{hint}")
        return found

    def find_optional(
        self, column: OptionalColumn, default: str, taken: Collection[str | None]
    ) -> str | None:
        """Returns the column given, or else the one named `default` unless it has another role."""
        if column is None:
            found = self.find_column(default)
            return None if found in taken else found
        return None if column is False else self.require_column(column)


def check_unique_names(names: Iterable[str], table_name: str) -> None:
    index = pd.Index(names)
    if index.has_duplicates:
        raise ValueError(f"{table_name} has two columns named {index[index.duplicated()][0]!r}. Rename one.")


def abbreviate_names(names: Sequence[str]) -> str:
    if len(names) > 20:
        names = [*names[:3], "...", f"{names[-1]} ({len(names):,} columns)"]
    return ", ".join(names)
