"""A column's cells as a feature of a given kind."""

import numpy as np
import pandas as pd

from tfgnn_zoo.graph.columns import to_vector_column
from tfgnn_zoo.tables import limits
from tfgnn_zoo.tables.kinds import DTYPES, out_of_range, parse_datetimes, parse_vectors
from tfgnn_zoo.tables.numbers import read_numbers
from tfgnn_zoo.tables.schema import ColumnSchema
from tfgnn_zoo.tables.table import Table


def read_feature(table: Table, column: str, schema: ColumnSchema, advice: str) -> pd.Series:
    """Returns the column with the dtype of its kind. `advice` ends the error for an invalid cell."""
    if schema.kind in ("category", "text"):
        text = table.get_text(column)
        return text.where(text != "").astype(DTYPES[schema.kind]).reset_index(drop=True)
    if schema.kind == "vector":
        return to_vector_column(read_vectors(table, column, schema, advice))
    if schema.kind == "datetime":
        cells = table.get_cells(column)
        times, invalid = parse_datetimes(
            cells if cells.dtype.kind == "M" else table.get_text(column), schema.date_format
        )
        problem = (
            f"is not a date in the format {schema.date_format or 'ISO 8601'}; date_format= sets another."
        )
        table.reject_rows(invalid, column, f"{problem} {advice}")
        return times.reset_index(drop=True)
    values = read_numbers(table, column, schema, advice)
    if schema.kind == "boolean":
        invalid = ~np.isin(values, (0, 1)) & ~np.isnan(values)
        table.reject_rows(invalid, column, f"is not true or false. {advice}")
    return pd.Series(values).astype(DTYPES[schema.kind])


def read_vectors(table: Table, column: str, schema: ColumnSchema, advice: str) -> np.ndarray:
    """Returns a float64 `[rows, width]` matrix, NaN where missing."""
    cells = table.get_cells(column)
    # Blank cells take no space in the table, but a full row in the matrix.
    limits.check_cell_count(len(cells) * (schema.width or 0), cells.memory_usage(deep=True), table.name)
    matrix, invalid = parse_vectors(cells, schema.width)
    problem = f"is not a list of {schema.width} finite numbers. {advice}"
    table.reject_rows(invalid | out_of_range(matrix).any(axis=1), column, problem)
    return matrix
