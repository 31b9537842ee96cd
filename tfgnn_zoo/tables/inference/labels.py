"""A label's kind, its classes, and the values that mean it is unknown."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tfgnn_zoo.graph.labels import find_unknown_labels
from tfgnn_zoo.tables import numbers
from tfgnn_zoo.tables.inference.columns import find_equal_numbers, infer_column
from tfgnn_zoo.tables.kinds import (
    MISSING,
    NUMBER,
    as_text,
    contains_lists,
    infer_kind,
    parse_numbers,
    parse_vectors,
)
from tfgnn_zoo.tables.labels import blank_markers, check_class_count, get_label_text, split_members
from tfgnn_zoo.tables.options import ReadOptions, to_list
from tfgnn_zoo.tables.schema import ColumnSchema, LabelSchema
from tfgnn_zoo.tables.table import Table

_MARKERS = MISSING | {"<na>", "unknown", "unlabeled", "unlabelled"}
# Beside words these are classes, as in none, mild, severe.
_NUMERIC_MARKERS = ("none", "-")


def infer_label(
    table: Table, columns: list[str], options: ReadOptions, saved: LabelSchema | None
) -> LabelSchema:
    same_columns = saved and [table.find_column(name) for name in saved.columns] == columns
    if saved and saved.kind and options.label_kind not in (saved.kind, *([None] if same_columns else [])):
        saved = None  # It describes another label.
    kind = options.label_kind or (saved.kind if saved else None)
    notations = dict(zip(columns, saved.columns.values() if saved else (), strict=False))
    if len(columns) > 1:
        return _infer_label_matrix(table, columns, kind, notations, options, saved)
    (column,) = columns
    if kind != "classes" and (vectors := _infer_label_vectors(table, column, kind)):
        return vectors

    text = get_label_text(table, column)
    markers = _find_markers(table, column, text, options, saved)
    known = blank_markers(table.replace_column(column, text), column, markers)
    spellings = known.factorize(column)[1].drop("", errors="ignore")
    is_categorical = isinstance(table.get_cells(column).dtype, pd.CategoricalDtype)
    if kind == "multilabel" or (kind is None and _holds_lists(spellings)):
        classes = sorted(split_members(pd.Series(spellings)).unique())
        check_class_count(table, column, len(classes), multilabel=True)
        return LabelSchema({column: ColumnSchema("text")}, "multilabel", classes, missing=markers)
    if pd.api.types.is_numeric_dtype(table.get_cells(column)):
        known = replace(known, typed_columns={column})
    if kind == "regression":
        notation = notations.get(column, ColumnSchema("number"))
        return LabelSchema({column: infer_column(known, column, notation, options)}, kind, missing=markers)
    if kind is None and not is_categorical:
        numeric = _infer_numeric_notation(known, column, options)
        if numeric and _is_regression(known, column, numeric, spellings):
            return LabelSchema({column: numeric}, "regression", missing=markers)
    return _infer_classes(known, column, markers, kind is None and not is_categorical, options, saved)


def _infers_markers(options: ReadOptions, saved: LabelSchema | None) -> bool:
    """False if the markers were given, or if a format-1 model may have `NA` or -1 as a class."""
    return options.missing_labels is None and not (saved and saved.kind is None)


def _find_markers(
    table: Table, column: str, text: pd.Series, options: ReadOptions, saved: LabelSchema | None
) -> list[str]:
    """Returns the values, other than a blank and -1, that mean an unknown label."""
    given = list(as_text(pd.Series(to_list(options.missing_labels), dtype=object)))
    markers = given if options.missing_labels is not None else saved.missing if saved else []
    classes = saved.classes if saved else []
    spellings = pd.Index(text.unique()).difference(["", *markers, *classes], sort=False)
    is_marker = spellings.str.lower().isin(_MARKERS)
    others = pd.Series([*spellings[~is_marker], *classes], dtype=text.dtype)
    candidates = list(spellings[is_marker])
    if (
        others.empty
        or infer_kind(others) in ("number", "boolean")
        or others.str.contains(r"^\W*[0-9]+[.,][0-9]").any()
    ):
        candidates = candidates if options.missing_labels is None else []
    elif not _infers_markers(options, saved):
        candidates = []
    else:
        candidates = [value for value in candidates if value.lower() not in _NUMERIC_MARKERS]
        codes = "NA" in candidates and others.str.fullmatch("[A-Z]{2}").all()  # Namibia, or North America.
        if candidates and not saved and (codes or len(others) == 1):
            value = "NA" if codes else candidates[0]
            advice = f"Pass missing_labels={value!r} for unknown, or missing_labels='' for a class."
            table.reject_rows(text == value, column, f"could be a class or an unknown label. {advice}")
    for value in candidates:
        _add_marker_notice(table, column, value)
    return [marker for marker in (*markers, *candidates) if marker]


def _add_marker_notice(table: Table, column: str, value: str) -> None:
    table.add_notice(f"{column} {value!r} is an unknown label. To keep it as a class, pass missing_labels=''")


def _infer_numeric_notation(table: Table, column: str, options: ReadOptions) -> ColumnSchema | None:
    """Returns the column's notation if it holds numbers. Dates are classes, whatever their format."""
    if not table.factorize(column)[1].str.fullmatch(r"[^/]*[0-9]\W{0,2}").any():
        return None
    notation = infer_column(table, column, None, options)
    return notation if notation.kind == "number" else None


