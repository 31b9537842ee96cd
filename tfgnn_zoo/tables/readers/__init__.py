"""A reader for each file format. The libraries that only one format needs are imported on use."""

from pathlib import Path
from typing import TypeAlias

import pandas as pd

from tfgnn_zoo.files import PathLike
from tfgnn_zoo.tables import limits
from tfgnn_zoo.tables.readers import delimited, excel, frames, graph_files
from tfgnn_zoo.tables.readers.grid import Grid
from tfgnn_zoo.tables.table import Table

Source: TypeAlias = PathLike | pd.DataFrame
_UNSUPPORTED = (".xls", ".xlsb", ".ods", ".zip", ".xz", ".npy", ".npz", ".json", ".jsonl", ".gexf")


def read_source(
    source: Source,
    role: str,
    delimiter: str | None = None,
    encoding: str | None = None,
    saved_delimiter: str | None = None,
) -> Table | Grid:
    """Reads the `"edge"`, `"node"` or `"pair"` table. A `Grid` is a table whose header is yet to be found."""
    if isinstance(source, pd.DataFrame):
        return frames.convert_frame(source, f"the {role} table")
    path = Path(source)
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return frames.read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return excel.read_workbook(path, role)
    suffix = Path(path.stem).suffix.lower() if suffix in limits.CODECS else suffix
    if suffix in _UNSUPPORTED:
        raise ValueError(
            f"{path}: the {suffix} format is not supported. Convert it to CSV, Parquet or .xlsx."
        )
    if suffix in (".graphml", ".gml"):
        edges = (
            graph_files.read_graphml(path) if suffix == ".graphml" else graph_files.read_gml(path, encoding)
        )
        return edges.node_table if role == "node" and edges.node_table else edges
    text = delimited.read_text(path, encoding)
    if suffix == ".mtx" or text[:14].lower() == b"%%matrixmarket":
        if role == "node":
            raise ValueError(f"{path} is a matrix, not a node table. Pass features to graph.with_features.")
        return graph_files.parse_matrix_market(text, path)
    return delimited.parse_text(text, str(path), delimiter, saved_delimiter)
