"""Writes a preset's model card from its recipe and scores."""

import shlex
import textwrap
from pathlib import Path
from typing import Any

from tfgnn_zoo import datasets
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.presets import papers
from tfgnn_zoo.presets.recipes import Recipe
from tfgnn_zoo.tasks import GraphClassifier, LinkPredictor, NodeClassifier, NodeEmbedder, Task
from tfgnn_zoo.tasks.classification import Classification
from tfgnn_zoo.tasks.graphs import GraphTask

_SHOWN_COLUMNS = 12
_USES = {
    NodeClassifier: "It predicts the labels of a graph's nodes.",
    LinkPredictor: "It ranks the pairs of nodes that a graph lacks an edge between. "
    + LinkPredictor.assumption,
    NodeEmbedder: "It gives each node a vector, for search, clustering or another model. It was trained "
    "without labels.",
    GraphClassifier: "It predicts a label for each whole graph.",
}


def model_card(folder: PathLike, model: Task, recipe: Recipe, scores: dict[str, Any]) -> str:
    name = Path(folder).resolve().name
    card = datasets.card(recipe.dataset) if recipe.dataset else None
    sections = {
        "Data": _data(card, recipe) if card else [],
        "Inputs": _inputs(model, card),
        "Intended use and limits": _limits(model, card),
        "Scores": _scores(model, recipe, scores),
        "Training": _training(name, recipe, scores),
        "On your own data": _reuse(name, model, recipe),
    }
    blocks = [
        f"# {_code(name)}",
        f"A `{type(model).__name__}` with a `{type(model.encoder).__name__}` encoder and "
        f"{model.count_params():,} weights.",
        _example(f"model = zoo.{type(model).__name__}.from_preset({name!r})"),
    ]
    for title, body in sections.items():
        blocks += [f"## {title}", *body] if body else []
    return "\n\n".join(blocks) + "\n"


def _data(card: datasets.Card, recipe: Recipe) -> list[str]:
    facts = [f"- Credit: {card.credit}", f"- Licence: {card.licence}"]
    if recipe.edge_split is not None:
        settings = "".join(f", {name}={value}" for name, value in recipe.edge_split.items())
        facts.append(f"- Split: {_code(f'zoo.splits.edges(graph{settings})')}, the same for every seed")
    else:
        facts.append(f'- Split: that of `zoo.datasets.load("{card.name}")`, the same for every seed')
    return [f"`{card.name}`: {card.summary}.", "\n".join(facts)]


def _inputs(model: Task, card: datasets.Card | None) -> list[str]:
    features = f"a feature matrix of width {model.feature_width:,}"
    if model.columns:
        columns = list(model.columns.kinds)
        more = ", and more" if len(columns) > _SHOWN_COLUMNS else ""
        features = f"a table with the columns {_code(', '.join(columns[:_SHOWN_COLUMNS]))}{more}"
    lines = [f"It takes {'a directed' if model.directed else 'an undirected'} graph with {features}."]
    if card and card.features:
        lines.append(card.features)
    if getattr(model, "known_labels", False):
        lines.append("The labels of the graph's training nodes are inputs too.")
    return ["\n".join(lines)]


def _limits(model: Task, card: datasets.Card | None) -> list[str]:
    points = [use for task, use in _USES.items() if isinstance(model, task)]
    points.append(
        "It fits only graphs with its own feature space: the same columns, with the same meanings. Other "
        "features of the same width give answers that mean nothing, and no error."
    )
    if model.lookup:
        points.append("It knows nodes by id, so it cannot score one that it was not trained with.")
    if card and card.limits:
        points.append(card.limits)
    return ["\n".join(f"- {point}" for point in points)]


def describe_refit(scores: dict[str, Any]) -> list[str]:
    """Returns which model the scores describe, if the saved one was refitted."""
    if not scores.get("refit"):
        return []
    rows, earlier_rows = scores["refit"]["row_count"], scores["before_refit"]["train_row_count"]
    if scores["scored_model"] == "saved":
        return [
            f"The saved model was refitted on all {rows:,} labelled nodes outside the given test split, and "
            "its test scores describe that model. Baselines are compared with the model before the refit, "
            f"which was trained on {earlier_rows:,} nodes, as they were."
        ]
    return [
        f"The saved model was refitted on all {rows:,} labelled nodes. The test scores describe the model "
        f"before the refit, which was trained on {earlier_rows:,} of them and on no test node."
    ]


def describe_training_diagnostics(scores: dict[str, Any]) -> list[str]:
    if "training_graph" not in scores:
        return []
    return [
        f"Training-graph diagnostic, not a test score: walk_auc is {scores['training_graph']['walk_auc']:.4f}"
        ", with no edge held out."
    ]


