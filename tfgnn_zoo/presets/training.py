"""Trains a recipe, and scores it over seeds."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from types import ModuleType
from typing import Any

import keras
import numpy as np
from scipy import special

from tfgnn_zoo import arguments, datasets, encoders, preprocessing, tasks
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.presets import brier, catalog, storage
from tfgnn_zoo.presets.cards import model_card
from tfgnn_zoo.presets.centring import centre
from tfgnn_zoo.presets.recipes import Recipe, merit
from tfgnn_zoo.presets.splitting import split_for
from tfgnn_zoo.presets.stopping import early_stopping, get_best_epoch_count
from tfgnn_zoo.presets.trust import check_config
from tfgnn_zoo.tasks.averaging import WeightAveraging
from tfgnn_zoo.tasks.calibration import Calibrated, fit_temperature
from tfgnn_zoo.tasks.classification import Classification
from tfgnn_zoo.tasks.regression import Regression


@dataclass(frozen=True)
class Run:
    """A trained model.

    Attributes:
        validation: Its scores before calibration, if the recipe monitors one.
        best_epoch_count: The epochs that its weights were trained for.
        bias_shift: What calibration added to the bias of its head.
        validation_correct: With one class per row, whether it classifies each validation row correctly.
            `validation` then also has `calibrated_brier`.
        teacher: The run that it was distilled from.
    """

    recipe: Recipe
    model: tasks.Task
    data: Any
    history: dict[str, list[float]]
    validation: dict[str, float]
    seconds: float
    cpu_seconds: float = 0.0
    best_epoch_count: int = 0
    bias_shift: np.ndarray | None = None
    validation_correct: np.ndarray | None = None
    teacher: "Run | None" = None

    @property
    def merit(self) -> float:
        """The monitored validation score, signed so that more is better."""
        monitor = self.recipe.monitor
        return merit(monitor, self.validation[monitor]) if monitor else 0.0


def train(
    recipe: Recipe,
    data: Any = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    verbose: int = 0,
    teacher: Run | None = None,
    is_dataset: bool = False,
) -> Run:
    """Trains with the recipe's seed, on `data` or else on the recipe's dataset. No test label is read.

    `teacher` is a finished run of the recipe's teacher, to save training it again. Its time still counts.
    `is_dataset` says that `data` is the recipe's dataset. The model then records its name, and no hashes.
    """
    dataset = recipe.dataset if data is None or is_dataset else None
    if data is None:
        if recipe.dataset is None:
            raise ValueError("The recipe names no dataset, so it needs the tables that it was trained on.")
        data = datasets.load(recipe.dataset)
    data = split_for(recipe, data)
    if teacher is None and (teacher_recipe := recipe.teacher_recipe()):
        teacher = train(teacher_recipe, data, verbose=verbose)
    keras.utils.set_random_seed(recipe.seed)
    model = build(recipe, data)
    averaging = [WeightAveraging(recipe.weight_averaging)] if recipe.weight_averaging else []
    stopping = early_stopping(recipe)
    callbacks = [*averaging, *callbacks, *stopping]
    options = recipe.fit | ({"teacher": teacher.model} if teacher else {})
    start, cpu_start = time.perf_counter(), time.process_time()
    history = model.fit(data, epochs=recipe.epochs, callbacks=callbacks, verbose=verbose, **options)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    if teacher:
        seconds, cpu_seconds = seconds + teacher.seconds, cpu_seconds + teacher.cpu_seconds
    validation = model.scorer(data, "validation")() if recipe.monitor else {}
    if recipe.monitor == brier.NAME:
        model.compile(model.optimizer)  # Without the Brier score, which a loaded model does not report.
    epoch_count = get_best_epoch_count(stopping, len(history.history.get("loss", ())))
    run = Run(recipe, model, data, history.history, validation, seconds, cpu_seconds, epoch_count)
    run = _calibrate(replace(run, teacher=teacher))
    if dataset:
        model.record_dataset(dataset, recipe.edge_split)
    return run


def _calibrate(run: Run) -> Run:
    model = run.model
    if not isinstance(model, Calibrated) or "val_loss" not in run.history:
        return run
    if isinstance(model, Classification) and run.recipe.monitor == "auc":
        return replace(run, bias_shift=centre(model, run.data))
    if not isinstance(model, Classification) or model.multi_label:
        model.calibrate(run.data)
        return run
    labels, logits = model.validation_logits(run.data)
    model.temperature = fit_temperature(labels, logits)
    scores = brier.compute_brier_scores(labels, special.softmax(logits / model.temperature, axis=1))
    validation = run.validation | {"calibrated_brier": float(np.mean(scores))}
    return replace(run, validation=validation, validation_correct=logits.argmax(axis=1) == labels)


def copy_calibration(run: Run, model: tasks.Task) -> None:
    """Gives a model of the same recipe, which had no validation rows, the calibration of `run`."""
    if isinstance(model, Classification) and isinstance(run.model, Classification):
        model.temperature = run.model.temperature
        if run.bias_shift is not None:
            model.head.bias.assign_add(run.bias_shift)


def build(recipe: Recipe, data: Any) -> tasks.Task:
    """Returns the recipe's model, compiled and untrained."""
    given: dict[str, Any] = {
        "encoder": _make(encoders, recipe.encoder),
        "preprocessing": [_make(preprocessing, layer) for layer in recipe.preprocessing],
    }
    if issubclass(_class(tasks, recipe.task), Classification):
        labels = data.labels[data.labelled_rows()]
        if (labels % 1 > 0).any():
            raise ValueError("The recipe classifies, but the labels hold fractions. Train without a recipe.")
        given |= {"num_classes": data.count_classes(), "multi_label": labels.ndim == 2}
    if issubclass(_class(tasks, recipe.task), Regression):
        given["num_targets"] = data.labels[data.labelled_rows()][0].size
    model = _make(tasks, given | recipe.task)
    # Other labels give no Brier score, and `early_stopping` then names the cause.
    has_brier = recipe.monitor == brier.NAME and given.get("multi_label") is False
    metrics = [*model.default_metrics(), brier.create_metric()] if has_brier else None
    model.compile(keras.optimizers.Adam(recipe.learning_rate), weighted_metrics=metrics)
    return model


