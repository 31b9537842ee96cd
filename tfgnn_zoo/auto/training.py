"""`train`: splits a graph, tries recipes, and returns the best model with its scores and report."""

import reprlib
import time
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from tfgnn_zoo import arguments, splits
from tfgnn_zoo._compat.random_state import preserve_random_state
from tfgnn_zoo.auto import candidates, comparison, memory, scaling
from tfgnn_zoo.auto.candidates import NO_GRAPH, Candidate
from tfgnn_zoo.auto.checkpoints import Checkpoints
from tfgnn_zoo.auto.context import SearchContext, describe_device
from tfgnn_zoo.auto.encoded_table import EncodedTable
from tfgnn_zoo.auto.evaluation import Evaluation
from tfgnn_zoo.auto.refitting import Refitter
from tfgnn_zoo.auto.results import Result
from tfgnn_zoo.auto.search import Search
from tfgnn_zoo.auto.time_limit import TimeLimitCallback
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.presets import splitting, training
from tfgnn_zoo.presets.recipes import Recipe, merit
from tfgnn_zoo.presets.stopping import Interruption
from tfgnn_zoo.tasks import Task
from tfgnn_zoo.tasks.nodes import NodeTask

TASKS = ("node", "link", "embed")

# The finished search, the test scores of the baselines that need no training, and notes for the report.
Outcome = tuple[Search, dict[str, Evaluation], list[str]]


def train(
    graph: Graph,
    task: str | None = None,
    *,
    time_limit: float = 120,
    seed: int = 0,
    verbose: int = 1,
    checkpoint: PathLike | None = None,
) -> Task:
    """Tries a short list of recipes, and returns a model of the one that is best on validation.

    A node model is then tested, and refitted on every labelled node outside the graph's own test split.
    Its `save_to_preset` also writes the recipe, the scores beside the baselines', a card and `report.html`.
    Ctrl-C stops the search and keeps the best model so far. If the whole graph would not fit in memory, the
    recipes sample neighbours, and the model scores in batches. Global random generators keep their state.

    Args:
        graph: The parts of a split that it lacks are drawn at random.
        task: `"node"`, the default, predicts the labels, be they classes, several labels or numbers.
            `"link"` and `"embed"` need no labels.
        time_limit: In seconds. The first recipe, the baselines and a short refit run, however short it is.
        seed: Fixes the split and the weights.
        verbose: 0 is silent, and 1 shows progress and the result on standard error.
        checkpoint: A folder in which to save progress. If the process is killed, the same call carries on
            from there, with the time limit counted anew. The checkpoints are deleted on success.
    """
    if not isinstance(graph, Graph):
        raise ValueError(f"train takes a Graph, such as read_tables gives, not a {type(graph).__name__}.")
    if not time_limit > 0:
        raise ValueError(f"time_limit must be a number of seconds above zero, not {time_limit!r}.")
    deadline = time.monotonic() + time_limit
    task = arguments.one_of("task", task or "node", TASKS)
    checkpoints = None if checkpoint is None else Checkpoints(checkpoint, graph, task, seed)
    with Interruption() as interruption, checkpoints.until_done() if checkpoints else nullcontext():
        return select_model(graph, task, seed, SearchContext(deadline, interruption, verbose, checkpoints))


def select_model(graph: Graph, task: str, seed: int, context: SearchContext) -> Task:
    """`train` once its arguments are checked."""
    context.log_start()
    shared = {"seed": seed, "tables": dict(graph.table_options)}
    run_search = {"node": _search_nodes, "link": _search_links, "embed": _search_embeddings}[task]
    with preserve_random_state():
        table = EncodedTable.from_graph(graph)
        search, baselines, notes = run_search(table, shared, context)
        result = Result.from_search(search, baselines, notes, context.interruption.happened)
        training_data = result.run.data
        if search.best and search.refitter:
            outcome = search.refitter.refit(search.best.run, search.best.timing, context)
            result = result.with_refit(search.refitter, outcome)
            training_data = outcome.run.data if outcome.run else training_data
        result = replace(result, model=table.attach_columns(result.model, training_data))
    return publish_result(result, context)


def train_recipe(recipe: Recipe, graph: Graph | None, context: SearchContext) -> Result:
    """Trains and tests a recipe on `graph` or else on its dataset. A node model of `graph` is refitted."""
    context.log_start()
    timing = TimeLimitCallback()
    callbacks = [timing, *context.create_callbacks(recipe)]
    run, scores = training.measure(recipe, [recipe.seed], graph, verbose=1, callbacks=callbacks)
    result = Result.from_run(run, scores)
    if graph is not None and isinstance(run.model, NodeTask):
        refitter = Refitter(graph, run.data)
        result = result.with_refit(refitter, refitter.refit(run, timing, context))
    return result


def publish_result(result: Result, context: SearchContext) -> Task:
    """Logs the summary, and returns the model with the result as its `documents`."""
    result.scores["device"] = describe_device()
    context.log_progress(result.format_summary())
    result.model.documents = result
    return result.model


