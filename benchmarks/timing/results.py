"""The file of results, and the comparisons that are read from it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tfgnn_zoo.files import staged
from timing import cells
from timing.cells import Cell

DEFAULT_PATH = Path(__file__).parents[1] / "speed.json"
TIMINGS = ("epoch", "predict", "new_graph", "serving_default", "embed", "sparse", "aggregate")


class Comparison(NamedTuple):
    """One figure of one cell. `theirs` is the best over the peer's modes; if none ran, `mode` says why."""

    cell: Cell
    figure: str
    ours: float
    theirs: float | None
    mode: str

    @property
    def ratio(self) -> float | None:
        return None if self.theirs is None else self.theirs / self.ours


class Results:
    """Holds `trials[cell][side][mode]`, a dict of figures, and the `setup` of each side and the machine."""

    def __init__(self, path: Path) -> None:
        saved = json.loads(path.read_text()) if path.exists() else {}
        self.path, self.setup, self.trials = path, saved.get("setup", {}), saved.get("trials", {})

    def save(self) -> None:
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in self.trials.items())
        with staged(self.path) as beside:
            beside.write_text(f'{{"setup": {json.dumps(self.setup)},\n"trials": {{\n{lines}\n}}}}\n')

    def modes(self, cell: Cell, side: str) -> dict[str, dict]:
        cell = cell if side == "zoo" else cell.for_peers()
        return self.trials.setdefault("/".join(map(str, cell)), {}).setdefault(side, {})

    def ours(self, cell: Cell) -> dict:
        return self.modes(cell, "zoo").get("", {})

    def theirs(self, cell: Cell, sides: Iterable[str]) -> dict[str, dict]:
        return {mode: found for side in sides for mode, found in self.modes(cell, side).items()}

    def compare(self, cell: Cell, figure: str, sides: Iterable[str] = cells.PYG_SIDES) -> Comparison | None:
        ours, modes = self.ours(cell), self.theirs(cell, sides)
        if figure not in ours:
            return None
        if ran := [(found[figure], mode) for mode, found in modes.items() if figure in found]:
            return Comparison(cell, figure, ours[figure], *min(ran))
        reasons = {found.get("stopped", "not run") for found in modes.values()} or {"not run"}
        return Comparison(cell, figure, ours[figure], None, ", ".join(sorted(reasons)))

    def comparisons(self, section: str, figures: Iterable[str] = TIMINGS) -> Iterator[Comparison]:
        for cell in cells.SECTIONS[section]:
            yield from filter(None, (self.compare(cell, figure, cells.peers(section)) for figure in figures))

    def check_weights(self, cell: Cell, sides: Iterable[str]) -> None:
        trials = [self.ours(cell), *self.theirs(cell, sides).values()]
        if len(counts := {found["weights"] for found in trials if "weights" in found}) > 1:
            raise ValueError(f"The sides of {cell} have different numbers of weights: {sorted(counts)}.")