def measure(
    recipe: Recipe,
    seeds: Iterable[int],
    data: Any = None,
    verbose: int = 0,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> tuple[Run, dict[str, Any]]:
    """Trains once per seed. Returns the run that is best on validation, and the scores of all of them."""
    return best_of(train(replace(recipe, seed=seed), data, callbacks, verbose) for seed in seeds)


def best_of(runs: Iterable[Run]) -> tuple[Run, dict[str, Any]]:
    """Scores each run on the test set. Returns the one that is best on validation, and all the scores."""
    best, results = None, []
    for run in runs:
        results.append(result_of(run, run.model.evaluate(run.data, split="test", return_dict=True)))
        best = run if best is None or run.merit > best.merit else best
    if best is None:
        raise ValueError("There must be at least one seed.")
    return best, summary(best, results)


def result_of(run: Run, test: dict[str, float]) -> dict[str, Any]:
    """An embedder's loss and walk AUC are of its training graph, so they are not listed as test scores."""
    result = {"seed": run.recipe.seed, "validation": run.validation, "test": test}
    if isinstance(run.model, tasks.NodeEmbedder):
        walk_auc = test["train_walk_auc" if "train_walk_auc" in test else "walk_auc"]
        result["training_graph"] = {"loss": test["loss"], "walk_auc": walk_auc}
        result["test"] = {name: test[name] for name in ("accuracy", "row_count") if "accuracy" in test}
    return result | {"seconds": run.seconds, "cpu_seconds": run.cpu_seconds}


def summary(best: Run, results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Returns the content of `scores.json`, given the `result_of` each seed."""
    own = next(result for result in results if result["seed"] == best.recipe.seed)
    names = [name for name in own["test"] if name != "row_count"]
    tests = {name: [result["test"][name] for result in results] for name in names}
    # A test set may lack the monitored score: one class has no AUC. An embedder's is its probe's accuracy.
    headline = best.model.headline_metric
    preferred = (best.recipe.monitor, headline, "accuracy")
    return own | {
        "metric": next((name for name in preferred if name in tests and name != "loss"), headline),
        "seeds": [result["seed"] for result in results],
        "test_mean": {name: float(np.mean(values)) for name, values in tests.items()},
        "test_std": {name: float(np.std(values)) for name, values in tests.items()},
    }


def documents(run: Run, scores: dict[str, Any], folder: PathLike) -> dict[str, str]:
    """Returns a preset's recipe, scores and card, by file name."""
    return {
        catalog.RECIPE: catalog.as_json(asdict(run.recipe)),
        catalog.SCORES: catalog.as_json(scores),
        catalog.CARD: model_card(folder, run.model, run.recipe, scores),
    }


def save(run: Run, scores: dict[str, Any], folder: PathLike, overwrite: bool = False) -> None:
    """Saves a run as a full preset: the model with its recipe, scores and card."""
    storage.save(run.model, folder, overwrite, documents(run, scores, folder))


def _class(module: ModuleType, entry: dict[str, Any]) -> type:
    return getattr(module, arguments.one_of("A recipe's class", str(entry.get("class")), module.__all__))


def _make(module: ModuleType, entry: dict[str, Any]) -> Any:
    check_config(entry)
    options = {name: value for name, value in entry.items() if name not in ("class", "l2")}
    for name, value in options.items():
        if isinstance(value, dict) and "class" in value:  # An encoder that feeds another.
            options[name] = _make(module, value)
    if "l2" in entry:
        options["kernel_regularizer"] = keras.tree.map_structure(keras.regularizers.L2, entry["l2"])
    return _class(module, entry)(**options)
