"""The commands that use a trained model: `predict` and `evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import rich
import typer
from rich.table import Table
from rich.text import Text

from tfgnn_zoo.cli.data import Given, Pairs, scoring_options, takes_model
from tfgnn_zoo.cli.output import check_output, write

if TYPE_CHECKING:
    import pandas as pd

    from tfgnn_zoo.tasks import Task

_PREVIEW_ROWS = 15


@takes_model
def predict(
    given: Given,
    pairs: Pairs = None,
    output: Annotated[
        Path | None, typer.Option(help="The file to write. Its suffix sets the format.")
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="For a classifier, add each class's probability.")
    ] = False,
) -> None:
    """Predict for nodes or pairs. Without --output, print your tables' CSV, or a sample of a dataset's."""
    check_output(output, given.edges, given.nodes, pairs)
    model = given.load_model()
    data = given.load_data(model)
    options = scoring_options(model, data)
    table = _predictions(model, data, pairs, given.edges is not None, probabilities, **options)
    of_dataset = not (given.edges or pairs)
    if of_dataset and not output:
        _preview(table, data)
    else:
        write(table, output)
    if of_dataset and "test" in data.split:
        scores = model.evaluate(data, return_dict=True, **options)
        # An embedder's own metric is no test score on its training graph, but its probe's accuracy is.
        if metric := next((name for name in (model.headline_metric, "accuracy") if name in scores), None):
            typer.echo(f"Test {metric}: {scores[metric]:.4f}")


@takes_model
def evaluate(
    given: Given,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    unrelated: Annotated[
        bool, typer.Option("--unrelated", help="The ids that match the training graph's are coincidences.")
    ] = False,
) -> None:
    """Score a model on the test split or, without one, on every label that it was not trained on."""
    model = given.load_model()
    from tfgnn_zoo.tasks.supervised import SupervisedTask

    data = given.load_data(model)
    if isinstance(model, SupervisedTask) and data.labels is None:
        raise ValueError(
            "There are no labels to score. Pass --nodes with the label column, or name it with --label."
        )
    scores = model.evaluate(data, return_dict=True, unrelated=unrelated, **scoring_options(model, data))
    lines = (f"{name}: {value:{'d' if name == 'row_count' else '.4f'}}" for name, value in scores.items())
    typer.echo(json.dumps(scores) if as_json else "\n".join(lines))


def _predictions(
    model: "Task", data: Any, pairs: Path | None, own_tables: bool, probabilities: bool, **options: Any
) -> "pd.DataFrame":
    from tfgnn_zoo.tables import read_pairs
    from tfgnn_zoo.tasks import GraphClassifier, LinkPredictor, NodeClassifier

    if probabilities:
        if not isinstance(model, NodeClassifier | GraphClassifier):
            raise ValueError(f"--probabilities needs a classifier, but this is a {type(model).__name__}.")
        options["probabilities"] = True
    if not isinstance(model, LinkPredictor):
        if pairs:
            raise ValueError(f"--pairs needs a link model, but this is a {type(model).__name__}.")
        return model.prediction_table(data, **options)
    if own_tables and not pairs:
        raise ValueError(
            "A link model needs --pairs, a table with the source and target of each pair to score."
        )
    typer.echo(model.assumption, err=True)
    return model.prediction_table(data, read_pairs(pairs, data) if pairs else None, **options)


def _preview(table: "pd.DataFrame", data: Any) -> None:
    """Shows test rows if there are any: the model has seen the labels of the others."""
    tested = "prediction" in table and "test" in data.split
    shown = table.iloc[data.labelled_rows("test")] if tested else table
    shown = shown.sample(min(_PREVIEW_ROWS, len(shown)), random_state=0).sort_index()
    if tested and data.labels.ndim == 1:
        labels = data.labels[shown.index]
        shown["label"] = [data.class_names[label] for label in labels] if data.class_names else labels
    view = Table(*shown.columns[:6], box=None, pad_edge=False)
    for row in shown.iloc[:, :6].itertuples(index=False):
        view.add_row(*(Text(f"{cell:.3f}" if isinstance(cell, float) else str(cell)) for cell in row))
    rich.print(view)
    typer.echo(f"\n{len(shown)} of {len(table):,} predictions. --output FILE writes them all.")
