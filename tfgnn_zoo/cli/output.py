"""The table that a command writes."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    import pandas as pd


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuses, before any work is done, a file that cannot be written or that holds the user's data."""
    if output is None:
        return
    if output.is_dir():
        raise ValueError(f"--output {output} is a folder. Name a file.")
    from tfgnn_zoo.tables.writing import parse_output_suffix

    parse_output_suffix(output)
    if not output.exists():
        return
    if any(path and path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"--output {output} is one of the tables being read. Name another file.")


def write(table: "pd.DataFrame", output: Path | None) -> None:
    from tfgnn_zoo.tables import write_table

    write_table(table, output)
    if output:
        typer.echo(f"Wrote {len(table):,} rows to {output}.")
