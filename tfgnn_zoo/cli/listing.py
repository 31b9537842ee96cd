"""The `list` command."""

from typing import Annotated

import typer

from tfgnn_zoo.presets import overview


def list_presets(
    task: Annotated[str | None, typer.Option(help="Only this task: node, link, embed or graph.")] = None,
    dataset: Annotated[str | None, typer.Option(help="Only the models trained on this dataset.")] = None,
) -> None:
    """List the trained models that ship with the package, with their test scores in percent."""
    entries = overview.entries(task, dataset)
    if not entries:
        raise ValueError(f"No {task} preset was trained on {dataset}. Leave out --task or --dataset.")
    rows = [("Preset", "Task", "Dataset", "Metric", "Test %", "Over seeds")]
    for entry in entries:
        rows.append(
            (entry.name, entry.task, str(entry.recipe.dataset), entry.metric, entry.shipped, entry.over_seeds)
        )
    # Not a rich table, which is slower and shortens the names in a narrow terminal.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    typer.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
