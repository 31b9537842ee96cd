"""Times this library beside PyTorch Geometric and TF-GNN. docs/speed.md has the method and the set-up.

    uv run python benchmarks/speed.py
    uv run python benchmarks/speed.py --sections main --graphs cora --models gcn,gat --sides zoo --again

Each result is saved as it comes, and a later run skips what is saved. speed_page.py makes the tables.
"""

import math
import os
import re
import sys
import time
from pathlib import Path
from typing import Annotated

import typer
from timing import cells
from timing.cells import Cell
from timing.commands import time_command
from timing.results import DEFAULT_PATH, Results
from timing.workers import Workers

from tfgnn_zoo import arguments

ROOT = Path(__file__).parents[1]
CACHE = Path.home() / ".cache" / "tfgnn_zoo_speed"
Names = Annotated[str, typer.Option(help="Names with commas between. By default, all.")]


def _environment(variable: str) -> object:
    return typer.Option(envvar=variable, help="This peer's environment.")


def chosen(option: str, given: str, known) -> list[str]:
    known = list(dict.fromkeys(known))
    return [arguments.one_of(option, name, known) for name in given.split(",")] if given else known


def step_limit(results: Results, cell: Cell, side: str, mode: str) -> float:
    """Returns how long a mode's first step may take before it counts as far slower than the best so far."""
    if side not in cells.PYG_SIDES or "compiled" in mode or cell.work == "export":
        return 0.0
    modes = results.theirs(cell, cells.PYG_SIDES).values()
    best = min((found["first_step"] for found in modes if "first_step" in found), default=None)
    return 0.0 if best is None else best + min(best, max(2.0, best / 4)) + 0.3


def run_side(results: Results, workers: Workers, cell: Cell, side: str, choice: str) -> None:
    saved, own = results.modes(cell, side), cell if side == "zoo" else cell.for_peers()
    for mode in cells.modes(side, own, choice):
        if mode in saved and saved[mode].get("stopped") != "failed":
            continue
        start = time.perf_counter()
        if cell.work == "command":
            found = time_command(cell.model)
        else:
            ours = results.ours(cell)
            # Beside a step that is this much slower, a repeat would cost seconds and change no conclusion.
            once_over = max(1.5, 20 * ours.get("epoch", ours.get("predict", math.inf)))
            once_over = math.inf if side not in cells.PYG_SIDES or "compiled" in mode else once_over
            found = workers.run(side, own, mode, step_limit(results, own, side, mode), once_over)
        found["spent"] = time.perf_counter() - start
        saved[mode] = {k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in found.items()}
        results.save()
        print(*filter(None, (*own, side, mode)), saved[mode], file=sys.stderr, flush=True)


def print_ratios(results: Results, selected: dict[str, list[Cell]]) -> None:
    found = [
        (section, item)
        for section in selected
        for item in results.comparisons(section)
        if cells.peers(section)
    ]
    for section, item in sorted(found, key=lambda pair: pair[1].ratio or float("inf")):
        if item.cell in selected[section]:
            ratio, theirs = (f"{item.ratio:.2f}", f"{item.theirs * 1e3:.2f} ms") if item.ratio else ("-", "")
            name = " ".join(map(str, filter(None, (section, *item.cell))))
            times = f"{item.ours * 1e3:9.2f} ms {theirs:>12}"
            print(f"{ratio:>6}  {name:48} {item.figure:15} {times}  {item.mode}")


def main(
    sections: Names = "",
    graphs: Names = "",
    models: Names = "",
    works: Names = "",
    sides: Names = "",
    again: Annotated[bool, typer.Option("--again", help="Replace the chosen results.")] = False,
    modes: Annotated[str, typer.Option(help="PyG's: usual, all, or only the usual compiled ones.")] = "usual",
    minutes: Annotated[float, typer.Option(help="Start no cell after this long.")] = math.inf,
    results: Path = DEFAULT_PATH,
    cache: Annotated[Path, typer.Option(help="Keeps the graphs and compiled code.")] = CACHE,
    pyg: Annotated[Path, _environment("SPEED_PYG")] = ROOT / ".venv-pyg",
    pyg_extensions: Annotated[Path, _environment("SPEED_PYG_EXTENSIONS")] = ROOT / ".venv-pyg-extensions",
    tfgnn: Annotated[Path, _environment("SPEED_TFGNN")] = ROOT / ".venv-tfgnn",
) -> None:
    arguments.one_of("--modes", modes, cells.MODE_CHOICES)
    deadline = time.monotonic() + 60 * minutes
    every = [cell for section in cells.SECTIONS.values() for cell in section]
    wanted = {
        field: chosen(f"--{field}s", given, (getattr(cell, field) for cell in every))
        for field, given in {"graph": graphs, "model": models, "work": works}.items()
    }
    selected = {
        name: [cell for cell in cells.SECTIONS[name] if all(getattr(cell, f) in wanted[f] for f in wanted)]
        for name in chosen("--sections", sections, cells.SECTIONS)
    }
    runs = [
        (section, cell, side)
        for section in selected
        for cell in selected[section]
        for side in ("zoo", *cells.peers(section))
        if side in chosen("--sides", sides, cells.SIDES)
    ]
    folders = {"pyg": pyg, "pyg_extensions": pyg_extensions, "tfgnn": tfgnn}
    pythons = {"zoo": Path(sys.executable)} | {side: path / "bin/python" for side, path in folders.items()}
    for side in {side for *_, side in runs if not pythons[side].exists()}:
        raise typer.BadParameter(f"No {pythons[side]}. See docs/speed.md, or leave {side} out of --sides.")

    saved = Results(results)
    for _, cell, side in runs if again else []:
        saved.modes(cell, side).clear()
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    saved.setup["machine"] = f"{len(os.sched_getaffinity(0))} {processor[1] if processor else 'CPU'} cores"
    cache.mkdir(parents=True, exist_ok=True)
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):  # Compiling every import is not what users wait for.
        os.environ["PYTHONPYCACHEPREFIX"] = str(cache.resolve() / "bytecode")
    with Workers(pythons, cache, saved.setup) as workers:
        for section, cell, side in runs:
            if time.monotonic() > deadline:
                sys.exit(f"Out of time in {section}. Run it without --again to resume.")
            run_side(saved, workers, cell, side, modes)
            saved.check_weights(cell, cells.peers(section))
    print_ratios(saved, selected)
    if any(found.get("stopped") == "failed" for _, *run in runs for found in saved.modes(*run).values()):
        sys.exit("Some trials failed. Their errors are above.")


if __name__ == "__main__":
    typer.run(main)