def _search_nodes(table: EncodedTable, shared: dict[str, Any], context: SearchContext) -> Outcome:
    given_graph = table.search_graph
    if given_graph.labels is None:
        raise ValueError(
            "The graph has no labels. Name the label column, or choose the task 'link' or 'embed', which "
            "need none."
        )
    shared, log_progress = shared | {"node_split": {"seed": shared["seed"]}}, context.log_progress
    graph = splitting.completed(given_graph, **shared["node_split"])
    labels = np.asarray(graph.labels)[graph.split["train"]]
    if not (np.fmax.reduce(labels) > np.fmin.reduce(labels)).any():  # These skip NaN, the unknown cells.
        raise ValueError("Every training node has the same label, so there is nothing to learn.")
    metric, sizes = candidates.node_metric(graph), [len(rows) for rows in graph.split.values()]
    criterion = {"auc": ", because one class is rare", "accuracy": " and Brier score"}.get(metric, "")
    setting = "{:,} nodes were for training, {:,} for validation and {:,} for testing.".format(*sizes)
    setting += f" Recipes were compared by validation {metric}{criterion}."
    kind = candidates.label_kind(graph)
    log_progress("{}: {:,} training, {:,} validation and {:,} test nodes".format(kind, *sizes))
    if graph.class_names:  # So that a stand-in for a blank, such as NA, is seen to be a class.
        log_progress(f"The label's values: {reprlib.repr(list(graph.class_names))}")

    memory.check_outputs_fit(max(sizes[1:]), candidates.count_outputs(graph))
    recipes, notes = _fit_to_memory(
        graph, candidates.for_nodes(table.restore_features(graph), shared), context
    )
    search = Search(graph, metric, context, Refitter(given_graph, graph))
    task: Any = training.build(recipes[0].recipe, graph)
    baselines = {NO_GRAPH: comparison.evaluate_mean_label(task, graph)} if graph.features is None else {}
    if memory.shortfall(memory.to_propagate(graph, task.num_outputs)):
        search.try_candidates(recipes)
        return search, baselines, [setting, *notes, "Label propagation was left out, since it would not fit."]
    propagation = comparison.evaluate_propagation(task, graph, metric, search.seconds_left)
    log_progress(f"{comparison.LABEL_PROPAGATION}: validation {metric} {propagation.validation[metric]:.4f}")
    # As a model it runs on nothing but the whole graph.
    fits = not memory.shortfall(memory.to_train(graph, task.num_outputs, hops=2))
    propagating = candidates.propagating(graph, propagation.settings, shared) if fits else None
    # On a large graph the time may not suffice for a GNN to learn, so what needs no learning goes first.
    if propagating and candidates.is_large(graph):
        search.try_candidate(propagating, 0.2)
        propagating = None
    search.try_candidates(recipes[:2], later_count=len(recipes) - 2)
    assert search.best
    # As a model, the baseline gains little, so it is worth its time only if it leads.
    if propagating and merit(metric, propagation.validation[metric] - search.best.run.validation[metric]) > 0:
        search.try_candidate(propagating, 0.2, required=True)
    search.try_candidates(recipes[2:])
    return search, baselines | {comparison.LABEL_PROPAGATION: propagation.test}, [setting, *notes]


def _search_links(table: EncodedTable, shared: dict[str, Any], context: SearchContext) -> Outcome:
    graph = table.search_graph
    shared = shared | {"edge_split": candidates.choose_edge_fractions(graph) | {"seed": shared["seed"]}}
    split = splits.edges(graph, **shared["edge_split"])
    sizes = len(split.train), len(split.validation), len(split.test)
    context.log_progress("links: {:,} training, {:,} validation and {:,} test edges".format(*sizes))
    baselines, search = comparison.evaluate_link_baselines(split), Search(split, "auc", context)
    recipes, notes = _fit_to_memory(
        split.train_graph, candidates.for_links(table.restore_features(split.train_graph), shared), context
    )
    search.try_candidates(recipes)
    setting = "{:,} edges were for training, {:,} for validation and {:,} for testing.".format(*sizes)
    return search, baselines, [f"{setting} Recipes were compared by validation auc.", *notes]


def _search_embeddings(table: EncodedTable, shared: dict[str, Any], context: SearchContext) -> Outcome:
    graph = table.search_graph
    search = Search(graph, None, context)
    recipes, notes = _fit_to_memory(graph, candidates.for_embedding(table.graph, shared), context)
    search.try_candidates(recipes)
    return search, {}, notes


def _fit_to_memory(
    graph: Graph, listed: list[Candidate], context: SearchContext
) -> tuple[list[Candidate], list[str]]:
    """Returns the recipes that fit in memory, and a note if they sample."""
    recipes, reason = scaling.fitted_to_memory(graph, listed)
    if reason:
        context.log_progress(reason)
    return recipes, [reason] if reason else []
