"""Writes a table in the format that the path's suffix names."""

import bz2
import gzip
import json
import lzma
import math
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tfgnn_zoo.files import PathLike, staged
from tfgnn_zoo.tables.escaping import escape_formula

Writer = Callable[[pd.DataFrame, IO[Any]], None]

XLSX_MAX_ROWS = 2**20 - 1  # The header takes one row.
XLSX_MAX_COLUMNS = 2**14
XLSX_MAX_TEXT_LENGTH = 2**15 - 1
XLSX_MAX_INTEGER = 10**15 - 1  # Spreadsheets keep 15 digits.
_XLSX_ILLEGAL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CHUNK_CELLS = 2**20
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip")


def write_table(frame: pd.DataFrame, path: PathLike | None = None) -> None:
    """Writes `frame` to a file, atomically, or as CSV to standard output.

    In CSV and TSV, text that a spreadsheet would evaluate as a formula is prefixed with an apostrophe,
    which `read_tables` and `read_pairs` remove from ids. The other formats store text unchanged.

    Args:
        frame: The table. Its index is not written.
        path: Its suffix selects the format: `.csv`, `.txt` or none for CSV, `.tsv`, `.jsonl`, `.ndjson`,
            `.json`, `.parquet` or `.xlsx`. A text format may be followed by `.gz`, `.bz2`, `.xz` or `.zip`.
    """
    if path is None:
        _write_delimited(frame, sys.stdout)
        return
    suffix, compression = parse_output_suffix(path)
    is_stream = Path(path).is_char_device() or Path(path).is_fifo()  # A rename would replace these.
    with (
        nullcontext(Path(path)) if is_stream else staged(path) as output_path,
        _open_output(output_path, compression) as file,
    ):
        (_TEXT_WRITERS | _BINARY_WRITERS)[suffix](frame, file)


def parse_output_suffix(path: PathLike) -> tuple[str, str | None]:
    """Returns the format's suffix and any compression suffix. Raises `ValueError` if it is unsupported."""
    name = Path(Path(path).name.lower())
    compression = name.suffix if name.suffix in _COMPRESSIONS else None
    suffix = (Path(name.stem) if compression else name).suffix or ".csv"
    if suffix not in _TEXT_WRITERS and (compression or suffix not in _BINARY_WRITERS):
        raise ValueError(
            f"{path} has the unsupported suffix {suffix + (compression or '')!r}. Use one of "
            f"{', '.join([*_BINARY_WRITERS, *_TEXT_WRITERS])}. A text format may be followed by one of "
            f"{', '.join(_COMPRESSIONS)}."
        )
    return suffix, compression


@contextmanager
def _open_output(path: Path, compression: str | None) -> Iterator[IO[bytes]]:
    if compression == ".zip":
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(path.stem, "w", force_zip64=True) as member,
        ):
            yield member
        return
    openers: dict[str | None, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, None: open}
    with openers[compression](path, "wb") as file:
        yield file


def _write_delimited(frame: pd.DataFrame, file: IO[Any], delimiter: str = ",") -> None:
    escaped = frame.rename(columns=_escape_cell)
    for index, (_, column) in enumerate(frame.items()):
        if column.dtype.kind not in "biufmM":
            cells = [_escape_cell(cell) for cell in column]
            escaped.isetitem(index, pd.Series(cells, frame.index, object))
    mode = "w" if file is sys.stdout else "wb"
    escaped.to_csv(file, sep=delimiter, index=False, lineterminator="\n", mode=mode, encoding="utf-8")


def _escape_cell(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        return cell.tolist()  # str() would abbreviate a long array.
    if not isinstance(cell, str):
        return cell
    # A lone carriage return is not quoted, and would start a row.
    return escape_formula(re.sub(r"\r\n?", "\n", cell))


def _write_json_lines(frame: pd.DataFrame, file: IO[bytes]) -> None:
    for record in _serialize_records(frame):
        file.write(record + b"\n")


def _write_json(frame: pd.DataFrame, file: IO[bytes]) -> None:
    file.write(b"[")
    for index, record in enumerate(_serialize_records(frame)):
        file.write((b",\n" if index else b"\n") + record)
    file.write(b"\n]\n")


def _serialize_records(frame: pd.DataFrame) -> Iterator[bytes]:
    """`DataFrame.to_json` is not used, because it rounds floats to at most 15 decimals."""
    names = _get_unique_names(frame)
    for row in _iterate_rows(frame):
        yield json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False, default=str).encode()