def _format_score_table(scores: dict[str, Any]) -> list[str]:
    names, intervals = [name for name in scores["test"] if name != "row_count"], scores.get("test_intervals")
    subject = "Before the refit" if scores.get("scored_model") == "before_refit" else "These weights"
    columns = {subject: [f"{scores['test'][name]:.4f}" for name in names]}
    if intervals:
        columns["95% confidence interval"] = [
            "{:.4f} to {:.4f}".format(*intervals[name]) if name in intervals else "" for name in names
        ]
    if len(scores["seeds"]) > 1:
        columns[f"Mean ± standard deviation (seeds: {len(scores['seeds'])})"] = [
            f"{scores['test_mean'][name]:.4f} ± {scores['test_std'][name]:.4f}" for name in names
        ]
    header, *rows = (
        f"| {' | '.join(row)} |"
        for row in [["Test metric", *columns], *zip(names, *columns.values(), strict=True)]
    )
    return ["\n".join([header, "|---|" + "--:|" * len(columns), *rows])] if names else []


def _scores(model: Task, recipe: Recipe, scores: dict[str, Any]) -> list[str]:
    seeds = scores["seeds"]
    choice = "the best on validation" if recipe.monitor and len(seeds) > 1 else "chosen beforehand"
    lines = [f"These weights are from seed {recipe.seed}, {choice}."]
    if row_count := scores["test"].get("row_count"):
        unit = "edges, and as many non-edges" if isinstance(model, LinkPredictor) else "rows"
        lines.append(f"The test set has {row_count:,} {unit}.")
    lines += describe_refit(scores)
    if "refit" in scores and not scores["refit"]:
        lines.append("They were not refitted, so no validation or test node was trained on.")
    if isinstance(model, LinkPredictor):
        lines.append(
            "Only training edges carry messages when it is scored, and non-edges are drawn uniformly."
        )
    if isinstance(model, NodeEmbedder) and "accuracy" in scores["test"]:
        lines.append("`accuracy` is that of a logistic regression fitted to the training nodes' vectors.")
    lines += describe_training_diagnostics(scores)
    return [*_format_score_table(scores), "\n".join(lines), *(_published(recipe) if recipe.dataset else [])]


def _published(recipe: Recipe) -> list[str]:
    found = papers.figures_for(recipe)
    lines = [
        f"{figure.paper} report {figure.scores[str(recipe.dataset)]}% "
        f"{figure.metric.replace('auc', 'AUC')} for {figure.model}, {figure.protocol}."
        for figure in found
    ]
    if not any(figure.encoder for figure in found):
        lines.insert(0, "The zoo records no published figure for this model on this data.")
    return ["\n".join(lines)]


def _training(name: str, recipe: Recipe, scores: dict[str, Any]) -> list[str]:
    lines = ["`recipe.json` has the settings."]
    if teacher := recipe.teacher_recipe():
        lines.append(
            f"It was distilled: it also learned the predictions of a teacher with a "
            f"{_code(teacher.encoder['class'])} encoder, which the recipe trains first on the same labels."
        )
    if "cpu_seconds" in scores:
        included = ", with its teacher" if teacher else ""
        lines.append(f"One seed took {scores['cpu_seconds']:,.0f} processor seconds to train{included}.")
    tables = "" if recipe.dataset else " --edges EDGES --nodes NODES"
    command = f"tfgnn-zoo train --recipe {shlex.quote(name)}{tables} --output retrained"
    return ["\n".join([*lines, "To train it again:"]), _example(command)]


def _reuse(name: str, model: Task, recipe: Recipe) -> list[str]:
    task, data = type(model).__name__, "graphs" if isinstance(model, GraphTask) else "graph"
    classifies = isinstance(model, Classification)
    fresh_head = ", num_classes=your_classes" if classifies else ""
    notes = ["With other features, run its recipe on your data."]
    if recipe.monitor and recipe.edge_split is None and recipe.node_split is None:
        notes.append(f"It needs validation rows, which `zoo.splits.nodes({data})` sets.")
    if recipe.task.get("head", "linear") is None:
        notes.append(
            "The encoder's last width is the number of outputs, so for another number, copy the folder and "
            "change `units` in `recipe.json`."
        )
    blocks = [
        "With the same features, fine-tune it"
        + (
            ". `num_classes` gives it a new head; for its own classes, leave that out:" if classifies else ":"
        ),
        _example(
            f"model = zoo.{task}.from_preset({name!r}{fresh_head})",
            "model.compile(keras.optimizers.Adam(0.001))",
            f"model.fit({data}, epochs=50)",
        ),
        "\n".join(notes),
        _example(
            "from tfgnn_zoo.presets import training",
            f"model = training.train(zoo.presets.recipe({name!r}), {data}).model",
        ),
    ]
    if isinstance(model, GraphTask):
        return blocks
    label = "" if isinstance(model, LinkPredictor | NodeEmbedder) else " --label COLUMN"
    command = f"tfgnn-zoo train --recipe {shlex.quote(name)} --edges EDGES --nodes NODES{label} --output mine"
    return [*blocks, "Or, from tables:", _example(command)]


def _example(*lines: str) -> str:
    return textwrap.indent("\n".join(lines), "    ")


def _code(text: str) -> str:
    """Returns the user's text as Markdown code that it cannot break out of."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
