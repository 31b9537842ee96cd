"""Excel workbooks, through openpyxl."""

import datetime
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from tfgnn_zoo.tables import limits
from tfgnn_zoo.tables.readers.frames import translate_errors
from tfgnn_zoo.tables.readers.grid import Grid, pad_rows
from tfgnn_zoo.tables.table import normalize_name


def read_workbook(path: Path, role: str) -> Grid:
    """Reads the sheet named for `role`, such as Edges, or else the first visible one with a table."""
    with translate_errors(path, "an .xlsx workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles and other unused content.
        _check_archive(path)
        rows, notices = _read_sheet(path, role, cached_values=False)
        formulas = [cell for row in rows.values() for cell in row if cell.data_type == "f"]
        if formulas:
            rows, _ = _read_sheet(path, role, cached_values=True)
            for formula in formulas:
                cell = rows[formula.row][formula.column - 1]
                if cell.value is None and cell.data_type == "n":
                    raise ValueError(
                        f"the formula in {formula.coordinate} has no stored result. Open the workbook in a "
                        "spreadsheet program and save it."
                    )
    texts = {number: list(map(_format_cell, row)) for number, row in rows.items()}
    texts = {number: row for number, row in texts.items() if any(row)}
    if not texts:
        raise ValueError(f"{path} is empty.")
    width = max(map(len, texts.values()))
    limits.check_cell_count(width * len(texts), path.stat().st_size, path)
    typed = {
        index for row in rows.values() for index, cell in enumerate(row) if isinstance(cell.value, float)
    }
    cells = pad_rows(list(texts.values()), width)
    return Grid(cells, np.array(list(texts)), {}, str(path), typed_indices=typed, notices=notices)


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        # zipfile never returns more bytes than a member declares.
        if limits.exceeds_expansion(sum(part.file_size for part in archive.infolist()), path.stat().st_size):
            raise ValueError(f"it unpacks to over {limits.MAX_EXPANSION} times its size. Save it as CSV.")
        for member in archive.infolist():
            limits.check_no_xml_entities(archive.read(member), member.filename)


def _read_sheet(path: Path, role: str, cached_values: bool) -> tuple[dict[int, tuple], list[str]]:
    """Returns the cells by row number, and a notice of any other sheets."""
    import openpyxl

    with closing(openpyxl.load_workbook(path, read_only=True, data_only=cached_values)) as workbook:
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        named = [sheet for sheet in sheets if normalize_name(sheet.title) in (role, f"{role}s")]
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs record a wrong size, at which openpyxl would stop.
        sheet = named[0] if named else next(filter(_holds_table, sheets), sheets[0])
        rows, cell_count, byte_count = {}, 0, path.stat().st_size
        for number, row in enumerate(sheet.iter_rows(), 1):
            cell_count += len(row) + 1
            limits.check_cell_count(cell_count, byte_count, "it")
            if row:
                rows[number] = row
        others = [other.title for other in workbook.worksheets if other is not sheet]
    notice = f"read the sheet {sheet.title!r}, not {others}. To read another, name it {role}s"
    return rows, [notice] if others and not named else []


def _holds_table(sheet: Any) -> bool:
    """Whether several of the first rows have several cells, unlike those of a cover sheet."""
    rows = sheet.iter_rows(max_row=20, values_only=True)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 1


def _format_cell(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is int and set(cell.number_format or "") == {"0"}:  # An id that is displayed as 007.
        return str(value).zfill(min(len(cell.number_format), 32))
    return str(value).strip()
