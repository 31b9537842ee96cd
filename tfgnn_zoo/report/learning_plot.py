"""The plot of a training run."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tfgnn_zoo.report.drawing import BLUE, GREY, label, panels
from tfgnn_zoo.report.measures import measure


def plot_learning_curves(history: Mapping[str, Sequence[float]], metric: str | None = None) -> Figure:
    """Draws the loss and one metric by epoch, in training and validation, from `fit(...).history`."""
    names = recorded(history, metric)
    if not names:
        raise ValueError(
            f"The history has no loss and no {metric or 'metric'} to draw, only {list(history)}."
        )
    epochs = max(map(len, history.values()))
    figure, row = panels(len(names), 1 + 4 * len(names), 3.2)
    for axes, name in zip(row, names, strict=True):
        for key, part, color in ((name, "Training", GREY), (f"val_{name}", "Validation", BLUE)):
            if count := len(history.get(key, ())):
                steps = np.arange(1, count + 1) * (epochs // count)  # Validation may skip epochs.
                axes.plot(steps, history[key], "o-" if count < 10 else "-", color=color, label=part)
        words = measure(name)
        better = "lower" if words.lower_is_better else "higher"
        axes.set(xlabel="Round of training (epoch)", ylabel=f"{label(words.title)} ({better} is better)")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        if words.is_share:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(frameon=False)
    return figure


def recorded(history: Mapping[str, Sequence[float]], metric: str | None) -> list[str]:
    """Returns which of the loss and the metric have a curve. A vector-valued metric has none."""
    names = dict.fromkeys(("loss", metric or "loss"))
    curves = {key for key, values in history.items() if len(values) and np.ndim(values[0]) == 0}
    return [name for name in names if curves & {name, f"val_{name}"}]