def _write_parquet(frame: pd.DataFrame, file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    columns = [_to_arrow_array(column) for _, column in frame.items()]
    pq.write_table(pa.table(columns, names=_get_unique_names(frame)), file)


def _to_arrow_array(column: pd.Series) -> pa.Array:
    try:
        array = pa.array(column)
    except (pa.ArrowException, OverflowError):  # Ids may mix integers, text and tuples.
        return pa.array(column.map(str, na_action="ignore"), pa.large_string())
    if isinstance(array.type, pa.FixedSizeListType):  # Parquet cannot read these back if one is null.
        return array.cast(pa.large_list(array.type.value_type))
    return array


def _write_xlsx(frame: pd.DataFrame, file: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    _check_xlsx_limits(frame)
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")

    def create_cell(value: Any) -> Any:
        if value is None or (isinstance(value, float) and math.isfinite(value)):
            return value
        if isinstance(value, int) and abs(value) <= XLSX_MAX_INTEGER:
            return value
        cell = WriteOnlyCell(sheet, str(value))
        cell.data_type = "s"  # openpyxl would store text that starts with "=" as a formula.
        return cell

    sheet.append([create_cell(str(name)) for name in frame.columns])
    for row in _iterate_rows(frame):
        sheet.append([create_cell(value) for value in row])
    workbook.save(file)


def _check_xlsx_limits(frame: pd.DataFrame) -> None:
    if len(frame) > XLSX_MAX_ROWS or frame.shape[1] > XLSX_MAX_COLUMNS:
        raise ValueError(
            f"The table has shape {frame.shape}, but an .xlsx sheet holds at most {XLSX_MAX_ROWS:,} rows "
            f"and {XLSX_MAX_COLUMNS:,} columns. Write .parquet or .csv instead."
        )
    for name, column in frame.items():
        cells = [] if column.dtype.kind in "biufmM" else column
        for text in map(str, [name, *cells]):
            if len(text) > XLSX_MAX_TEXT_LENGTH or _XLSX_ILLEGAL_CHARACTER.search(text):
                raise ValueError(
                    f"Column {name!r} holds {text[:40]!r}, but an .xlsx cell holds no control characters "
                    f"and at most {XLSX_MAX_TEXT_LENGTH:,} characters. Write .parquet or .csv instead."
                )


def _iterate_rows(frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Yields rows of built-in Python values, with `None` for missing cells."""
    chunk_size = max(_CHUNK_CELLS // max(frame.shape[1], 1), 1)
    for start in range(0, len(frame), chunk_size):
        columns = []
        for _, column in frame.iloc[start : start + chunk_size].items():
            # The shortest decimal form keeps float32 0.1 from becoming 0.10000000149011612.
            values = column.to_numpy().astype(str).astype(float) if column.dtype == np.float32 else column
            columns.append([_to_builtin(value) for value in values.tolist()])
        yield from zip(*columns, strict=True)


def _to_builtin(value: Any) -> Any:
    if isinstance(value, list | np.ndarray):
        return [_to_builtin(item) for item in value]
    if pd.isna(value) is True:
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    return value.item() if isinstance(value, np.generic) else value


def _get_unique_names(frame: pd.DataFrame) -> list[str]:
    names = pd.Index(map(str, frame.columns))
    if names.has_duplicates:
        raise ValueError(f"Two columns are named {names[names.duplicated()][0]!r}. Rename one.")
    return list(names)


_TEXT_WRITERS: dict[str, Writer] = {
    ".csv": _write_delimited,
    ".txt": _write_delimited,
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".json": _write_json,
}
_BINARY_WRITERS: dict[str, Writer] = {".parquet": _write_parquet, ".pq": _write_parquet, ".xlsx": _write_xlsx}
