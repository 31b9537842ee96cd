"""The drawing of an explanation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tfgnn_zoo import arguments
from tfgnn_zoo.report.drawing import BLUE, GREY, INK, ORANGE, label, labels, panels
from tfgnn_zoo.report.explaining import Explanation


def plot_explanation(explanation: Explanation, top: int = 10) -> Figure:
    """Draws the node among its `top` strongest neighbours and, for a GAT, its attention per head."""
    top = min(arguments.positive("top", top), len(explanation.neighbors))
    heads = explanation.attention.shape[1]
    widths = [7.5, 1.6 + 0.3 * heads][: 1 + bool(heads)]
    figure, row = panels(len(widths), sum(widths), 1.9 + 0.36 * max(top, 2), width_ratios=widths)
    figure.suptitle(
        f"{label(explanation.node)}: {label(explanation.output)} {explanation.text(explanation.value)}, "
        f"or {explanation.text(explanation.alone)} without neighbours"
    )
    _draw_links(row[0], explanation, top)
    if heads:
        _draw_attention(row[1], explanation, top)
    for axes in row:
        axes.set_ylim(top + 0.5, -0.5)
        axes.spines[:].set_visible(False)
    return figure


def _draw_links(axes: Axes, explanation: Explanation, top: int) -> None:
    shown, middle = explanation.neighbors[:top], (top + 1) / 2 if top else 0
    strongest, along = shown["effect"].abs().max() or 1, np.linspace(0, 1, 30)
    for place, (name, effect, prediction) in enumerate(shown.itertuples(), 1):
        color = BLUE if effect > 0 else ORANGE if effect < 0 else GREY
        heights = middle + (place - middle) * (1 - np.cos(np.pi * along)) / 2
        axes.plot(along, heights, color=color, linewidth=0.5 + 6 * abs(effect) / strongest, alpha=0.75)
        axes.plot(1, place, "o", color=color, markersize=10)
        said = label(prediction) if explanation.is_probability else explanation.text(prediction)
        axes.text(1.1, place, explanation.text(effect, signed=True), va="center", color=color, weight="bold")
        for left, cell in ((1.75, label(name, 18)), (3, said)):
            axes.text(left, place, cell, va="center", color=INK)
    for left, heading in ((1.1, "Effect"), (1.75, "Neighbour"), (3, "Predicted")) if top else ():
        axes.text(left, 0, heading, va="center", weight="bold")
    axes.plot(0, middle, "o", color=INK, markersize=18)
    units = ", in percentage points" if explanation.is_probability else ""
    caption = (
        f"{top} of {explanation.degree:,} neighbours. Blue raises the result and orange lowers it{units}."
    )
    if len(explanation.neighbors) < explanation.degree:
        caption += f"\nOnly the {len(explanation.neighbors)} links likeliest to matter were tried."
    axes.set(xlim=(-0.12, 4.5), xticks=[], yticks=[])
    axes.set_xlabel(caption, size=9, color=INK)


def _draw_attention(axes: Axes, explanation: Explanation, top: int) -> None:
    ids = explanation.neighbors.index[:top]
    shares = explanation.attention.loc[[explanation.node, *ids]]
    edges = (np.arange(size + 1) - 0.5 for size in shares.shape[::-1])
    cells = axes.pcolormesh(
        *edges, shares.to_numpy(), cmap="Purples", vmin=0, edgecolors="white", linewidth=1
    )
    axes.set_xticks(range(shares.shape[1]), [f"{layer}.{head}" for layer, head in shares.columns], size=8)
    axes.set_yticks(range(top + 1), ["(itself)", *labels(ids, 14)], size=8)
    axes.set_xlabel("Attention, by layer.head", size=9, color=INK)
    axes.tick_params(length=0)
    axes.figure.colorbar(cells, ax=axes, format=PercentFormatter(1))
