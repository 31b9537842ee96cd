"""Draws the main table's ratios."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from workloads import ALL_MODELS

from timing import cells
from timing.markdown import FIGURES
from timing.results import Results


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    panels = figure.subplots(1, len(FIGURES), sharex=True, sharey=True)
    for panel, (name, title) in zip(panels, FIGURES.items(), strict=True):
        found = [item for item in results.comparisons("main", [name]) if item.ratio]
        for number, (graph, marker) in enumerate(zip(cells.GRAPHS, "osD^vP", strict=True)):
            own = [item for item in found if item.cell.graph == graph]
            rows = [ALL_MODELS.index(item.cell.model) + 0.1 * (number - 2.5) for item in own]
            panel.plot([item.ratio for item in own], rows, marker, markersize=5, label=graph)
        panel.axvline(1, color="black", linewidth=1)
        panel.set(title=title, xscale="log")
        panel.xaxis.set_major_formatter("{x:g}×")
        panel.grid(axis="x", alpha=0.3)
    panels[0].set(yticks=range(len(ALL_MODELS)), yticklabels=ALL_MODELS, ylim=(len(ALL_MODELS) - 0.5, -0.5))
    panels[1].set_xlabel("PyG's time divided by ours. Right of the line, this library is faster.")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    with matplotlib.rc_context({"svg.hashsalt": "speed", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
