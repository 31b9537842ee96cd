"""Which row of a text file or worksheet is its header, if any."""

import re
from collections.abc import Collection, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tfgnn_zoo.tables.kinds import NUMBER
from tfgnn_zoo.tables.readers.delimited import MAX_TITLE_ROWS
from tfgnn_zoo.tables.readers.grid import Grid
from tfgnn_zoo.tables.table import Table, normalize_name

SAMPLE_ROWS = 200


def infer_header(
    grid: Grid | Table,
    id_count: int,
    names: Collection[str],
    known_ids: Sequence[pa.Array],
    header: bool | None,
) -> Table:
    """Finds the header and returns the rows below it.

    Args:
        grid: The rows. A `Table` already has its column names, and is returned as it is.
        id_count: How many of the first columns usually hold ids: 2 for edges and 1 for nodes.
        names: Normalized column names that mark a row as the header.
        known_ids: Values from the other table, which mark a row as data.
        header: Whether there is a header; `None` to infer it.
    """
    if isinstance(grid, Table):
        return grid
    sample = grid.sample_rows(SAMPLE_ROWS)
    lines, rows = list(sample), list(sample.values())
    option = "edge_header" if id_count == 2 else "node_header"
    index = None if header is False else _find_named_row(rows, names, id_count)
    if index is not None:
        widths = [len(_drop_blanks(row)) for row in rows]
        if widths[index] in widths[:index]:
            raise ValueError(
                f"{grid.name}, line {lines[index]}: {rows[index][:6]} looks like a header, but the rows "
                f"above it look like data. Remove them, or pass {option}=False."
            )
    elif header is not False:
        # Rows of one cell are a title if the wider row below them is a header.
        first = next((n for n, row in enumerate(rows[:MAX_TITLE_ROWS]) if len(_drop_blanks(row)) > 1), 0)
        header = header or _is_header(grid, rows[first:], id_count, known_ids)
        if header is None:
            raise ValueError(
                f"{grid.name}, line {lines[first]}: {rows[first][:6]} could be a header or data. Name the id "
                f"columns {'source and target' if id_count == 2 else 'id'}, or pass {option}=True or False."
            )
        if not header and id_count == 2 and _is_count_line(grid, rows[0]):
            raise ValueError(
                f"{grid.name}, line {lines[0]}: {rows[0]} could be an edge, or the counts of the nodes and "
                f"the edges. Remove the line, or pass {option}=False."
            )
        index = first if header else None
    return grid.to_table(lines[index or 0], rows[index or 0], has_header=index is not None)


def _is_count_line(grid: Grid, row: list[str]) -> bool:
    """Whether `row` is `n m`, above m edges among the nodes up to n, as DIMACS-style edge lists begin."""
    if len(row) != 2 or not row[0].isdecimal() or row[1] != str(len(grid.cells) - 1) or len(grid.cells) < 4:
        return False
    ids = pd.to_numeric(pd.concat(column.to_pandas() for column in grid.cells[1:].columns), errors="coerce")
    return bool(ids.max() in (int(row[0]), int(row[0]) - 1))


def _find_named_row(rows: list[list[str]], names: Collection[str], id_count: int) -> int | None:
    """Returns the index of the row that holds expected column names."""
    widths = [len(_drop_blanks(row)) for row in rows]
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        match_count = len({name for name in map(normalize_name, row) if name in names and not name.isdigit()})
        if match_count < id_count or re.fullmatch(NUMBER, _drop_blanks(row)[0]):
            continue
        is_widest = widths[index] > max(widths[:index], default=0) and 2 * len(row) > len(rows[-1])
        if match_count > 1 or is_widest:
            return index
    return None


def _is_header(
    grid: Grid, rows: list[list[str]], id_count: int, known_ids: Sequence[pa.Array]
) -> bool | None:
    """Whether the first of `rows` is a header of unusual names, or `None` if it could be data too."""

    def mask_digits(cell: str) -> str:
        return re.sub(r"[0-9]+", "0", cell)

    first, *rest = rows
    if rest and not first[0] and all(first[1:]) and all(row[0] for row in rest):
        return True  # The blank is above an index column.
    if rest and len(first) > 1 and first == list(map(str, range(len(first)))):  # pandas's default names.
        columns = list(zip(*rest, strict=False))
        if any(not any(re.fullmatch(NUMBER, cell) for cell in column) for column in columns):
            return True
        if (
            len(rest) > 1
            and grid.delimiter == ","
            and any(all("." in cell for cell in column) for column in columns[2 * id_count - 2 :])
        ):
            return None
    keys = _drop_blanks(first)[:id_count]
    ids = [cell for row in rest for cell in _drop_blanks(row)[:id_count]]
    patterns = set(map(mask_digits, ids))
    if any(re.fullmatch(NUMBER, key) or mask_digits(key) in patterns for key in keys):
        return False
    if any(pc.any(pc.is_in(values, pa.array(keys))).as_py() for values in known_ids):
        return False
    for key in keys:
        if sum(pc.sum(pc.equal(column, key), min_count=0).as_py() for column in grid.cells.columns) > 1:
            return False
    above_numbers = any(
        cell and not re.fullmatch(NUMBER, cell) and re.fullmatch(NUMBER, below)
        for cell, below in zip(first, rest[0] if rest else [], strict=False)
    )
    ids_have_digits = ids and all(re.search("[0-9]", cell) for cell in ids)
    has_digits = any(re.search("[0-9]", cell) for cell in first)
    return True if above_numbers or (not has_digits and (known_ids or ids_have_digits)) else None


def _drop_blanks(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]
