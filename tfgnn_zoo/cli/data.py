"""The options that name a model and a graph, and the loading of both."""

import functools
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tfgnn_zoo import presets
from tfgnn_zoo.cli import table_flags as flags
from tfgnn_zoo.cli.quiet import start_tensorflow

if TYPE_CHECKING:
    from tfgnn_zoo.tasks import Task

Nodes = Annotated[Path | None, typer.Option(help="A table of nodes, to go with --edges.")]
Pairs = Annotated[Path | None, typer.Option(help="For a link model, a table of pairs to score.")]


@dataclass(frozen=True)
class Given:
    """The model and the data that a command was given. `reading` holds arguments of `read_tables`."""

    preset: str
    dataset: str | None
    edges: Path | None
    nodes: Path | None
    reading: dict[str, Any]

    def load_model(self) -> "Task":
        folder = presets.locate(self.preset)  # First, so that a wrong name does not wait for TensorFlow.
        start_tensorflow()
        from tfgnn_zoo.tasks import Task

        return Task.from_preset(folder)

    def load_data(self, model: "Task") -> Any:
        """Returns the dataset or the tables named, read as the model's own were."""
        from tfgnn_zoo import datasets

        recipe = presets.recipe(self.preset)
        if self.edges is not None:
            if self.dataset is not None:
                raise ValueError("Pass either --dataset or --edges, not both.")
            return self._read_tables(self.edges, model, recipe.tables if recipe else {})
        if self.nodes is not None:
            raise ValueError("--nodes needs --edges as well.")
        if not (name := self.dataset or (recipe and recipe.dataset)):
            raise ValueError(
                f"{self.preset} has no dataset of its own. Pass --edges and --nodes, or --dataset."
            )
        return datasets.load(name)

    def _read_tables(self, edges: Path, model: "Task", trained_with: dict[str, Any]) -> Any:
        from tfgnn_zoo.tables import Schema

        options = trained_with | self.reading
        options |= {"directed": model.directed, "require_label": "label" in self.reading}
        if model.columns and "layout" in options:  # The features may have been changed after they were read.
            options["layout"] = Schema.from_dict(options["layout"]).with_kinds(model.columns.kinds)
        elif model.columns and self.nodes:
            options["kinds"] = model.columns.kinds
        if kind := _label_kind(model):
            options["label_kind"] = kind  # A few new rows could look like another kind.
        graph = flags.read(edges, self.nodes, options)
        if model.columns is None and graph.features is not None:
            return graph.with_features(_stack_numeric_columns(graph.features))
        return graph


def _stack_numeric_columns(frame: Any) -> Any:
    """A model that was trained on a matrix knows no column names, so it takes the numbers in order."""
    import numpy as np

    from tfgnn_zoo.tables import TableWarning
    from tfgnn_zoo.tables.kinds import get_dtype_kind, parse_numbers, parse_vectors

    parsers: dict[str, Callable] = {
        "number": parse_numbers,
        "boolean": parse_numbers,
        "vector": parse_vectors,
    }
    kinds = {name: str(get_dtype_kind(dtype)) for name, dtype in frame.dtypes.items()}
    if ignored := [name for name, kind in kinds.items() if kind not in parsers]:
        message = f"The model takes a numeric matrix, so the columns {ignored} are ignored."
        warnings.warn(message, TableWarning, stacklevel=2)
    columns = [parsers[kind](frame[name])[0] for name, kind in kinds.items() if kind in parsers]
    return np.column_stack(columns) if columns else None


def _given(
    preset: Annotated[str, typer.Argument(metavar="MODEL", help="A preset's name, or a folder.")],
    dataset: Annotated[
        str | None, typer.Option(help="A dataset's name. By default the model's own, except in an export.")
    ] = None,
    edges: Annotated[Path | None, typer.Option(help="A table of edges, instead of a dataset.")] = None,
    nodes: Nodes = None,
    label: Annotated[str | None, typer.Option(help="The label column of --nodes.")] = None,
    # What can differ between the tables that a model was trained on and those that it is used on.
    id: flags.Id = None,
    bipartite: flags.Bipartite = None,
    merge: flags.Merge = None,
    keep: flags.Keep = None,
    no_weight: flags.NoWeight = False,
    no_split: flags.NoSplit = False,
    edge_header: flags.EdgeHeader = None,
    node_header: flags.NodeHeader = None,
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    encoding: flags.Encoding = None,
    date_format: flags.DateFormat = None,
    missing_label: flags.MissingLabels = None,
) -> Given:
    reading = flags.reading_options(locals() | {"label": [label] if label else None})
    return Given(preset, dataset, edges, nodes, reading)


def takes_model(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command MODEL and the options that name a graph, which reach it as a first argument."""
    shared = inspect.signature(_given).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**options: Any) -> None:
        command(_given(**{name: options.pop(name) for name in shared}), **options)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*shared.values(), *own)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def scoring_options(model: "Task", data: Any) -> dict[str, Any]:
    """Returns the options that keep scoring within the memory available, and says so if there are any."""
    from tfgnn_zoo.auto import scaling

    options, reason = scaling.scoring_options(model, data)
    if reason:
        typer.echo(reason, err=True)
    return options


def _label_kind(model: "Task") -> str | None:
    from tfgnn_zoo.tasks import NodeClassifier, NodeRegressor

    if isinstance(model, NodeClassifier):
        return "multilabel" if model.multi_label else "classes"
    return "regression" if isinstance(model, NodeRegressor) else None
