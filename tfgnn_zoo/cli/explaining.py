"""The `explain` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rich
import typer
from rich.table import Column, Table
from rich.text import Text

from tfgnn_zoo import arguments
from tfgnn_zoo.cli.data import Given, takes_model
from tfgnn_zoo.files import staged

if TYPE_CHECKING:
    from tfgnn_zoo.report import Explanation

_BAR_WIDTH = 16


@takes_model
def explain(
    given: Given,
    node: Annotated[str, typer.Option(metavar="ID", help="The id of the node to explain.")],
    of: Annotated[
        str | None, typer.Option(help="The class or target to explain. By default, the likeliest.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, max=64, help="How many neighbours to show.")] = 10,
    limit: Annotated[
        int | None, typer.Option(min=1, help="The most links to try. By default 10 to 512, by their cost.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="The .svg, .png or .pdf file to draw them in.")] = None,
) -> None:
    """List and draw the neighbours behind one node's prediction."""
    suffix = output.suffix.lower() if output else ".svg"
    arguments.one_of("The suffix of --output", suffix, (".svg", ".png", ".pdf"))
    model = given.load_model()
    from tfgnn_zoo import report
    from tfgnn_zoo.report.drawing import encoded

    graph = given.load_data(model)
    explanation = report.explain(model, graph, node, output=of, limit=limit)
    _print(explanation, top)
    if output:
        with staged(output) as draft:
            draft.write_bytes(encoded(report.plot_explanation(explanation, top), suffix[1:]))
        typer.echo(f"Drew them in {output}.")


def _print(found: "Explanation", top: int) -> None:
    from tfgnn_zoo.report.drawing import printable

    subject = "probability" if found.is_probability else "prediction"
    typer.echo(
        printable(f"Node {found.node}: {found.output}, with a {subject} of {found.text(found.value)}.")
    )
    if not found.degree:
        typer.echo("It has no neighbours, so the prediction rests on the node alone.")
        return
    typer.echo(f"Without any neighbours it would be {found.text(found.alone)}.\n")

    shown = found.neighbors[:top]
    strongest = shown["effect"].abs().max() or 1
    table = _table("neighbour", "predicted", Column("effect", justify="right"), "")
    for name, effect, prediction in shown.itertuples():
        bar = ("+" if effect > 0 else "-") * round(_BAR_WIDTH * abs(effect) / strongest)
        cells = name, prediction if found.is_probability else found.text(prediction), found.text(effect, True)
        table.add_row(*(Text(printable(cell)) for cell in cells), Text(bar, "blue" if effect > 0 else "red"))
    rich.print(table)
    units = ", in percentage points" if found.is_probability else ""
    typer.echo(f"\nThe effect is how much the {subject} falls without that link{units}.")
    if len(shown) < found.degree:
        tried = len(found.neighbors)
        among = f", among the {tried} likeliest to matter" if tried < found.degree else ""
        typer.echo(f"These are the strongest {len(shown)} of {found.degree:,} neighbours{among}.")
        if among:
            typer.echo(f"The other {found.degree - tried:,} links were not tried. --limit raises the number.")

    for layer in dict.fromkeys(layer for layer, _ in found.attention.columns):
        shares = found.attention[layer].loc[[found.node, *shown.index]]
        typer.echo(f"\nAttention in layer {layer}, in percent, by head:")
        table = _table("neighbour", *(Column(str(head), justify="right") for head in shares.columns))
        for name, row in zip(["(itself)", *shown.index], shares.to_numpy(), strict=True):
            table.add_row(Text(printable(name)), *(f"{100 * share:#.3g}".rstrip(".") for share in row))
        rich.print(table)


def _table(first: str, *others: str | Column) -> Table:
    return Table(Column(first, overflow="fold"), *others, box=None, pad_edge=False)
