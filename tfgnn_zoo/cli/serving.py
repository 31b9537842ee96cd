"""The commands for TF Serving: `export` and `request`."""

from typing import Annotated

import typer

from tfgnn_zoo.cli.data import Given, Pairs, takes_model


@takes_model
def export(
    given: Given,
    folder: Annotated[
        str, typer.Argument(metavar="DIR", help="The model's directory or URL in a repository.")
    ],
    target: Annotated[str, typer.Option(help="cpu, which runs anywhere, gpu or tpu.")] = "cpu",
    bfloat16: Annotated[bool, typer.Option("--bfloat16", help="Multiply in bfloat16.")] = False,
    max_k: Annotated[int, typer.Option(help="For a link model with a graph, the largest k.")] = 1000,
) -> None:
    """Write the next numbered SavedModel version. Given a graph, store it, for requests by id."""
    model = given.load_model()
    from tfgnn_zoo.serving.readme import read_notes

    graph = given.load_data(model) if given.dataset or given.edges or given.nodes else None
    version = model.export(folder, graph=graph, target=target, bfloat16=bfloat16, max_k=max_k)
    typer.echo(f"Exported to {version}. Its README.md has a curl line for each signature.")
    for note in read_notes(version):
        typer.echo(note)


@takes_model
def request(
    given: Given,
    pairs: Pairs = None,
    signature: Annotated[str, typer.Option(help="serving_default, embed or sparse.")] = "serving_default",
) -> None:
    """Print the body of a REST request that sends a graph to the model's export."""
    model = given.load_model()
    from tfgnn_zoo.client import request_body
    from tfgnn_zoo.serving.requesting import inputs_for, signature_for
    from tfgnn_zoo.tables import read_pairs

    chosen = signature_for(model, signature)
    if ("pair_source" in chosen.inputs) != (pairs is not None):
        raise ValueError(
            "--pairs is needed for a link model's serving_default and sparse, and for nothing else."
        )
    data = given.load_data(model)
    inputs = inputs_for(model, chosen, data, read_pairs(pairs, data) if pairs else None)
    typer.echo(request_body(signature, inputs))
