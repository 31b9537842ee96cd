"""The report as one page of HTML."""

import base64
import math
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.report import sections
from tfgnn_zoo.report.drawing import encoded, printable
from tfgnn_zoo.report.held_out import Outcomes, answered_parts, outcomes
from tfgnn_zoo.report.measures import measure
from tfgnn_zoo.splits import EdgeSplit
from tfgnn_zoo.tasks import LinkPredictor, NodeClassifier, NodeEmbedder, NodeRegressor, Task

_TITLES = {
    NodeClassifier: "A model that classifies nodes",
    NodeRegressor: "A model that predicts numbers for nodes",
    LinkPredictor: "A model that predicts links",
    NodeEmbedder: "A model that describes nodes as vectors",
}
_MAX_LISTED_CLASSES = 200


def render(
    model: Task,
    data: Graph | EdgeSplit,
    *,
    history: Mapping[str, Sequence[float]],
    scores: Mapping[str, Mapping[str, float]],
    metric: str,
    notes: Sequence[str],
    intervals: Mapping[str, Mapping[str, Sequence[float]]] | None = None,
    is_refitted: bool = False,
) -> str:
    """Returns a page that needs no other file and no network, and holds no script.

    Args:
        model: A trained `NodeClassifier`, `NodeRegressor`, `LinkPredictor` or `NodeEmbedder`.
        data: What it was trained on.
        history: `fit(...).history`. It may be empty.
        scores: Test metrics by the name of a row: the model first, then any baselines. It may be empty.
            A `row_count` among them is shown as the size of the test set.
        metric: The metric to lead with.
        notes: Plain sentences to show at the top.
        intervals: The bounds of 95% confidence intervals, keyed as `scores` is.
        is_refitted: Whether the saved model is a refit of `model` on more rows, which the page then says.
    """
    title = next((title for kind, title in _TITLES.items() if isinstance(model, kind)), None)
    if title is None:
        raise ValueError(f"A report is of a model for nodes or links, not of a {type(model).__name__}.")
    graph = data.graph if isinstance(data, EdgeSplit) else data
    vectors = model.embed(data.train_graph if isinstance(data, EdgeSplit) else data)
    parts = answered_parts(data)
    unsplit = (
        isinstance(data, Graph)
        and not data.split
        and (data.labels is not None or isinstance(model, LinkPredictor))
    )
    has_answers = not isinstance(model, NodeEmbedder) and (parts or unsplit)
    answers = outcomes(model, data, vectors=vectors) if has_answers else None
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tfgnn_zoo.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"image": _image, "count": "{:,}".format, "measure": measure}
    return environment.get_template("page.html").render(
        title=title,
        notes=notes,
        intervals=intervals or {},
        is_refitted=is_refitted,
        model=model,
        graph=graph,
        parts=parts | ({"train": len(data.train)} if isinstance(data, EdgeSplit) else {}),
        examples="links" if isinstance(model, LinkPredictor) else "nodes",
        answers=answers,
        classes=_by_class(answers) if answers and answers.kind in ("classes", "labels") else [],
        answer_sections=list(sections.of_answers(answers, getattr(model, "temperature", 1)))
        if answers
        else [],
        other_sections=[*sections.of_training(history, metric), sections.of_vectors(vectors, graph)],
        **_comparison(scores, metric),
    )


def _comparison(scores: Mapping[str, Mapping[str, float]], metric: str) -> dict[str, Any]:
    """Returns the table of scores, and the names of the model and of its best rival by `metric`."""
    scores = {
        method: {name: value for name, value in row.items() if np.ndim(value) == 0}
        for method, row in scores.items()
    }
    present = dict.fromkeys(name for row in scores.values() for name in row if name != "row_count")
    columns = sorted((name for name in present if name != "loss" or name == metric), key=metric.__ne__)
    values = {name: row[metric] for name, row in scores.items() if math.isfinite(row.get(metric, math.nan))}
    chosen = next(iter(scores), None)
    best = min if measure(metric).lower_is_better else max
    # Further rows of the same model, such as its scores before a refit, extend its name.
    baselines = (name for name in values if name != chosen and not name.startswith(f"{chosen}, before "))
    rival = best(baselines, key=values.__getitem__, default=None)
    longest = 1 if measure(metric).is_share else max([*values.values(), 1e-30])
    return {
        "scores": scores,
        "metric": metric,
        "columns": columns,
        "chosen": chosen if chosen in values else None,
        "rival": rival,
        "row_count": scores[chosen].get("row_count") if chosen else None,
        "bars": {name: round(100 * max(value, 0) / longest, 1) for name, value in values.items()},
    }


def _by_class(answers: Outcomes) -> list[tuple[str, int, float, float]]:
    """Returns the name, size, recall and precision of the commonest classes."""
    is_true, chosen = answers.truth == 1, answers.chosen & answers.is_known
    sizes, right = is_true.sum(axis=0), (is_true & chosen).sum(axis=0)
    with np.errstate(invalid="ignore"):
        rows = zip(answers.names, sizes, right / sizes, right / chosen.sum(axis=0), strict=True)
    return sorted(rows, key=lambda row: -row[1])[:_MAX_LISTED_CLASSES]


def _image(figure: Figure) -> Markup:
    # As an image, an SVG can neither run a script nor clash with another's ids.
    return Markup("data:image/svg+xml;base64,") + base64.b64encode(encoded(figure)).decode()
