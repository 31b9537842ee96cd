"""Searches a recipe's settings with Optuna, by validation scores alone.

    uv run python scripts/search_recipe.py scripts/searches/appnp_cora.json --trials 20

A search is a JSON object:

    recipe  The fields of a `Recipe`.
    space   For each setting, named by its path such as "encoder.dropout" or "preprocessing.0.rate", a list
            of choices, or a range: {"low": 0.001, "high": 0.1, "log": true}, or with a "step".
    first   Optional: settings to try before any others.
    seeds   Optional: the seeds whose mean scores a trial, by default [0]. A poor trial ends after one.

Trials are kept in .runs/searches/, so the same command resumes, and goes on until there are `trials` in all.
The best recipe is written there too, as NAME.recipe.json. train_presets.py reuses the trials' runs.
"""

import json
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from statistics import mean
from typing import Any

import optuna
import typer
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from tfgnn_zoo.presets import Recipe, catalog
from tfgnn_zoo.presets.kept_runs import kept_run


def with_settings(fields: dict[str, Any], settings: dict[str, Any]) -> Recipe:
    fields = deepcopy(asdict(Recipe(**fields)))
    for path, value in settings.items():
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        holder: Any = fields
        for key in parents:
            holder = holder[key]
        holder[last] = value
    return Recipe(**fields)


def suggest(trial: optuna.Trial, path: str, choices: list[Any] | dict[str, Any]) -> Any:
    if isinstance(choices, list):  # As JSON, because Optuna stores only plain values.
        return json.loads(trial.suggest_categorical(path, [json.dumps(choice) for choice in choices]))
    if isinstance(choices["low"], int) and isinstance(choices["high"], int):
        return trial.suggest_int(path, **choices)
    return float(f"{trial.suggest_float(path, **choices):.3g}")


def search(plan: dict[str, Any], trials: int, journal: Path) -> Recipe:
    """Returns the best recipe, once the journal holds this many finished trials."""
    space = plan["space"]

    def objective(trial: optuna.Trial) -> float:
        settings = {path: suggest(trial, path, choices) for path, choices in space.items()}
        trial.set_user_attr("settings", settings)
        recipe, merits = with_settings(plan["recipe"], settings), []
        for step, seed in enumerate(plan.get("seeds", [0])):
            if step and trial.should_prune():
                raise optuna.TrialPruned
            run = kept_run(replace(recipe, seed=seed), journal.parent.parent)
            merits.append(run.merit)
            trial.report(mean(merits), step)
            cost = f"{len(run.history['loss'])} epochs, {run.cpu_seconds:.0f} s"
            print(f"{journal.stem} {trial.number}: {run.merit:.4f}, {cost}, {settings}", flush=True)
        return mean(merits)

    journal.parent.mkdir(parents=True, exist_ok=True)
    study = optuna.create_study(
        study_name=journal.stem,
        storage=JournalStorage(JournalFileBackend(str(journal))),
        direction="maximize",
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
        load_if_exists=True,
    )
    # A resumed search needs another seed, or it would draw its first trials again.
    study.sampler = optuna.samplers.TPESampler(n_startup_trials=5, seed=len(study.trials))
    for settings in plan.get("first", []):
        stored = {k: json.dumps(v) if isinstance(space[k], list) else v for k, v in settings.items()}
        study.enqueue_trial(stored, skip_if_exists=True)
    finished = len(study.get_trials(states=(TrialState.COMPLETE, TrialState.PRUNED)))
    study.optimize(objective, n_trials=max(trials - finished, 0))
    return with_settings(plan["recipe"], study.best_trial.user_attrs["settings"])


def main(searches: list[Path], trials: int = 20, runs: Path = Path(".runs")) -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    for path in searches:
        journal = runs / "searches" / f"{path.stem}.log"
        best = search(catalog.read_json(path), trials, journal)
        journal.with_suffix(".recipe.json").write_text(catalog.as_json(asdict(best)))


if __name__ == "__main__":
    typer.run(main)
