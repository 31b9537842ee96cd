"""The `embed` and `recommend` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tfgnn_zoo.cli.data import Given, scoring_options, takes_model
from tfgnn_zoo.cli.output import check_output, write

if TYPE_CHECKING:
    from tfgnn_zoo.graph import Graph

Output = Annotated[
    Path | None, typer.Option(help="The file to write, in its suffix's format. By default, CSV to stdout.")
]
_MOST_PAIRS = 10**9  # Every candidate of every source is scored.


@takes_model
def embed(given: Given, output: Output = None) -> None:
    """Write a vector for each node: id, embedding_0, embedding_1, ..."""
    check_output(output, given.edges, given.nodes)
    model = given.load_model()
    graph = _one_graph(given.load_data(model))
    write(model.embedding_table(graph, **scoring_options(model, graph)), output)


@takes_model
def recommend(
    given: Given,
    node: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Repeatable. By default, every source node.")
    ] = None,
    k: Annotated[int, typer.Option("--k", "-k", min=1, help="How many for each node.")] = 10,
    output: Output = None,
) -> None:
    """Write each node's likeliest new links: source, rank, target, probability."""
    check_output(output, given.edges, given.nodes)
    model = given.load_model()
    import numpy as np
    import pandas as pd

    from tfgnn_zoo.tables.edges import source_rows
    from tfgnn_zoo.tasks import LinkPredictor

    if not isinstance(model, LinkPredictor):
        raise ValueError(f"recommend needs a link model, but this is a {type(model).__name__}.")
    graph = _one_graph(given.load_data(model))
    if node:
        sources = source_rows(graph, node)
    else:
        sides = np.zeros(graph.num_nodes) if graph.node_types is None else graph.node_types
        sources = np.flatnonzero(sides == 0)
        if len(sources) * graph.num_nodes > _MOST_PAIRS:
            raise ValueError(
                f"Recommending for all {len(sources):,} nodes would score over {_MOST_PAIRS:,} pairs. Name "
                "the nodes with --node."
            )
    found = model.recommend(graph, sources, k)
    places, ranks = np.nonzero(found.rows >= 0)
    table = {
        "source": graph.ids[sources[places]],
        "rank": ranks + 1,
        "target": graph.ids[found.rows[places, ranks]],
        "probability": found.probabilities[places, ranks],
    }
    typer.echo(model.assumption, err=True)
    write(pd.DataFrame(table), output)


def _one_graph(data: object) -> "Graph":
    from tfgnn_zoo.graph import Graph

    if not isinstance(data, Graph):
        raise ValueError("This command takes one graph, but the dataset is a collection of graphs.")
    return data