def _is_regression(table: Table, column: str, notation: ColumnSchema, spellings: pd.Index) -> bool:
    values = numbers.read_numbers(table, column, notation, "Correct it, or pass label_kind='classes'.")
    values = values[~np.isnan(values)]
    if equal := find_equal_numbers(spellings):
        problem = f"equals {equal[0]!r} as a number. Pass label_kind='classes' or label_kind='regression'."
        table.reject_rows(table.get_text(column) == equal[1], column, problem)
    return bool((values % 1).any() or len(np.unique(values)) > np.clip(len(values) / 10, 20, 100))


def _infer_classes(
    table: Table,
    column: str,
    markers: list[str],
    inferred: bool,
    options: ReadOptions,
    saved: LabelSchema | None,
) -> LabelSchema:
    """`inferred` is false if the user declared the column to hold classes."""
    distinct = table.factorize(column)[1]
    spellings = distinct.drop("", errors="ignore")
    check_class_count(table, column, len(spellings))
    # The saved classes come first, so that they name the spellings that equal them.
    saved_classes = saved.classes if saved else []
    names = pd.Series(
        [*saved_classes, *spellings.difference(saved_classes, sort=False)], dtype=distinct.dtype
    )
    values, kind = parse_numbers(names)[0], infer_kind(names[names != "-1"])
    if kind != "number":
        values = np.where(names == "-1", -1, 0)  # Beside words, -1 is as it is beside class indices.
    if _infers_markers(options, saved):
        unknown = names[find_unknown_labels(values) & ~names.isin(saved_classes)]
        for value in unknown:
            _add_marker_notice(table, column, value)
        markers, names, values = (
            [*markers, *unknown],
            names.drop(unknown.index),
            np.delete(values, unknown.index),
        )

    keys = names
    if kind == "boolean":
        keys = names.str.lower()
    elif kind == "number" and (inferred or saved) and not (values % 1).any():
        keys = pd.Series(values, names.index)
    canonical = names.groupby(keys).transform("first").where(~names.isin(saved_classes), names)
    aliases = {name: first for name, first in zip(names, canonical, strict=True) if name != first}
    if aliases:
        table.add_notice(f"{column}: read other spellings of a class as that class: {aliases}")
    order = pd.DataFrame({"value": values, "key": keys, "name": canonical})[names.isin(spellings)]
    classes = list(order.sort_values(["value", "key"], kind="stable")["name"].unique())
    if inferred and kind not in ("number", "boolean"):
        _reject_respellings(table, column, classes)
    return LabelSchema({column: ColumnSchema("category")}, "classes", classes, aliases, markers)


