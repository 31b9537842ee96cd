"""Trains each named preset's recipe over seeds, and stores the run that is best on validation.

    uv run python scripts/train_presets.py gcn_cora gat_cora

A new preset starts as a folder in models/ that holds only its recipe.json. Each finished seed is kept in
.runs/, so the same command resumes. A changed recipe starts afresh; after changing code, delete .runs/.
"""

from dataclasses import replace
from pathlib import Path

import typer

from tfgnn_zoo.files import bundled
from tfgnn_zoo.presets import catalog, training
from tfgnn_zoo.presets.kept_runs import kept_run


def train_preset(folder: Path, seeds: int, runs: Path) -> dict:
    recipe = catalog.read_recipe(folder / catalog.RECIPE)

    def finished(seed: int) -> training.Run:
        run = kept_run(replace(recipe, seed=seed), runs)
        print(folder.name, seed, run.validation, f"{run.cpu_seconds:.0f} s", flush=True)
        return run

    best, scores = training.best_of(map(finished, range(seeds)))
    training.save(best, scores, folder, overwrite=True)
    return scores


def main(names: list[str], seeds: int = 5, runs: Path = Path(".runs")) -> None:
    for name in names:
        scores = train_preset(bundled("models") / name, seeds, runs)
        print(name, "test mean", scores["test_mean"], "spread", scores["test_std"], flush=True)


if __name__ == "__main__":
    typer.run(main)
