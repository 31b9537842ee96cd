"""tests/serving/shipped/ loads, scores and exports each preset."""

import numpy as np
import pytest

from scripts import build_cards
from tests.small_graphs import communities
from tfgnn_zoo import presets
from tfgnn_zoo.files import bundled
from tfgnn_zoo.presets import catalog, overview, training


def test_all_the_weights_together_stay_under_40_megabytes():
    assert 0 < sum(path.stat().st_size for path in bundled("models").glob(f"*/{catalog.WEIGHTS}")) < 40e6


def test_every_folder_is_a_whole_preset_measured_over_five_seeds():
    entries = overview.entries()
    folders = [path.name for path in bundled("models").iterdir() if path.is_dir()]
    assert sorted(entry.name for entry in entries) == sorted(folders)
    assert [entry.name for entry in entries if len(set(entry.scores["seeds"])) < 5] == []
    assert [entry.name for entry in entries if entry.scores["seed"] != entry.recipe.seed] == []


def test_the_table_in_the_manual_is_current():
    page = build_cards.MANUAL.read_text(encoding="utf-8")
    assert page == build_cards.manual(), "Run scripts/build_cards.py."
    assert all(f"(../models/{name})" in page for name in presets.names())


def test_the_stored_seed_is_the_best_on_validation():
    recipe = presets.Recipe(
        task={"class": "NodeClassifier"}, encoder={"class": "GCN", "units": [4]}, epochs=2, monitor="loss"
    )
    graph = communities()
    runs = [training.train(presets.Recipe(**vars(recipe) | {"seed": seed}), graph) for seed in range(3)]
    best, scores = training.measure(recipe, range(3), graph)
    assert best.recipe.seed == np.argmin([run.validation["loss"] for run in runs])
    assert scores["test_mean"]["loss"] == pytest.approx(
        np.mean([run.model.evaluate(graph)[0] for run in runs])
    )
