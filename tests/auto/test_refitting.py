import signal
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import tfgnn_zoo as zoo
from tests.auto.graphs import tables
from tfgnn_zoo import report
from tfgnn_zoo.auto import candidates, refitting, time_limit
from tfgnn_zoo.cli import app
from tfgnn_zoo.presets import catalog, storage, training


@pytest.fixture
def runs(only, monkeypatch):
    """Restricts the search to one cheap recipe, and records every run."""
    only(candidates.NO_GRAPH_LINEAR, epochs=20)
    monkeypatch.setattr(candidates, "propagating", lambda *_: None)
    recorded, train = [], training.train

    def record_run(*arguments):
        recorded.append(train(*arguments))
        return recorded[-1]

    monkeypatch.setattr(training, "train", record_run)
    return recorded


def create_graph(threshold=0.0):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(120, 3))
    labels = np.where(np.arange(120) < 100, features[:, 0] + rng.normal(size=120) > threshold, -1)
    return zoo.Graph.from_edges(*rng.integers(120, size=(2, 300)), features=features, labels=labels)


def test_the_saved_model_uses_every_label_and_the_scores_predate_it(runs, monkeypatch, tmp_path):
    graph, plotted_models = create_graph(), []
    model = zoo.train(graph, verbose=0)
    selected, refitted = runs
    assert model is refitted.model and refitted.data.split["train"].tolist() == list(range(100))
    assert len(refitted.history["loss"]) == np.argmin(selected.history["val_brier"]) + 1
    assert model.temperature == selected.model.temperature != 1

    def record_outcomes(plotted_model, *arguments, **options):
        plotted_models.append(plotted_model)
        return report.outcomes(plotted_model, *arguments, **options)

    monkeypatch.setattr(report.page, "outcomes", record_outcomes)
    model.save_to_preset(tmp_path / "model")
    assert plotted_models == [selected.model]
    scores, rows = zoo.presets.scores(tmp_path / "model"), selected.data.split["test"]
    accuracy = np.mean(selected.model.predict(graph)[rows].argmax(1) == graph.labels[rows])
    low, high = scores["test_intervals"]["accuracy"]
    assert low < accuracy == pytest.approx(scores["test"]["accuracy"]) and accuracy < high
    assert (scores["scored_model"], scores["test"]["row_count"]) == ("before_refit", 20)
    for name, interval in ((catalog.CARD, f"{low:.4f} to {high:.4f}"), (catalog.REPORT, f"{low:.1%} to")):
        text = (tmp_path / "model" / name).read_text()
        assert (
            "describe the model before the refit" in text and "test set has 20" in text and interval in text
        )


@pytest.mark.parametrize("test_rows", [range(70, 100), None], ids=["marked", "unassigned"])
def test_given_test_rows_are_not_trained_on_and_score_the_saved_model(runs, test_rows):
    graph = create_graph(threshold=1).with_split(range(50), range(50, 70), test_rows)
    model = zoo.train(graph, verbose=0)
    scores = model.documents.scores
    assert runs[-1].data.split["train"].tolist() == list(range(70))
    assert (scores["scored_model"], scores["metric"]) == ("saved", "auc")
    assert model.evaluate(graph, return_dict=True) == pytest.approx(scores["test"], abs=1e-5)
    # The same fit without the copied calibration differs by exactly the selected model's shift.
    uncalibrated = training.train(runs[1].recipe, runs[1].data).model
    shift = model.head.bias.numpy() - uncalibrated.head.bias.numpy()
    np.testing.assert_allclose(shift, runs[0].bias_shift, atol=1e-5)


def test_a_refit_that_would_overrun_the_time_limit_is_skipped(runs, monkeypatch):
    monkeypatch.setattr(time_limit, "_GRACE_SECONDS", 0)
    model = zoo.train(create_graph(), time_limit=1e-3, verbose=0)
    scores = model.documents.scores
    assert [run.model for run in runs] == [model] and scores["refit"] is None
    assert scores["scored_model"] == "saved" and "time limit was too short" in scores["notes"][0]


@pytest.mark.parametrize(
    ("owner", "name", "uses_recipe"),
    [
        (refitting._StepLimitCallback, "on_train_begin", False),
        (report, "render", False),
        (storage, "checksum", True),
    ],
    ids=["refit", "report", "save"],
)
def test_one_sigint_after_the_search_still_saves(only, owner, name, uses_recipe, monkeypatch, tmp_path):
    only(candidates.NO_GRAPH_LINEAR, epochs=20)
    monkeypatch.setattr(candidates, "propagating", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    edges, nodes = tables()
    edges.to_csv("edges.csv", index=False)
    nodes.assign(age=nodes.age + 50 * (nodes.team == "red")).to_csv("nodes.csv", index=False)
    arguments = [
        "train",
        "--edges",
        "edges.csv",
        "--nodes",
        "nodes.csv",
        "--label",
        "team",
        "--output",
        "model",
    ]
    if uses_recipe:
        recipe = replace(zoo.presets.recipe("gcn_debian"), epochs=3, teacher=None, fit={})
        monkeypatch.setattr(catalog, "recipe", lambda preset: recipe)
        arguments += ["--recipe", "gcn_debian"]
    original, calls = getattr(owner, name), []

    def raise_sigint_once(*given, **options):
        if not calls:
            calls.append(name)
            signal.raise_signal(signal.SIGINT)
        return original(*given, **options)

    monkeypatch.setattr(owner, name, raise_sigint_once)
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert (result.exit_code, calls) == (0, [name]) and "Device: " in result.stderr
    assert (zoo.presets.scores("model")["refit"] is None) == (name == "on_train_begin")
    assert zoo.NodeClassifier.from_preset("model").num_classes == 3
