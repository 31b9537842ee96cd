"""The rows of a text file or worksheet, before any is known to be a header."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tfgnn_zoo.tables import limits
from tfgnn_zoo.tables.table import Table, check_unique_names


@dataclass(frozen=True)
class Grid:
    """Trimmed text cells, without empty rows.

    Attributes:
        cells: The rows that have the usual number of cells.
        line_numbers: The line on which each of those starts.
        irregular_rows: The other rows, by line.
        name: The file's path, for messages.
        delimiter: The delimiter, if the source is text.
        typed_indices: The columns in which a worksheet stores fractions as numbers.
        bipartite: Whether a comment declares two node types, if it declares either.
        directed: Whether a comment declares directed edges, if it declares either.
        skipped: As in `Table`.
        notices: As in `Table`.
    """

    cells: pa.Table
    line_numbers: np.ndarray
    irregular_rows: Mapping[int, list[str]]
    name: str
    delimiter: str | None = None
    typed_indices: Collection[int] = ()
    bipartite: bool | None = None
    directed: bool | None = None
    skipped: Sequence[str] = field(default_factory=list)
    notices: Sequence[str] = field(default_factory=list)

    def sample_rows(self, count: int) -> dict[int, list[str]]:
        """Returns the first `count` rows, by line."""
        columns = [column[:count].to_pylist() for column in self.cells.columns]
        rows = dict(
            zip(self.line_numbers[:count].tolist(), map(list, zip(*columns, strict=True)), strict=True)
        )
        return dict(sorted((rows | dict(self.irregular_rows)).items())[:count])

    def to_table(self, first_line: int, first_row: list[str], has_header: bool) -> Table:
        """Returns the table whose header, or else first row of data, is `first_row`."""
        width, data_line = len(first_row), first_line + has_header
        start = int(np.searchsorted(self.line_numbers, data_line))
        cells, line_numbers = self.cells[start:], self.line_numbers[start:]
        irregular = {line: row for line, row in self.irregular_rows.items() if line >= data_line}
        title_count = start + len(self.irregular_rows) - len(irregular) - has_header
        self._check_widths(cells, line_numbers, irregular, first_line, first_row)

        columns = cells.columns[:width]
        if irregular or len(columns) < width:
            stored = cells.nbytes + sum(map(len, irregular.values()))
            limits.check_cell_count(width * (len(cells) + len(irregular)), stored, self.name)
            blank = pa.chunked_array([pa.repeat(pa.scalar("", pa.large_string()), len(cells))])
            line_numbers = np.concatenate([line_numbers, np.array(list(irregular), np.int64)])
            order = np.argsort(line_numbers, kind="stable")
            extra = pad_rows(list(irregular.values()), width).columns
            columns = [
                pa.chunked_array(regular.chunks + more.chunks, pa.large_string()).take(order)
                for regular, more in zip(columns + [blank] * (width - len(columns)), extra, strict=True)
            ]
            line_numbers = line_numbers[order]

        titles = first_row if has_header else [""] * width
        names = [title or f"column_{position}" for position, title in enumerate(titles, 1)]
        check_unique_names(names, self.name)
        arrays = {
            name: pd.arrays.ArrowStringArray(column)
            for name, title, column in zip(names, titles, columns, strict=True)
            if title or find_filled_rows([column], len(column)).any()
        }
        unnamed = [
            name
            for name, title in zip(names, titles, strict=True)
            if has_header and (not title or title.startswith("Unnamed: "))
        ]
        return Table(
            pd.DataFrame(arrays, index=line_numbers, copy=False),
            self.name,
            self.delimiter,
            has_header,
            unnamed,
            typed_columns={names[index] for index in self.typed_indices if index < width},
            bipartite=self.bipartite,
            directed=self.directed,
            skipped=[*self.skipped, *([f"{title_count} more above the header"] if title_count else [])],
            notices=list(self.notices),
        )

    def _check_widths(
        self,
        cells: pa.Table,
        line_numbers: np.ndarray,
        irregular: Mapping[int, list[str]],
        first_line: int,
        first_row: list[str],
    ) -> None:
        """A row may differ from `first_row` only by trailing blank cells."""
        width = len(first_row)
        min_width = max(index for index, cell in enumerate(first_row) if cell) + 1
        ragged = {line: row for line, row in irregular.items() if len(row) < min_width or any(row[width:])}
        invalid = find_filled_rows(cells.columns[width:], len(cells)) | (cells.num_columns < min_width)
        if invalid.any():
            index = int(invalid.argmax())
            ragged[int(line_numbers[index])] = [column[index].as_py() for column in cells.columns]
        if ragged:
            line, row = min(ragged.items())
            raise ValueError(
                f"{self.name}, line {line}: {(self.delimiter or ',').join(row)[:80]!r} has {len(row)} cells, "
                f"but line {first_line} has {width}. Give every row the same columns, put quotation marks "
                f"around a cell that holds {self.delimiter!r}, or pass delimiter=."
            )


def pad_rows(rows: Sequence[Sequence[str]], width: int) -> pa.Table:
    """Returns `rows` as `width` text columns, cut or padded with blanks."""
    columns = ([row[index] if index < len(row) else "" for row in rows] for index in range(width))
    return pa.table({str(index): pa.array(cells, pa.large_string()) for index, cells in enumerate(columns)})


def find_filled_rows(columns: Sequence[pa.ChunkedArray], row_count: int) -> np.ndarray:
    """Returns a mask of the rows that have a non-blank cell in any of `columns`."""
    masks = (pc.binary_length(column).to_numpy() > 0 for column in columns)
    return reduce(np.logical_or, masks, np.zeros(row_count, bool))
