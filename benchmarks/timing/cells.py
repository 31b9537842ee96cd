"""What is timed: the cells of each section, and the modes in which each side runs a cell."""

from itertools import product
from typing import NamedTuple

from workloads import ALL_MODELS, MODELS

GRAPHS = ("cora", "pubmed", "amazon_photo", "tolokers", "debian", "random")
SMALL_AND_LARGER = ("cora", "random_x0.1")
MOSTLY_ZERO = ("cora", "citeseer", "pubmed", "amazon_photo", "debian", "twitch_engb")
UNTUNED = {"citeseer": 100, "minesweeper": 256, "twitch_engb": 44, "random_x0.05": 200}
SCALES = [*(("random_x0.1", "random", model) for model in ALL_MODELS), ("random_x0.5", "random_x5", "gcn")]
KERNEL_WIDTHS = (16, 64, 128, 256)
PYG_SIDES = ("pyg", "pyg_extensions")
SIDES = ("zoo", *PYG_SIDES, "tfgnn")
MODE_CHOICES = ("usual", "all", "compiled")
_COMPILED = "edge list, compiled"

_DEBIAN, _LINKS = "sage_mean_debian", "sage_mean_link_debian"
COMMANDS = {
    "import tensorflow": "",
    "help": "--help",
    "list": "list",
    "predict": f"predict {_DEBIAN}",
    "evaluate": f"evaluate {_DEBIAN}",
    "embed": f"embed {_DEBIAN} --output out.csv",
    "explain": f"explain {_DEBIAN} --node vim",
    "recommend": f"recommend {_LINKS} --node vim",
    "request": "request gcn_cora",
    "export": f"export {_DEBIAN} out",
    "train": "train --recipe gcn_cora --output out",
}


class Cell(NamedTuple):
    """`work` names a function of each side's module. A `width` of 0 stands for the graph's own."""

    work: str
    graph: str = ""
    model: str = ""
    width: int = 0

    def for_peers(self) -> "Cell":
        """A peer has one way to train or predict where this library has three."""
        return self._replace(work=self.work.removeprefix("keras_").removeprefix("encoder_"))


def _grid(works: tuple[str, ...], graphs, models=MODELS, width: int = 0) -> list[Cell]:
    return [Cell(work, graph, model, width) for graph, model, work in product(graphs, models, works)]


_BOTH = ("fit", "predict")
SECTIONS = {
    "main": _grid(_BOTH, GRAPHS, ALL_MODELS),
    "features": _grid(_BOTH, map("+".join, product(("cora", "pubmed"), ("array", "filled")))),
    "keras": _grid(("keras_fit", "keras_predict", "encoder_fit", "encoder_predict"), SMALL_AND_LARGER),
    "links": _grid(("links",), SMALL_AND_LARGER),
    "graphs": _grid(("graphs",), ("mutag", "proteins"), width=64),
    "export": _grid(("export",), SMALL_AND_LARGER),
    "untuned": [cell for graph, width in UNTUNED.items() for cell in _grid(_BOTH, [graph], width=width)],
    "tfgnn": _grid(_BOTH, ("cora", "random_x0.1"), ("gcn", "sage_mean", "gatv2")),
    "scaling": [Cell("fit", graph, model) for *graphs, model in SCALES for graph in graphs],
    "kernel": [Cell("kernel", "random", width=width) for width in KERNEL_WIDTHS] + [Cell("bandwidth")],
    "commands": [Cell("command", model=name) for name in COMMANDS],
}


def peers(section: str) -> tuple[str, ...]:
    return {"tfgnn": ("tfgnn",), "scaling": (), "commands": ()}.get(section, PYG_SIDES)


def modes(side: str, cell: Cell, choice: str) -> list[str]:
    """Returns a side's ways to run a cell, the likeliest to win first. `choice` is one of `MODE_CHOICES`."""
    if side == "zoo":
        return [""]
    if side == "tfgnn":
        return ["xla", "traced"]
    if not cell.model:
        return ["csr"] if (side, cell.work) == ("pyg", "kernel") else []
    found = [mode for mode in _possible(side, cell) if choice == "all" or _is_usual(cell, mode)]
    return [mode for mode in found if choice != "compiled" or mode == _COMPILED]


def _possible(side: str, cell: Cell) -> list[str]:
    edge_list_only = cell.model in ("cheb", "sage_lstm")
    if side == "pyg_extensions":
        layouts = [] if edge_list_only else ["torch_sparse"]
    else:
        layouts = ["edge list"] if edge_list_only else ["csr", "edge list"]
    # The other layers gather their input before they project it, which PyTorch cannot do to a CSR matrix.
    if cell.graph.removesuffix("+array") in MOSTLY_ZERO and cell.model in ("gcn", "sage_pool", "gat"):
        layouts = [f"{layout}, sparse features" for layout in layouts] + layouts
    return layouts + [_COMPILED] * (side == "pyg" and cell.work in _BOTH)


def _is_usual(cell: Cell, mode: str) -> bool:
    """Leaves out the costly modes that have little chance. docs/speed.md gives the reasons."""
    fused = cell.model in ("gcn", "sage_mean", "sage_pool")  # PyG has a CSR kernel for these.
    if mode == _COMPILED:
        return cell.model in ("cheb", "gat") and cell.graph in GRAPHS
    if mode.startswith("torch_sparse"):
        return cell.graph == "tolokers" or cell.model in ("gcn", "sage_pool") and cell.graph in GRAPHS
    if (cell.graph, cell.model) == ("random", "gat"):
        return False
    return not cell.graph.startswith("random") or mode == ("csr" if fused else "edge list")
