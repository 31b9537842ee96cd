"""The figures of a report, each with the words that say how to read it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.report import answer_plots, embedding_plot, learning_plot
from tfgnn_zoo.report.held_out import Outcomes


class Section(NamedTuple):
    name: str
    title: str
    text: str
    figure: Figure


def of_answers(outcomes: Outcomes, temperature: float) -> Iterator[Section]:
    if outcomes.kind == "values":
        text = "Each dot is a node. The nearer it is to the dashed line, the better its prediction."
        if len(outcomes.names) > answer_plots.MAX_TARGETS:
            text += f" These are the first {answer_plots.MAX_TARGETS} of {len(outcomes.names)} targets."
        yield Section("values", "How close are its predictions?", text, answer_plots.plot_values(outcomes))
        return
    if outcomes.kind == "classes":
        yield _confusion(outcomes)
    if (outcomes.is_binary or outcomes.kind != "classes") and outcomes.claims()[0].any():
        yield _precision_recall(outcomes)
    yield _calibration(outcomes, temperature)


def of_training(history: Mapping[str, Sequence[float]], metric: str) -> Iterator[Section]:
    if not learning_plot.recorded(history, metric):
        return
    text = "The grey line is measured on the examples that the model learns from."
    if any(name.startswith("val_") for name in history):
        text += (
            " The blue line is measured on validation examples, which it does not learn from. Where grey"
            " keeps improving and blue does not, the model has begun to memorise."
        )
    yield Section(
        "learning", "How did training go?", text, learning_plot.plot_learning_curves(history, metric)
    )


def of_vectors(vectors: np.ndarray, graph: Graph) -> Section:
    text = (
        "The model describes each node by a list of numbers, its embedding. Here each dot is a node, placed "
        "near those with similar embeddings. Only nearness counts: directions and long distances mean "
        f"nothing. Colour shows the {embedding_plot.coloring(graph)[0]}."
    )
    if graph.num_nodes > embedding_plot.MAX_NODES:
        text += f" The map shows a random {embedding_plot.MAX_NODES:,} of the {graph.num_nodes:,} nodes."
    figure = embedding_plot.plot_embeddings(vectors, graph)
    return Section("embeddings", "Which nodes does it find alike?", text, figure)


def _confusion(outcomes: Outcomes) -> Section:
    text = (
        "Each row holds the nodes of one true class, split by the answer that the model gave. The diagonal "
        "is right, and every other cell is a mistake. Darker cells hold more of their row."
    )
    if len(outcomes.names) > answer_plots.MAX_CLASSES:
        text += f" These are the {answer_plots.MAX_CLASSES} commonest of {len(outcomes.names)} classes."
    return Section("confusion", "What does it mix up?", text, answer_plots.plot_confusion(outcomes))


def _precision_recall(outcomes: Outcomes) -> Section:
    wanted = {"links": "true links", "labels": "true labels"}.get(
        outcomes.kind, f"nodes of the class “{outcomes.names[outcomes.rarest]}”"
    )
    text = (
        f"Suppose that you look for {wanted} by going down the model's list, likeliest first. Moving right, "
        "you find more of them; the height is the share of your picks so far that were right. The longer "
        "the line stays high, the better."
    )
    figure = answer_plots.plot_precision_recall(outcomes)
    return Section("precision-recall", "How much does it find, and at what cost?", text, figure)


def _calibration(outcomes: Outcomes, temperature: float) -> Section:
    gap = 100 * answer_plots.calibration_gap(outcomes)
    text = (
        "What the model gives a probability of 80% should come true 8 times in 10. Dots on the dashed line "
        "mean that it does; below the line, its probabilities are too high. Larger dots stand for more "
        f"answers. On average the gap is {gap:.1f} percentage points."
    )
    if outcomes.is_binary:
        text += f" The probabilities are those of “{outcomes.names[outcomes.rarest]}”."
    if temperature == 1:
        text += " They have not been calibrated."
    else:
        change = "less" if temperature > 1 else "more"
        text += f" Calibration made the model {change} sure (temperature {temperature:.2f})."
    figure = answer_plots.plot_calibration(outcomes)
    return Section("calibration", "Can its probabilities be trusted?", text, figure)
