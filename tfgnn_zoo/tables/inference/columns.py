"""A column's kind and notation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tfgnn_zoo.tables import numbers
from tfgnn_zoo.tables.inference.dates import infer_date_format, resembles_dates
from tfgnn_zoo.tables.kinds import (
    CODE,
    MISSING,
    NUMBER,
    contains_lists,
    get_dtype_kind,
    infer_kind,
    parse_number_lists,
)
from tfgnn_zoo.tables.options import ReadOptions
from tfgnn_zoo.tables.schema import ColumnSchema
from tfgnn_zoo.tables.table import Table

# The fraction of a column's distinct values that must be of one kind for the others to count as errors.
MIN_FRACTION = 0.75
# Up to this many distinct values, numbers may be the names of categories.
MAX_NUMERIC_NAMES = 20


def infer_column(table: Table, column: str, known: ColumnSchema | None, options: ReadOptions) -> ColumnSchema:
    """Infers whatever `known`, the given kind or the saved schema, leaves open."""
    cells = table.get_cells(column)
    kind = known.kind if known else "vector" if contains_lists(cells) else get_dtype_kind(cells.dtype)
    schema = known or ColumnSchema(kind or "number")
    if kind in (None, "number"):
        schema = replace(schema, decimal=options.decimal or schema.decimal)
        if cells.dtype.kind in "biufm" or numbers.match_all(cells, numbers.PLAIN_INTEGER):
            return schema
        schema = _infer_number_notation(table, column, schema)
        kind = kind or _infer_text_kind(table, column, schema)
        if kind == "number":
            return schema
        schema = ColumnSchema(kind)
    if kind == "datetime" and cells.dtype.kind != "M":
        date_format = infer_date_format(table, column, options.date_format, schema.date_format)
        return replace(schema, date_format=date_format)
    if kind == "vector" and schema.width is None:
        lengths = _get_list_lengths(cells)
        if not lengths.any():
            raise ValueError(
                f"{table.name}: {column} holds no lists of numbers. Join lists of words with spaces, or pass "
                f"ignore={column!r}."
            )
        return replace(schema, width=int(np.bincount(lengths[lengths > 0]).argmax()))
    return schema


def unify_decimal_marks(table: Table, columns: dict[str, ColumnSchema]) -> dict[str, ColumnSchema]:
    """Extends one column's decimal comma to those that show no mark, and refuses 1.234 beside it."""
    if not any(schema.decimal == "," for schema in columns.values()):
        return columns
    for column, schema in columns.items():
        if schema.decimal == "." and column not in table.typed_columns:
            _reject_ambiguous_mark(table, column, schema)
    return {
        column: replace(schema, decimal=schema.decimal or ",") if schema.kind == "number" else schema
        for column, schema in columns.items()
    }


def find_equal_numbers(spellings: pd.Index) -> list[str]:
    """Returns two of a few spellings that are the same fraction, such as 1.1 and 1.10, if there are any."""
    fractions = spellings[np.asarray(spellings.str.fullmatch(r"[0-9]+\.[0-9]*[1-9]0*"), bool)]
    if len(spellings) > MAX_NUMERIC_NAMES * 2:
        return []
    keys = fractions.str.rstrip("0")
    return list(fractions[keys == keys[keys.duplicated()][0]][:2]) if keys.has_duplicates else []


def list_present_values(table: Table, column: str) -> pd.Index:
    """Returns the column's distinct texts, without the markers of a missing value."""
    distinct = table.factorize(column)[1]
    return distinct[~distinct.str.lower().isin(MISSING)]


def _infer_number_notation(table: Table, column: str, schema: ColumnSchema) -> ColumnSchema:
    """Fills in the currency, the percent sign and the decimal mark, if the column holds mostly numbers."""
    written = list_present_values(table, column)
    if table.delimiter != ";" and written.str.fullmatch(f"(?:{NUMBER})").all():
        has_point = column not in table.typed_columns and written.str.contains(".", regex=False).any()
        return replace(schema, decimal=schema.decimal or ("." if has_point else None))
    normalized = written.str.normalize("NFKC")
    signs = [sign for sign in numbers.CURRENCIES if normalized.str.contains(sign, regex=False).any()]
    schema = replace(schema, currency=schema.currency or (signs[0] if len(signs) == 1 else None))
    if len(written) and normalized.str.endswith("%").all():
        schema = replace(schema, percent=True)
    bare = numbers.remove_formatting(written, schema.currency)
    counts = {mark: numbers.match_written(bare, mark).sum() for mark in numbers.WRITTEN}
    if (
        schema.decimal
        or max(counts.values()) < MIN_FRACTION * len(bare)
        or not bare.str.contains("[.,]").any()
    ):
        return schema
    # Only a file in the European style would write a thousand as 1.000.
    if table.delimiter != ";" and not bare.str.contains(",", regex=False).any():
        return replace(schema, decimal=".")
    if counts["."] == counts[","]:
        _reject_ambiguous_mark(table, column, schema)
    return replace(schema, decimal="," if counts[","] > counts["."] else ".")


def _reject_ambiguous_mark(table: Table, column: str, schema: ColumnSchema) -> None:
    codes, written = table.factorize(column)
    bare = numbers.remove_formatting(written, schema.currency)
    fits = [numbers.match_written(bare, mark) for mark in numbers.WRITTEN]
    if fits[0].sum() == fits[1].sum():
        problem = "could hold a decimal mark or a thousands separator. Pass decimal='.' or decimal=','."
        has_mark = np.asarray(bare.str.contains("[.,]"), bool)
        table.reject_rows(((fits[0] | fits[1]) & has_mark)[codes], column, problem)


def _infer_text_kind(table: Table, column: str, notation: ColumnSchema) -> str:
    """A few invalid cells among many numbers, dates or vectors are errors, and do not make a category."""
    written = list_present_values(table, column)
    if written.empty:
        return "category"
    if resembles_dates(written, MIN_FRACTION):
        return "datetime"
    is_number = np.asarray(written.str.fullmatch(f"(?:{NUMBER})"), bool)
    bare = written if is_number.all() else numbers.remove_formatting(written, notation.currency)
    if bare is not written:
        is_number = is_number | numbers.match_written(bare, ".") | numbers.match_written(bare, ",")
    # Among a few whole numbers, a word is likely a category of its own, as in 1, 2, 3, many.
    is_measured = is_number.sum() >= MAX_NUMERIC_NAMES or bare[is_number].str.contains("[.,]|e-2").any()
    if is_number.all() or (is_measured and is_number.mean() >= MIN_FRACTION):
        return "category" if bare.str.fullmatch(f"(?:{CODE})").any() else "number"
    return "vector" if _resembles_vectors(written) else infer_kind(table.get_text(column))


def _resembles_vectors(written: pd.Index) -> bool:
    lengths = _get_list_lengths(pd.Series(written))
    is_list = (lengths > 1) | ((lengths == 1) & np.asarray(written.str.startswith("["), bool))
    if is_list.mean() < MIN_FRACTION:
        return False
    if written[is_list].str.contains(r"\.[0-9]").any():
        return True
    # Integers are tokens if their number varies, and phone numbers or codes if written like them.
    is_code = (
        written.str.contains(r"\b0[0-9]|^\+").any() or written.str.fullmatch("[0-9]{3,}(?: [0-9]{2,})+").all()
    )
    return bool(is_list.all() and len(set(lengths)) == 1 and not is_code)


def _get_list_lengths(cells: pd.Series) -> np.ndarray:
    return pc.list_value_length(parse_number_lists(cells)[0]).fill_null(0).to_numpy()
