import json

import pytest

from scripts.train_presets import train_preset
from tests.small_graphs import communities
from tfgnn_zoo import presets
from tfgnn_zoo.presets import kept_runs, training
from tfgnn_zoo.tasks import Task


def test_finished_seeds_are_not_trained_again_and_the_best_on_validation_is_stored(tmp_path, monkeypatch):
    graph, runs, train = communities(), [], training.train
    monkeypatch.setattr(
        training, "train", lambda recipe, *_, **__: runs.append(train(recipe, graph)) or runs[-1]
    )
    monkeypatch.setattr(kept_runs, "_dataset", lambda name: graph)
    recipe = {"task": {"class": "NodeClassifier"}, "encoder": {"class": "GCN", "units": [4]}}
    folder = tmp_path / "toy"
    folder.mkdir()
    (folder / "recipe.json").write_text(json.dumps(recipe | {"epochs": 2, "monitor": "loss"}))
    train_preset(folder, 1, tmp_path / "runs")
    scores = train_preset(folder, 2, tmp_path / "runs")

    assert [run.recipe.seed for run in runs] == scores["seeds"] == [0, 1]
    best = min(runs, key=lambda run: run.validation["loss"])
    assert presets.recipe(folder).seed == best.recipe.seed
    assert scores["cpu_seconds"] == best.cpu_seconds > 0
    assert Task.from_preset(folder).evaluate(graph, return_dict=True) == pytest.approx(scores["test"])
