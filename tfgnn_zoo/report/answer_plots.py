"""Plots of a model's answers against the true ones."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tfgnn_zoo.report.drawing import BLUE, GREY, INK, label, labels, panels
from tfgnn_zoo.report.held_out import Outcomes

MAX_CLASSES = 12
MAX_TARGETS = 3
_MAX_POINTS = 1500


def plot_confusion(outcomes: Outcomes) -> Figure:
    """Counts the predicted classes of each true class. Of many classes, it shows the commonest."""
    if outcomes.kind != "classes":
        raise ValueError(f"A confusion matrix needs one class for each node, not {outcomes.kind}.")
    truth, predicted = outcomes.truth.argmax(axis=1), outcomes.predictions.argmax(axis=1)
    shown = np.sort(np.argsort(-outcomes.truth.sum(axis=0), kind="stable")[:MAX_CLASSES])
    places = np.full(len(outcomes.names), len(shown))
    places[shown] = np.arange(len(shown))
    counts = np.zeros((len(shown) + 1, len(shown) + 1), int)
    np.add.at(counts, (places[truth], places[predicted]), 1)
    names = labels(outcomes.names[number] for number in shown)
    columns = names + ["(any other)"] * (len(shown) < len(outcomes.names))
    counts = counts[:-1, : len(columns)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    margin = 0.08 * max(map(len, columns))
    figure, (axes,) = panels(1, 3 + 0.36 * len(columns) + margin, 2.4 + 0.22 * len(names) + 0.6 * margin)
    edges = (np.arange(size + 1) - 0.5 for size in counts.shape[::-1])
    axes.pcolormesh(*edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    for row, column in np.argwhere(counts):
        color = "white" if shares[row, column] > 0.55 else INK
        axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=color, size=9)
    angle, anchor = (35, "right") if max(map(len, columns)) > 4 else (0, "center")
    axes.set_xticks(range(len(columns)), columns, rotation=angle, ha=anchor, rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="The model's answer", ylabel="True class", ylim=(len(names) - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return figure


def plot_precision_recall(outcomes: Outcomes) -> Figure:
    """Draws precision against recall: for the rarer class of two, or else for every column together."""
    from sklearn.metrics import precision_recall_curve  # Here, because it takes a second to import.

    every = outcomes.truth.ravel(), outcomes.predictions.ravel()
    truth, scores = every if outcomes.kind == "classes" and not outcomes.is_binary else outcomes.claims()
    if not truth.any():
        raise ValueError("No row has the class or label, so there is no recall to draw.")
    precision, recall, _ = precision_recall_curve(truth, scores)
    figure, (axes,) = panels()
    axes.plot(recall, precision, drawstyle="steps-post", color=BLUE, label="This model")
    axes.axhline(truth.mean(), color=GREY, linestyle="--", label="Guessing")
    axes.legend(frameon=False, loc="lower left")
    return _in_percent(
        figure, "Share of true cases found (recall)", "Share of finds that are right (precision)"
    )


def reliability(outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Groups claims by tenths of probability. Returns each group's mean, its share of true ones, and size."""
    truth, probabilities = outcomes.claims()
    groups = np.minimum((probabilities * 10).astype(int), 9)
    sizes = np.bincount(groups)
    stated, true = (
        np.bincount(groups, values)[sizes > 0] / sizes[sizes > 0] for values in (probabilities, truth)
    )
    return stated, true, sizes[sizes > 0]


def calibration_gap(outcomes: Outcomes) -> float:
    """Returns the expected calibration error: the mean distance of `plot_calibration` from the diagonal."""
    stated, true, sizes = reliability(outcomes)
    return float(np.average(np.abs(stated - true), weights=sizes))


def plot_calibration(outcomes: Outcomes) -> Figure:
    """Draws how often the model's claims are true against the probability that it gave them."""
    stated, true, sizes = reliability(outcomes)
    figure, (axes,) = panels()
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", label="Perfect")
    axes.plot(stated, true, color=BLUE, linewidth=1, label="This model")
    axes.scatter(stated, true, 10 + 220 * sizes / sizes.max(), BLUE, clip_on=False, zorder=3)
    axes.legend(frameon=False, loc="upper left")
    return _in_percent(figure, "Probability that the model gave", "How often it came true")


def plot_values(outcomes: Outcomes) -> Figure:
    """Draws a regressor's predictions against the true values, for its first three targets."""
    names = outcomes.names[:MAX_TARGETS]
    figure, row = panels(len(names), 2.4 + 2.6 * len(names), 4 if len(names) == 1 else 3.4)
    for column, (axes, name) in enumerate(zip(row, names, strict=True)):
        rows = np.flatnonzero(outcomes.is_known[:, column])[:_MAX_POINTS]
        true, predicted = outcomes.truth[rows, column], outcomes.predictions[rows, column]
        axes.scatter(true, predicted, 14, BLUE, alpha=0.5, linewidths=0)
        axes.plot(*[[true.min(), true.max()] if len(rows) else []] * 2, color=GREY, linestyle="--")
        axes.set(xlabel="True value", ylabel="Predicted value", title=label(name) * (len(names) > 1))
    return figure


def _in_percent(figure: Figure, horizontal: str, vertical: str) -> Figure:
    (axes,) = figure.axes
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02), xlabel=horizontal, ylabel=vertical)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure
