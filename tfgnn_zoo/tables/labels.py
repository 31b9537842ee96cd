"""Label columns as the labels and class names of a `Graph`."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from tfgnn_zoo.tables import limits
from tfgnn_zoo.tables.features import read_feature, read_vectors
from tfgnn_zoo.tables.kinds import contains_lists
from tfgnn_zoo.tables.schema import LabelSchema
from tfgnn_zoo.tables.table import Table


def read_labels(table: Table, schema: LabelSchema) -> tuple[np.ndarray, list[str] | None]:
    (column, notation), *other_columns = schema.columns.items()
    advice = "Correct it, or pass label_kind='classes'."
    if notation.kind == "vector":
        return read_vectors(table, column, notation, "Correct it, or leave it blank."), None
    if other_columns or schema.kind == "regression":
        advice = "Correct it, or leave it blank." if other_columns else advice
        targets = [
            read_feature(blank_markers(table, name, schema.missing), name, notation, advice)
            for name, notation in schema.columns.items()
        ]
        matrix = np.stack([target.to_numpy(np.float64, na_value=np.nan) for target in targets], axis=1)
        return (matrix, list(schema.columns)) if other_columns else (matrix[:, 0], None)
    text = get_label_text(table, column)
    text = text.where(~text.isin(schema.missing), "")
    if schema.kind == "classes":
        text = text.replace(schema.aliases) if schema.aliases else text
        return pd.Index(schema.classes, dtype=text.dtype).get_indexer(text), list(schema.classes)
    members = split_members(text)
    matrix = np.zeros((len(text), len(schema.classes)), np.float32)
    matrix[members.index, pd.Index(schema.classes).get_indexer(members)] = 1
    matrix[(text == "").to_numpy(bool)] = np.nan
    return matrix, list(schema.classes)


def get_label_text(table: Table, column: str) -> pd.Series:
    """Returns the cells as text, a list as `a|b`, and each accent in its composed form."""
    cells = table.get_cells(column)
    if contains_lists(cells):
        joined = ["|".join(map(str, cell)) if pd.api.types.is_list_like(cell) else cell for cell in cells]
        table = table.replace_column(column, pd.Series(joined, cells.index, object))
    return table.get_text(column).str.normalize("NFC")


def split_members(text: pd.Series) -> pd.Series:
    """Returns a row for each member of `a|b`, `a, b` or `['a', 'b']`, indexed by the position of its cell."""
    text = text.reset_index(drop=True)
    if text.str.fullmatch(r"(?:\[.*\])?").all():
        text = text.str.replace(r"""['"] +['"]""", ",", regex=True)  # NumPy prints no commas.
        text = text.str.replace(r"""^\[['"]?|['"]?\]$|['"]?,\s*['"]?""", ",", regex=True)
    members = text.str.split(r"\s*[|;,]\s*", regex=True).explode()
    return members[members != ""]


def blank_markers(table: Table, column: str, markers: Collection[str]) -> Table:
    """Returns a table in which the cells of `column` that are among `markers` are missing."""
    if not markers:
        return table
    cells = table.get_cells(column)
    blank = "" if isinstance(cells.dtype, pd.StringDtype) else None
    return table.replace_column(column, cells.where(~table.get_text(column).isin(markers), blank))


def check_class_count(table: Table, column: str, count: int, multilabel: bool = False) -> None:
    """A model has an output per node and class, so a label that is new in each row costs nodes squared."""
    limit = min(limits.MAX_CLASSES, limits.MAX_LABEL_VALUES // (len(table.frame) if multilabel else 1))
    if count > limit:
        raise ValueError(
            f"{table.name}: the label {column!r} has {count:,} classes, but the limit is {limit:,}. Name "
            "another column, or group the rare classes."
        )
