"""The `train` command."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tfgnn_zoo import arguments
from tfgnn_zoo.cli import table_flags as flags
from tfgnn_zoo.cli.data import Nodes
from tfgnn_zoo.cli.quiet import start_tensorflow
from tfgnn_zoo.files import PathLike, parse_url, to_local_path
from tfgnn_zoo.presets import catalog

if TYPE_CHECKING:
    from tfgnn_zoo.auto.context import SearchContext

_DEFAULT_SECONDS = 120.0


def train(
    output: Annotated[Path, typer.Option(help="The preset directory, or a URL, to write.")],
    edges: Annotated[Path | None, typer.Option(help="A table of edges.")] = None,
    nodes: Nodes = None,
    task: Annotated[str | None, typer.Option(help="node, the default, or link or embed.")] = None,
    time_limit: Annotated[float | None, typer.Option(metavar="SECONDS", help="120 by default.")] = None,
    recipe: Annotated[str | None, typer.Option(metavar="PRESET", help="Run this preset's recipe.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="By default 0, or the recipe's own.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a preset at --output.")] = False,
    checkpoint: Annotated[
        Path | None, typer.Option(help="The folder to resume from if killed. By default, OUTPUT.checkpoint.")
    ] = None,
    label: flags.Labels = None,
    label_kind: flags.LabelKind = None,
    source: flags.Source = None,
    target: flags.Target = None,
    weight: flags.Weight = None,
    no_weight: flags.NoWeight = False,
    id: flags.Id = None,
    split: flags.Split = None,
    no_split: flags.NoSplit = False,
    kind: flags.Kinds = None,
    ignore: flags.Ignore = None,
    directed: flags.Directed = None,
    bipartite: flags.Bipartite = None,
    merge: flags.Merge = None,
    keep: flags.Keep = None,
    edge_header: flags.EdgeHeader = None,
    node_header: flags.NodeHeader = None,
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    encoding: flags.Encoding = None,
    date_format: flags.DateFormat = None,
    missing_label: flags.MissingLabels = None,
) -> None:
    """Train a model on your tables, or train a preset again. Ctrl-C keeps the best model so far."""
    options = flags.reading_options(locals())
    catalog.check_writable(output, overwrite)
    url = parse_url(output)
    destination = url or output
    default_checkpoint = Path(f"{output.name if url else output.resolve()}.checkpoint")
    checkpoint = to_local_path(checkpoint or default_checkpoint, "--checkpoint")
    if not url and checkpoint.resolve().is_relative_to(output.resolve()):
        raise ValueError(f"--checkpoint {checkpoint} is inside --output. Name a folder beside it.")
    if edges is None and (recipe is None or nodes or options):
        raise ValueError("Pass --edges, the table of edges to train on, or only --recipe and a preset.")
    if recipe is not None:
        if task or time_limit is not None:
            raise ValueError("A recipe fixes the task and the epochs. Leave out --task and --time-limit.")
        _train_again(recipe, edges, nodes, options, seed, destination, overwrite, checkpoint)
    elif edges:
        seconds = _DEFAULT_SECONDS if time_limit is None else time_limit
        _choose(edges, nodes, options, task or "node", seconds, seed or 0, destination, overwrite, checkpoint)


def _choose(
    edges: Path,
    nodes: Path | None,
    options: dict[str, Any],
    task: str,
    seconds: float,
    seed: int,
    output: PathLike,
    overwrite: bool,
    checkpoint: Path,
) -> None:
    deadline = time.monotonic() + seconds
    arguments.one_of("--task", task, ("node", "link", "embed"))
    if not seconds > 0:
        raise ValueError(f"--time-limit must be a number of seconds above zero, not {seconds}.")
    graph = flags.read(edges, nodes, options, report=typer.echo)
    if graph.labels is None and task == "node":
        raise ValueError("There is no label to predict. Pass --nodes and --label, or --task link or embed.")
    start_tensorflow()
    from tfgnn_zoo.auto.training import select_model

    with _create_context(deadline, checkpoint, graph, task, seed) as context:
        select_model(graph, task, seed, context).save_to_preset(output, overwrite)
        typer.echo(f"Saved to {output}. Open {output}/{catalog.REPORT} in a browser.")


@contextmanager
def _create_context(deadline: float, checkpoint: Path, *job: Any) -> Iterator["SearchContext"]:
    """The model must be saved inside the block, where a first Ctrl-C stops nothing but training."""
    from tfgnn_zoo.auto.checkpoints import Checkpoints
    from tfgnn_zoo.auto.context import SearchContext
    from tfgnn_zoo.presets.stopping import Interruption

    checkpoints = Checkpoints(checkpoint, *job)
    with Interruption() as interruption, checkpoints.until_done():
        yield SearchContext(deadline, interruption, 1, checkpoints)


def _train_again(
    preset: str,
    edges: Path | None,
    nodes: Path | None,
    options: dict[str, Any],
    seed: int | None,
    output: PathLike,
    overwrite: bool,
    checkpoint: Path,
) -> None:
    recipe, graph = catalog.recipe(preset), None
    if recipe is None:
        raise ValueError(f"{preset} has no {catalog.RECIPE}, so it cannot be trained again.")
    if edges:
        # Tables may lack the parts of a split that the recipe's own dataset has.
        has_labels = recipe.task["class"] in ("NodeClassifier", "NodeRegressor")
        node_split = recipe.node_split or ({"seed": 0} if has_labels else None)
        # A new model may have other columns than the old one.
        graph = flags.read(edges, nodes, recipe.tables | options | {"layout": None}, report=typer.echo)
        tables = dict(graph.table_options)
        recipe = replace(recipe, dataset=None, tables=tables, node_split=node_split)
    elif recipe.dataset is None:
        raise ValueError(f"{preset} was trained on tables. Pass them as --edges and --nodes.")
    start_tensorflow()
    from tfgnn_zoo.auto.training import publish_result, train_recipe
    from tfgnn_zoo.presets import training

    recipe = recipe if seed is None else replace(recipe, seed=seed)
    with _create_context(math.inf, checkpoint, graph, asdict(recipe)) as context:
        result = train_recipe(recipe, graph, context)
        model, scores = publish_result(result, context), result.scores
        if graph is None:
            training.save(result.run, scores, output, overwrite)
        else:
            model.save_to_preset(output, overwrite)
        metric = scores["metric"]
        subject = " before the refit" if scores["scored_model"] == "before_refit" else ""
        score = f"Test {metric}{subject}: {scores['test'][metric]:.4f}. " if metric in scores["test"] else ""
        typer.echo(f"{score}Saved to {output}.")
