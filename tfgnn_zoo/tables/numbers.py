"""Numbers as people and spreadsheets write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tfgnn_zoo.tables.kinds import BOOLEANS, MISSING, NUMBER, out_of_range, parse_numbers
from tfgnn_zoo.tables.schema import ColumnSchema
from tfgnn_zoo.tables.table import Table

# A number by its decimal mark; the other mark or a space may group the thousands.
WRITTEN = {
    mark: rf"[+-]?(?:[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}})+|[0-9]*)"
    rf"(?:[{mark}][0-9]+)?(?:[eE][+-]?[0-9]+)?"
    for mark, groups in ((".", ", '’"), (",", ". '’"))
}
CURRENCIES = "$€£¥"
PLAIN_INTEGER = "-?(?:0|[1-9][0-9]{0,14})"
PLAIN_DECIMAL = rf"{PLAIN_INTEGER}(?:\.[0-9]+)?"


def match_all(cells: pd.Series, pattern: str) -> bool:
    """Whether every cell is text that matches. It avoids pandas, whose overhead dominates in a wide table."""
    if not isinstance(cells.dtype, pd.StringDtype):
        return False
    return bool(pc.all(pc.match_substring_regex(pa.array(cells), f"^{pattern}$"), skip_nulls=False).as_py())


def remove_formatting(cells: pd.Index, currency: str | None) -> pd.Index:
    """Undoes what spreadsheets add: (5) and 5- for -5, a percent sign, and the sign of `currency`."""
    cells = cells.str.normalize("NFKC").str.replace("−", "-")
    if currency in tuple(CURRENCIES):
        cells = cells.str.replace(f" ?[{currency}] ?", "", regex=True)
    for negative in (r"^\((.+)\)$", r"^(.+)-$"):
        cells = cells.str.replace(negative, r"-\1", regex=True)
    return cells.str.replace(" ?%$", "e-2", regex=True)


def match_written(cells: pd.Index, decimal: str) -> np.ndarray:
    """Returns a mask of the cells that are numbers with this decimal mark."""
    return np.asarray(cells.str.fullmatch(WRITTEN[decimal]) & cells.str.contains("[0-9]"), bool)


def standardize_numbers(table: Table, column: str, notation: ColumnSchema) -> pd.Series:
    """Rewrites a column's numbers with plain signs and decimal points, and no grouping."""
    cells = table.get_cells(column)
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    decimal = "." if column in table.typed_columns else notation.decimal or "."
    codes, written = table.factorize(column)
    if decimal == "." and written.str.fullmatch(f"(?:{NUMBER}|)").all():
        return table.get_text(column)
    bare = remove_formatting(written, notation.currency)
    fits, other = match_written(bare, decimal), "," if decimal == "." else "."
    problem = f"is not a number with the decimal mark {decimal!r}. Correct it, or pass decimal={other!r}."
    table.reject_rows((match_written(bare, other) & ~fits)[codes], column, problem)
    standard = bare.str.replace(rf"[^0-9eE+{decimal}-]", "", regex=True).str.replace(decimal, ".")
    return pd.Series(standard.where(fits, written)[codes], index=cells.index, name=column)


def read_numbers(table: Table, column: str, notation: ColumnSchema, advice: str) -> np.ndarray:
    """Returns a column of numbers, booleans or durations (in seconds) as float64, NaN where missing."""
    cells = table.get_cells(column)
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if notation.percent and column not in table.typed_columns and not pd.api.types.is_numeric_dtype(cells):
        lacks_sign = np.asarray(table.get_text(column).str.fullmatch(r"[+-]?[0-9.,]*[1-9][0-9.,]*"), bool)
        table.reject_rows(lacks_sign, column, "has no percent sign, but the schema's column has one. Add it.")
    if match_all(cells, PLAIN_INTEGER if notation.decimal == "," else PLAIN_DECIMAL):
        return np.array(pa.array(cells).cast(pa.float64()))
    cells = standardize_numbers(table, column, notation)
    values, invalid = parse_numbers(cells)
    if notation.kind == "number" and not pd.api.types.is_numeric_dtype(cells):
        codes, written = table.factorize(column)
        is_boolean = written.str.lower().isin(BOOLEANS)
        if not (is_boolean | written.str.lower().isin(MISSING)).all():  # Among numbers, N is not 0.
            invalid |= is_boolean[codes]
    table.reject_rows(invalid | out_of_range(values), column, f"is not a finite number. {advice}")
    return values
