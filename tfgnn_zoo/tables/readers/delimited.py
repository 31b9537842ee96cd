"""Delimited text. Comments and non-standard delimiters are rewritten, and `pyarrow.csv` parses the result."""

import codecs
import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tfgnn_zoo.tables import limits
from tfgnn_zoo.tables.readers.grid import Grid, find_filled_rows
from tfgnn_zoo.tables.table import Table

# In order of preference: a comma is common inside cells, and a space more so.
DELIMITERS = "\t;,| "
SAMPLE_LINES = 50
MAX_TITLE_ROWS = 10
# A space must follow the marker, since #tag may be an id.
_COMMENT = r"(?:#+|%+)(?: [^\n]*)?$"
# Replaces a delimiter that is not a single byte.
_UNIT_SEPARATOR = "\x1f"
_QUOTED_CELL = r'"[^"]*(?:""[^"]*)*"'
_ATTRIBUTE_LINE = r"^(?P<source>.+?)[ \t,;]+(?P<target>[^ \t,;]+)[ \t,;]+(?P<attributes>\{(?:['\"].*)?\})\s*$"


def read_text(path: Path, encoding: str | None) -> bytearray:
    """Returns a file as UTF-8 with line feeds, and without a byte-order mark."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding or "utf-8")(), True)
    problem = f"is not {encoding or 'UTF-8'} text"
    advice = "Pass its encoding, such as encoding='cp1252' or encoding='utf-16'."
    text = bytearray()
    try:
        for block in chain(limits.read_blocks(path), [b""]):
            text += decoder.decode(block, final=not block).encode()
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line = text.count(b"\n") + error.object[: error.start].count(b"\n") + 1
            problem += f": line {line} has the bytes {error.object[error.start : error.end]!r}"
        raise ValueError(f"{path} {problem}. {advice}") from None
    if (offset := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, offset) + 1
        raise ValueError(f"{path} {problem}: line {line} has a NUL character. {advice}")
    if text.startswith(codecs.BOM_UTF8):
        del text[:3]
    text += b"" if text.endswith(b"\n") else b"\n"
    return text


def parse_text(
    text: bytearray, name: str, delimiter: str | None, saved_delimiter: str | None
) -> Grid | Table:
    """Parses `text`, which is modified in place to avoid holding a second copy."""
    sample = _sample_lines(text)
    # Arrow's regular expressions take linear time, where Python's would backtrack on a run of delimiters.
    if sample and pc.all(pc.match_substring_regex(pa.array(sample), _ATTRIBUTE_LINE)).as_py():
        return _parse_attribute_lines(text, name)
    # Excel's way to declare a delimiter.
    declared = re.match(rb'"?sep=([ -~\t])"?\n', text)
    delimiter = delimiter or (
        declared[1].decode() if declared else _detect_delimiter(sample, saved_delimiter)
    )
    del text[: declared.end() - 1 if declared else 0]
    # The first line of a KONECT file.
    konect_format = re.match(rb"% ?(bip|sym|asym)\b", bytes(text[:10]))
    comment_count = _remove_comments(text, delimiter, sample)
    separator = _standardize_delimiter(text, delimiter, name)
    return replace(
        _parse_csv(text, separator, name),
        delimiter=delimiter,
        bipartite=konect_format[1] == b"bip" if konect_format else None,
        directed={b"asym": True, b"sym": False}.get(konect_format[1]) if konect_format else None,
        skipped=[f"{comment_count:,} comment lines skipped"] if comment_count else [],
    )


def _sample_lines(text: bytearray) -> list[str]:
    lines = (match[0].decode().strip(" ") for match in re.finditer(rb"[^\n]+", text))
    return list(
        islice((line for line in lines if line.strip() and not re.match(_COMMENT, line)), SAMPLE_LINES)
    )


def _detect_delimiter(sample: list[str], saved_delimiter: str | None) -> str:
    """Runs `csv.Sniffer`, which knows only single characters, below as few title rows as possible."""
    # Quoted cells and padding hold no delimiter.
    text = re.sub(rf"(?<![^\s,;|:]){_QUOTED_CELL}|[\"']", "x", "\n".join(sample))
    lines = re.sub(r" ?([,;|\t]) ?", r"\1", re.sub(" +", " ", text)).split("\n")
    lines = [line for line in lines if line.strip(",;|\t") and not re.match(r"[#%]\S* ", line)] or lines
    if saved_delimiter and saved_delimiter not in DELIMITERS and saved_delimiter in lines[-1]:
        return saved_delimiter
    if all(re.fullmatch(r"[0-9]+::.*::.*|\w+::\w+", line) for line in lines):
        return "::"
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    for title_count in range(min(MAX_TITLE_ROWS, len(lines) // 2) + 1):
        text = "\n".join(lines[title_count:])
        for variant in (text, text.replace("\t", " ")):  # A whitespace list may mix tabs and spaces.
            with suppress(csv.Error):
                return sniffer.sniff(variant, DELIMITERS).delimiter
    return next((delimiter for delimiter in (*DELIMITERS, "::") if delimiter in lines[0]), "\t")


def _remove_comments(text: bytearray, delimiter: str, sample: list[str]) -> int:
    """Blanks comment lines, which keeps the line numbers, and returns their count."""
    comment = _COMMENT
    if delimiter == " ":  # Here the marker needs no space after it, unless ids start with it.
        data = " ".join(line for line in sample if line[0] not in "#%")
        markers = [marker for marker in "#%" if not re.search(rf"\s{marker}\S", data)]
        comment = rf"[ \t]*(?:{'|'.join([_COMMENT, *(marker + '.*' for marker in markers)])})"
    # Leading comments are removed first, so that a large file with no others takes no second pass.
    leading = re.match(rf"(?m)(?:(?:{comment})?\n)*+".encode(), text)
    lines = bytes(leading[0]).splitlines() if leading else []
    text[: leading.end() if leading else 0] = b"\n" * len(lines)
    has_marker = b"#" in text or b"%" in text
    return sum(map(bool, lines)) + (
        _replace_outside_quotes(text, f"^{comment}", "", delimiter) if has_marker else 0
    )


def _standardize_delimiter(text: bytearray, delimiter: str, name: str) -> str:
    """Rewrites `text` as RFC 4180 with a one-byte delimiter, and returns that delimiter."""
    if delimiter == " ":
        if any(padding in text for padding in (b"\t", b"  ", b" \n", b"\n ")) or text.startswith(b" "):
            _replace_outside_quotes(text, r"[ \t]{2,}|\t", " ", delimiter)
            _replace_outside_quotes(text, "^ | $", "", delimiter)
        return delimiter
    separator = delimiter
    if len(delimiter.encode()) > 1:
        if _UNIT_SEPARATOR.encode() in text:
            raise ValueError(f"{name} holds the character U+001F, so delimiter must be one ASCII character.")
        separator = _UNIT_SEPARATOR
        _replace_outside_quotes(text, re.escape(delimiter), separator, delimiter)
    if b'"' in text and b" " in text and (b' "' in text or b'" ' in text):
        boundary = re.escape(separator)
        padded = rf"(?<![^{boundary}\n]) *({_QUOTED_CELL}) *(?![^{boundary}\n])"
        text[:] = re.sub(padded.encode(), rb"\1", text)
    return separator


def _replace_outside_quotes(text: bytearray, pattern: str, replacement: str, delimiter: str) -> int:
    """Replaces the matches of `pattern` that are outside quoted cells, and returns their count."""
    pattern = f"(?m:{pattern})"
    count = pc.count_substring_regex(_to_arrow_string(text), pattern)[0].as_py()
    if not count:
        return 0
    if b'"' not in text:  # Arrow is much faster, but has no lookbehind.
        text[:] = (
            pc.replace_substring_regex(_to_arrow_string(text), pattern, replacement)[0]
            .as_buffer()
            .to_pybytes()
        )
        return count
    count = 0

    def replace_unquoted(match: re.Match[bytes]) -> bytes:
        nonlocal count
        count += match[1] is not None
        return match[0] if match[1] is None else replacement.encode()

    boundary, padding = (r"[ \t]", "") if delimiter == " " else (re.escape(delimiter), " *")
    quoted = rf"(?m:^|(?<={boundary})){padding}{_QUOTED_CELL}"
    text[:] = re.sub(f"({pattern})|{quoted}".encode(), replace_unquoted, text)
    return count


def _to_arrow_string(text: bytearray) -> pa.Array:
    """Returns `text` as an array of one string, without a copy."""
    offsets = pa.py_buffer(np.array([0, len(text)], np.int64))
    return pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(text)])


def _parse_csv(text: bytearray, separator: str, name: str) -> Grid:
    has_quotes = b'"' in text
    if has_quotes:
        _check_quotes(text, separator, name)
    records = re.finditer(rb'(?:"[^"]*"|[^\n])++' if has_quotes else rb"[^\n]+", text)
    widths = [len(_split_record(record[0].decode(), separator, name)) for record in islice(records, 200)]
    if not widths:
        raise ValueError(f"{name} is empty.")
    names = [str(index) for index in range(mode(reversed(widths)))]
    irregular: dict[int, str] = {}

    def collect_row(row: pyarrow.csv.InvalidRow) -> str:
        irregular[row.number - 1] = row.text
        return "skip"

    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            # Only the serial reader numbers its rows. A block must hold a whole row.
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=2 * limits.MAX_LINE_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=has_quotes, invalid_row_handler=collect_row
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
            ),
        )
    except pa.ArrowInvalid as error:
        raise ValueError(f"{name} cannot be read as delimited text: {error}") from None
    pa.default_memory_pool().release_unused()
    line_numbers = _find_line_numbers(text, cells, irregular)
    rows = {int(line_numbers[index]): _split_record(row, separator, name) for index, row in irregular.items()}
    rows = {line: row for line, row in rows.items() if any(row)}
    line_numbers = np.delete(line_numbers, list(irregular))
    for column in cells.columns if has_quotes else ():
        if (oversized := pc.utf8_length(column).to_numpy() > limits.MAX_CELL_CHARACTERS).any():
            raise ValueError(
                f"{name}, line {line_numbers[oversized.argmax()]}: field larger than field limit "
                f"({limits.MAX_CELL_CHARACTERS}). Check its quotation marks."
            )
    columns = cells.columns
    del cells  # So that each column is freed once it is trimmed.
    for index in range(len(columns)):
        columns[index] = pc.utf8_trim_whitespace(columns[index])
    cells = pa.table(columns, names)
    pa.default_memory_pool().release_unused()
    if not (filled := find_filled_rows(cells.columns, len(cells))).all():
        cells, line_numbers = cells.filter(filled), line_numbers[filled]
    if not len(cells) and not rows:
        raise ValueError(f"{name} is empty.")
    return Grid(cells, line_numbers, rows, name)


def _check_quotes(text: bytearray, separator: str, name: str) -> None:
    """PyArrow joins the rows between two stray quotation marks. The slower csv module reports them."""
    boundary = rf"\x{ord(separator):02x}\n"
    well_formed = rf'\A(?:(?:{_QUOTED_CELL}|[^"{boundary}][^{boundary}]*)?[{boundary}])*\z'
    if pc.match_substring_regex(_to_arrow_string(text), well_formed)[0].as_py():
        return
    reader, line = (
        csv.reader(io.TextIOWrapper(io.BytesIO(text), "utf-8"), delimiter=separator, strict=True),
        1,
    )
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{name}, line {line}: {error}. Check its quotation marks.") from None


def _split_record(record: str, separator: str, name: str) -> list[str]:
    try:
        cells = next(csv.reader(io.StringIO(record), delimiter=separator)) if '"' in record else None
    except csv.Error as error:
        raise ValueError(f"{name}: {error} in the row {record[:40]!r}. Check its quotation marks.") from None
    cells = cells or record.split(separator)
    limits.check_column_count(len(cells), name)
    return [cell.strip() for cell in cells]


def _find_line_numbers(text: bytearray, cells: pa.Table, irregular: dict[int, str]) -> np.ndarray:
    """Returns the line on which each record starts, given that PyArrow skips empty lines."""
    record_count = len(cells) + len(irregular)
    if text.count(b"\n") == record_count:
        return np.arange(1, record_count + 1)
    line_ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    non_empty_lines = np.flatnonzero(np.diff(line_ends, prepend=-1) > 1) + 1
    if len(non_empty_lines) == record_count:
        return non_empty_lines
    spans, regular = np.ones(record_count, np.int64), np.delete(np.arange(record_count), list(irregular))
    for column in cells.columns:
        spans[regular] += pc.count_substring_regex(column, r"\n+").to_numpy()
    for index, record in irregular.items():
        spans[index] += len(re.findall(r"\n+", record))
    return non_empty_lines[np.cumsum(spans) - spans]


def _parse_attribute_lines(text: bytearray, name: str) -> Table:
    """Parses `u v {'weight': 3}`, the default of NetworkX's `write_edgelist`. Nothing is evaluated."""
    lines = pd.Series(pd.arrays.ArrowStringArray(pc.split_pattern(_to_arrow_string(text), "\n").flatten()))
    lines = lines.set_axis(lines.index + 1).str.strip()
    is_comment = lines.str.match(_COMMENT)
    lines = lines[(lines != "") & ~is_comment]
    parts = pc.extract_regex(pa.array(lines), _ATTRIBUTE_LINE)
    Table(lines.to_frame("row"), name, " ").reject_rows(
        np.asarray(parts.is_null()), "row", "is not two ids and a dictionary of attributes. Correct it."
    )
    cells = {part: pc.struct_field(parts, part) for part in ("source", "target")}
    attributes = pc.struct_field(parts, "attributes")
    keys = dict.fromkeys(re.findall(r"""[{ ]['"](\w+)['"]: """, " ".join(pc.unique(attributes).to_pylist())))
    limits.check_cell_count(len(keys) * len(lines), len(text) // 10, name)
    for key in keys:
        value = pc.extract_regex(attributes, rf"[{{ ]['\"]{key}['\"]: (?:np\.\w+\()?'?(?P<value>[^,')}}]*)")
        default = "1" if key == "weight" else ""
        cells[f"edge_{key}" if key in cells else key] = pc.struct_field(value, "value").fill_null(default)
    frame = pd.DataFrame({key: pd.arrays.ArrowStringArray(cells[key]) for key in cells}, index=lines.index)
    return Table(
        frame, name, " ", skipped=[f"{is_comment.sum():,} comment lines skipped"] * bool(is_comment.any())
    )
