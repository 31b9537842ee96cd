"""Node ids: the form in which they are compared, and the notations that mean the same id."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tfgnn_zoo.tables.escaping import unescape_formulas
from tfgnn_zoo.tables.table import Table

INTEGER = r"-?[0-9]+"
# How pandas writes integers once their column has held a missing value.
FLOAT_INTEGER = rf"({INTEGER})\.0+"


def to_id_keys(ids: pd.Index | pd.Series) -> pd.Index:
    """Returns text ids in the form that they are compared in, where é is the same as e with an accent."""
    return pd.Index(pd.arrays.ArrowStringArray(pc.utf8_normalize(pa.array(ids), "NFD")))


def find_id_rows(ids: pd.Index, known: pd.Index | pd.Series) -> np.ndarray:
    """Returns the position of each id in `known`, or -1."""
    positions = pc.index_in(pa.array(to_id_keys(ids)), pa.array(to_id_keys(known)))
    return np.array(positions.fill_null(-1), np.int64)


def strip_zero_fractions(ids: pd.Index) -> pd.Index:
    has_points = ids.str.contains(".", regex=False).any()
    return ids.str.replace(f"^{FLOAT_INTEGER}$", r"\1", regex=True) if has_points else ids


def standardize_ids(ids: pd.Index, table: Table, integer_ids: bool) -> pd.Index:
    """Undoes `write_table`'s formula escaping and, with `integer_ids`, reads `2.0` as `2`."""
    standard = unescape_formulas(ids) if table.delimiter and ids.str.startswith("'").any() else ids
    if integer_ids:
        standard = strip_zero_fractions(standard)
    if standard is not ids and (changed := np.asarray(standard != ids, bool)).any():
        table.add_notice(f"read the id {ids[changed][0]!r} as {standard[changed][0]!r}, and others likewise")
    return standard
