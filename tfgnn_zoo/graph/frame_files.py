"""A DataFrame as an Arrow file, read back with the same dtypes, which decide how a model reads a column."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

COLUMNS = b"tfgnn_zoo.columns"


def write(frame: pd.DataFrame, path: Path) -> None:
    """Columns are stored by position, since names may repeat."""
    columns, descriptions = {}, []
    for position, (name, column) in enumerate(frame.items()):
        stored, form = _stored(column)
        columns[str(position)] = stored
        descriptions.append({"name": name, "form": form})
    try:
        table = pa.Table.from_pandas(pd.DataFrame(columns, copy=False), preserve_index=False)
    except (pa.ArrowException, TypeError) as error:
        raise ValueError(
            f"One of the columns {list(frame.columns)}, counted from 0, cannot be saved: {error}. "
            "Convert it to numbers or text."
        ) from error
    table = table.replace_schema_metadata(table.schema.metadata | {COLUMNS: json.dumps(descriptions)})
    with pa.ipc.new_file(path, table.schema) as file:
        file.write_table(table)


def read(path: Path, num_rows: int) -> pd.DataFrame:
    """Text, and numbers without gaps, stay in the file, which is memory-mapped."""
    table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    if table.num_rows != num_rows:
        raise ValueError(f"{path.name} has {table.num_rows:,} rows instead of {num_rows:,}")
    table.validate(full=True)
    descriptions = json.loads(table.schema.metadata[COLUMNS])
    frame = table.to_pandas(split_blocks=True, types_mapper=_map_nested_type)
    for position, description in zip(frame.columns, descriptions, strict=True):
        if description["form"] == "arrow":
            frame[position] = pd.arrays.ArrowExtensionArray(table[position])
        elif description["form"] == "strings":
            frame[position] = frame[position].astype(object)
        elif description["form"] == "json":
            frame[position] = pd.Series([_tuples(json.loads(cell)) for cell in frame[position]], dtype=object)
    frame.columns = [description["name"] for description in descriptions]
    return frame


def _map_nested_type(arrow_type: pa.DataType) -> pd.ArrowDtype | None:
    """pandas cannot parse the name that it stores for a nested dtype, such as a vector's."""
    return pd.ArrowDtype(arrow_type) if pa.types.is_nested(arrow_type) else None


def _stored(column: pd.Series) -> tuple[pd.Series, str]:
    if column.dtype != object:
        return column, "arrow" if isinstance(column.dtype, pd.ArrowDtype) else "pandas"
    if pd.api.types.infer_dtype(column, skipna=False) == "string" and column.notna().all():
        return column, "strings"
    return pd.Series([json.dumps(cell, default=_plain) for cell in column], dtype=object), "json"


def _plain(cell: Any) -> Any:
    """What JSON cannot hold is kept as text, which is how ids are compared and how models read it."""
    if isinstance(cell, np.integer | np.floating | np.bool_):
        return cell.item()
    return None if cell is pd.NA or cell is pd.NaT else str(cell)


def _tuples(cell: Any) -> Any:
    """NetworkX often names nodes by tuples, which JSON turns into lists."""
    return tuple(map(_tuples, cell)) if isinstance(cell, list) else cell
