"""Turns results into the Markdown that stands between the markers of docs/speed.md."""

import statistics
from collections import Counter
from collections.abc import Iterable

from workloads import MODELS

from timing import cells
from timing.cells import Cell
from timing.results import Comparison, Results

FIGURES = {"epoch": "Epoch", "predict": "Predict", "new_graph": "Predict, new graph"}
_TARGETS = {"epoch": (3, 2), "predict": (2, 1), "new_graph": (2, 1)}
_INTERFACES = {
    "keras_fit": "Own model, Keras's `fit`",
    "keras_predict": "Own model, Keras's `predict`",
    "encoder_fit": "Own encoder, `fit`",
    "encoder_predict": "Own encoder, `predict`",
    "links": "Link prediction",
    "graphs": "Graph classification",
    "export": "Export",
}


def table(header: list[str], rows: Iterable[list], left: int = 2) -> str:
    """The first `left` columns hold names, and the others figures."""
    if not (rows := list(rows)):
        return "Not measured yet."
    lines = [header, ["---"] * left + ["--:"] * (len(header) - left), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def _triple(item: Comparison | None, unit: float = 1e-3) -> list[str]:
    if item is None:
        return ["", "", ""]
    if item.ratio is None:
        return [number(item.ours / unit), item.mode, ""]
    ratio = number(item.ratio) if item.ratio >= 1 else f"**{number(item.ratio)}**"
    return [number(item.ours / unit), number(item.theirs / unit), ratio]


def _models(section: str) -> list[Cell]:
    return [cell for cell in cells.SECTIONS[section] if cell.work == "fit"]


def summary(results: Results) -> str:
    groups = {
        "All six": lambda cell: True,
        "GCN, GraphSAGE mean and GAT": lambda cell: cell.model in MODELS,
        "Those three, sparse features": lambda cell: cell.model in MODELS and cell.graph in cells.MOSTLY_ZERO,
        "Those three, dense features": lambda cell: (
            cell.model in MODELS and cell.graph not in cells.MOSTLY_ZERO
        ),
    }
    rows = []
    for figure, title in FIGURES.items():
        for name, includes in groups.items():
            found = [item for item in results.comparisons("main", [figure]) if item.ratio]
            if found := [item for item in found if includes(item.cell)]:
                mean, worst = (
                    statistics.geometric_mean(item.ratio for item in found),
                    min(found, key=lambda item: item.ratio),
                )
                counted = f"{len(found)} of {sum(map(includes, _models('main')))}"
                place = f"{number(worst.ratio)} ({worst.cell.model}, {worst.cell.graph})"
                rows.append([title, name, counted, number(mean), place, "{}, {}".format(*_TARGETS[figure])])
    return table(["Work", "Models", "Cells", "Geometric mean", "Worst", "Aims"], rows)


def times(results: Results, section: str, peer: str = "PyG") -> str:
    rows = []
    for cell in _models(section):
        found = [
            results.compare(cell._replace(work=work), figure, cells.peers(section))
            for work, figure in zip(("fit", "predict", "predict"), FIGURES, strict=True)
        ]
        model = f"{cell.model}, {cell.width} wide" if cell.width else cell.model
        rows += [[cell.graph, model, *(text for item in found for text in _triple(item))]] * any(found)
    columns = [text for title in FIGURES.values() for text in (f"{title}, ms", peer, "Ratio")]
    return table(["Graph", "Model", *columns], rows)


def _footprint(results: Results, cell: Cell) -> list[str]:
    memory, first = (results.compare(cell, figure) for figure in ("memory", "first"))
    return [*_triple(memory, 1e6)[:2], *_triple(first, 1)[:2]]


def memory(results: Results) -> str:
    rows = [
        [
            cell.graph,
            cell.model,
            *_footprint(results, cell),
            *_footprint(results, cell._replace(work="predict")),
        ]
        for cell in _models("main")
        if results.ours(cell)
    ]
    titles = ("`fit`, MB", "First epoch, s", "`predict`, MB", "First answer, s")
    return table(["Graph", "Model", *(text for title in titles for text in (title, "PyG"))], rows)


def interfaces(results: Results) -> str:
    rows = [
        [_INTERFACES[item.cell.work], FIGURES.get(item.figure, f"`{item.figure}`"), *item.cell[1:3]]
        + [*_triple(item), *_footprint(results, item.cell)]
        for section in ("keras", "links", "graphs", "export")
        for item in results.comparisons(section)
    ]
    figures = ["ms", "PyG", "Ratio", "MB", "PyG", "First, s", "PyG"]
    return table(["Interface", "Work", "Graph", "Model", *figures], sorted(rows, key=lambda row: row[:2]), 4)


def modes(results: Results) -> str:
    wins = Counter((item.mode, item.figure) for item in results.comparisons("main") if item.ratio)
    tried = Counter(mode for cell in _models("main") for mode in results.theirs(cell, cells.PYG_SIDES))
    rows = [
        [mode, count, *(wins[mode, figure] for figure in FIGURES)] for mode, count in sorted(tried.items())
    ]
    return table(["PyG's mode", "Cells tried", *(f"Fastest: {title}" for title in FIGURES.values())], rows, 1)


def scaling(results: Results) -> str:
    rows = []
    for *graphs, model in cells.SCALES:
        small, large = (results.ours(Cell("fit", graph, model)) for graph in graphs)
        if "epoch" in small and "epoch" in large:
            rows.append([model, " to ".join(graphs)])
            for figure, unit in (("epoch", 1e-3), ("memory", 1e6)):
                sizes = " to ".join(number(found[figure] / unit) for found in (small, large))
                rows[-1] += [sizes, number(large[figure] / small[figure])]
    return table(["Model", "Graphs", "Epoch, ms", "Factor", "Memory, MB", "Factor"], rows)


def kernel(results: Results) -> str:
    rows, stream = [], results.ours(Cell("bandwidth"))
    bandwidth = stream["bytes"] / stream["read"] if "read" in stream else None
    for item in results.comparisons("kernel") if bandwidth else ():
        rate = results.ours(item.cell)["bytes"] / item.ours
        rates = [number(rate / 1e9), number(bandwidth / 1e9), f"{rate / bandwidth:.0%}"]
        rows.append([item.cell.width, *_triple(item), *rates])
    return table(["Width", "ms", "PyG", "Ratio", "GB/s", "Memory's GB/s", "Share"], rows, 0)


def commands(results: Results) -> str:
    rows = [
        [f"`tfgnn-zoo {words}`" if words else f"`python -c '{name}'`"]
        + [number(found["seconds"]), number(found["memory"] / 1e6)]
        for name, words in cells.COMMANDS.items()
        if (found := results.ours(Cell("command", model=name)))
    ]
    return table(["Command", "Seconds", "Peak memory, MB"], rows, 1)


def setup(results: Results) -> str:
    names = {"zoo": "This library", "pyg": "PyG", "pyg_extensions": "PyG with extensions", "tfgnn": "TF-GNN"}
    rows = [
        [title, ", ".join(map(" ".join, results.setup[side].items()))]
        for side, title in names.items()
        if side in results.setup
    ]
    return table(["Side", f"Versions, on {results.setup['machine']}"], rows)


def blocks(results: Results) -> dict[str, str]:
    makers = (summary, memory, interfaces, modes, scaling, kernel, commands, setup)
    return (
        {make.__name__: make(results) for make in makers}
        | {section: times(results, section) for section in ("main", "features", "untuned")}
        | {"tfgnn": times(results, "tfgnn", "TF-GNN")}
    )