def _reject_respellings(table: Table, column: str, classes: list[str]) -> None:
    """Classes that differ only in case or by a full stop are more likely a typo than two classes."""
    text = table.get_text(column)
    names = text[text.isin(classes)].value_counts().index
    canonical: dict[str, str] = {}
    for name, key in zip(names, names.str.normalize("NFKC").str.casefold().str.rstrip("."), strict=True):
        if (other := canonical.setdefault(key, name)) != name:
            problem = f"looks like the class {other!r}. Spell them alike, or pass label_kind='classes'."
            table.reject_rows(text == name, column, problem)


def _holds_lists(spellings: pd.Index) -> bool:
    """Tells "a|b" beside "b|c" from a class that has a comma in its name, or a decimal comma."""
    if not spellings.str.contains("[|;,]").any():
        return False
    members = split_members(pd.Series(spellings))
    if spellings.str.contains(r"[|;]|^\[").any():
        return members.duplicated().any() or spellings.str.startswith("[").all()
    written = "|".join(numbers.WRITTEN.values())
    return members.nunique() < len(spellings) and not all(re.fullmatch(written, cell) for cell in spellings)


def _infer_label_vectors(table: Table, column: str, kind: str | None) -> LabelSchema | None:
    """Recognizes `[0, 1, 0]` and `[0.5, 1.5]`, which are rows of a label matrix and not lists of classes."""
    cells = table.get_cells(column)
    if not (contains_lists(cells) or table.get_text(column).str.match(rf"\[\s*(?:{NUMBER})").any()):
        return None
    matrix, invalid = parse_vectors(cells)
    values = matrix[~np.isnan(matrix)]
    is_binary = np.isin(values, (0, 1)).all()
    if invalid.any() or matrix.shape[1] < 2 or not (is_binary or (values % 1).any() or kind == "regression"):
        return None
    notation = ColumnSchema("vector", width=matrix.shape[1])
    return LabelSchema({column: notation}, kind or ("multilabel" if is_binary else "regression"))


def _infer_label_matrix(
    table: Table,
    columns: list[str],
    kind: str | None,
    notations: dict[str, ColumnSchema],
    options: ReadOptions,
    saved: LabelSchema | None,
) -> LabelSchema:
    if kind == "classes":
        raise ValueError(f"{table.name}: classes come from one label column, not from {columns}. Name one.")
    found = (_find_markers(table, column, table.get_text(column), options, saved) for column in columns)
    markers = list(dict.fromkeys(marker for markers in found for marker in markers))
    tables = {column: blank_markers(table, column, markers) for column in columns}
    notations = {
        column: infer_column(tables[column], column, notations.get(column, ColumnSchema("number")), options)
        for column in columns
    }
    advice = "Correct it, or leave it blank."
    matrix = np.stack([numbers.read_numbers(tables[name], name, notations[name], advice) for name in columns])
    values = np.unique(matrix[~np.isnan(matrix)])
    if kind is None and -1 in values and np.isin(values, (-1, 0, 1)).all():
        raise ValueError(
            f"{table.name}: -1 in the labels {columns} could be a value or unknown. Pass "
            "label_kind='regression' for a value, or missing_labels='-1' for unknown."
        )
    kind = kind or ("multilabel" if np.isin(values, (0, 1)).all() else "regression")
    if kind == "multilabel":
        notations = dict.fromkeys(columns, ColumnSchema("boolean"))
        if _infers_markers(options, saved) and find_unknown_labels(values).any():
            markers.append("-1")
            table.add_notice(f"-1 in {columns} is an unknown label")
    return LabelSchema(notations, kind, missing=markers)
