"""DataFrames and Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tfgnn_zoo.tables import limits
from tfgnn_zoo.tables.table import FRAME_INDEX, Table, check_unique_names


@contextmanager
def translate_errors(path: Path, format_name: str) -> Iterator[None]:
    """Converts a library's errors, which are of any type for a corrupt file, to one that names `path`."""
    try:
        yield
    except (FileNotFoundError, PermissionError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(f"{path} cannot be read as {format_name}: {error}") from None


def convert_frame(frame: pd.DataFrame, name: str) -> Table:
    limits.check_column_count(frame.shape[1], name)
    frame_index = None
    if frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index):
        frame_index = pd.Series(frame.index, name=FRAME_INDEX)
    elif levels := [n for n, level in enumerate(frame.index.names) if level not in frame.columns]:
        frame = frame.reset_index(levels, allow_duplicates=True)
    names = [str(column).strip() for column in frame.columns]
    check_unique_names(names, name)
    frame = frame.reset_index(drop=True).set_axis(names, axis=1)
    typed_columns = {
        column
        for column, cells in frame.items()
        if cells.dtype == object
        and pd.api.types.infer_dtype(cells) in ("floating", "mixed-integer-float", "decimal")
    }
    unnamed = [column for column in names if not column or column.startswith("Unnamed: ")]
    return Table(frame, name, unnamed=unnamed, typed_columns=typed_columns, frame_index=frame_index)


def read_parquet(path: Path) -> Table:
    with translate_errors(path, "a Parquet table"):
        dataset = pq.ParquetDataset(path)
        value_count = sum(_count_values(fragment.metadata) for fragment in dataset.fragments)
        limits.check_cell_count(value_count, sum(Path(file).stat().st_size for file in dataset.files), "it")
        table = dataset.read()
        table.validate(full=True)
        # Through a float, a long integer id beside a missing one would be rounded.
        frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return convert_frame(frame, str(path))


def _count_values(metadata: pq.FileMetaData) -> int:
    """Counts cells, and each element of a list."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return sum(
        max(group.num_rows, group.column(index).num_values)
        for group in groups
        for index in range(group.num_columns)
    )
