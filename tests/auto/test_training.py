import signal

import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.auto.graphs import tables
from tfgnn_zoo.auto import candidates, search
from tfgnn_zoo.auto.time_limit import TimeLimitCallback
from tfgnn_zoo.presets import catalog, training
from tfgnn_zoo.presets.splitting import completed


def teams(**options):
    return zoo.read_tables(*tables(**options), "team")


def test_a_tiny_graph_gives_a_full_folder_whose_recipe_trains_it_again(tmp_path):
    graph = teams(nodes=30)
    model = zoo.train(graph, verbose=0)
    model.save_to_preset(tmp_path / "model")
    assert {path.name for path in (tmp_path / "model").iterdir()} == set(catalog.FILES)
    scores = zoo.presets.scores(tmp_path / "model")
    assert zoo.presets.recipe(tmp_path / "model").tables == graph.table_options
    assert graph.table_options["label"] == "team"
    assert list(scores["baselines"]) == ["No graph", "No graph, linear", "Label propagation"]
    assert scores["validation"]["accuracy"] == max(run["validation"]["accuracy"] for run in scores["tried"])
    assert scores["test"]["accuracy"] >= 0.8

    loaded = zoo.NodeClassifier.from_preset(tmp_path / "model")
    with pytest.warns(UserWarning, match="before the refit"):
        assert loaded.evaluate(graph, return_dict=True) == pytest.approx(scores["test"], abs=1e-5)
    again = training.train(zoo.presets.recipe(tmp_path / "model"), graph).model
    np.testing.assert_allclose(again.predict(graph), model.documents.run.model.predict(graph), atol=1e-4)

    model.fit(graph, epochs=1, verbose=0)
    model.save_to_preset(tmp_path / "model", overwrite=True)
    assert zoo.presets.scores(tmp_path / "model") == {}  # They were those of other weights.


def test_test_labels_change_nothing_and_the_global_generator_is_preserved(only):
    only("GraphSAGE with known labels", epochs=10)
    graph = completed(teams())
    labels = graph.labels.copy()
    labels[graph.split["test"]] = 0
    np.random.seed(7)
    first, second = (zoo.train(graph.with_labels(given), verbose=0) for given in (graph.labels, labels))
    assert np.random.random() == np.random.RandomState(7).random()
    np.testing.assert_array_equal(first.predict(graph), second.predict(graph))


def test_it_says_when_the_graph_did_not_help_and_judges_a_rare_class_by_auc(only, capsys):
    only("APPNP with known labels", "No graph")
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 2))
    graph = zoo.Graph.from_edges(
        *rng.integers(300, size=(2, 3000)), features=features, labels=features[:, 0] > 1
    )
    scores = zoo.train(graph).documents.scores
    assert (scores["chosen"], scores["metric"]) == ("No graph", "auc")
    assert "The graph did not help" in capsys.readouterr().err


@pytest.mark.parametrize(("kind", "metric"), [("regression", "rmse"), ("multilabel", "f1")])
def test_label_propagation_becomes_the_model_where_it_leads(only, kind, metric, tmp_path):
    only("Structural features alone", epochs=5)
    ring = np.arange(300)
    waves = np.column_stack([np.sin(ring * np.pi / 50), np.cos(ring * np.pi / 50)])
    labels = 100 * waves[:, 0] if kind == "regression" else (waves > 0).astype(float)
    model = zoo.train(zoo.Graph.from_edges(ring, np.roll(ring, 1), labels=labels), verbose=0)
    model.save_to_preset(tmp_path / "model")
    scores = zoo.presets.scores(tmp_path / "model")
    assert (scores["chosen"], scores["metric"]) == ("Propagated labels", metric)
    assert scores["test"][metric] == pytest.approx(scores["baselines"]["Label propagation"][metric], rel=0.1)


def test_no_recipe_sends_labels_against_directed_edges():
    # Node 0 only sends, so the labels of its targets must not reach it.
    source, target = np.r_[np.zeros(5, int), 1:29], np.r_[1:6, 2:30]
    labels = np.arange(30) % 3
    graph = zoo.Graph.from_edges(source, target, labels=labels, directed=True)
    graph = graph.with_split(range(1, 21), range(21, 30), [0])
    labels[[1, 2]] = labels[[2, 1]]
    for candidate in [*candidates.for_nodes(graph, {}), candidates.propagating(graph, {}, {})]:
        if candidate.recipe.task.get("known_labels"):
            model = training.build(candidate.recipe, graph)
            model.adapt(graph)
            first, second = (model.embed(data) for data in (graph, graph.with_labels(labels)))
            np.testing.assert_allclose(first[0], second[0], atol=1e-6)
            assert not np.allclose(first[2], second[2])


@pytest.mark.parametrize("kind", ["multilabel", "regression"])
def test_partly_known_labels_train_and_render(only, kind, tmp_path):
    only(candidates.NO_GRAPH_LINEAR, epochs=30)
    rng = np.random.default_rng(0)
    features = rng.normal(size=(100, 3))
    labels = np.where(rng.random((100, 3)) < 0.3, np.nan, features > 0 if kind == "multilabel" else features)
    graph = zoo.Graph.from_edges(*rng.integers(100, size=(2, 200)), features=features, labels=labels)
    zoo.train(graph, verbose=0).save_to_preset(tmp_path / "model")
    scores = zoo.presets.scores(tmp_path / "model")
    low, high = scores["test_intervals"][scores["metric"]]
    assert scores["metric"] == {"multilabel": "f1", "regression": "rmse"}[kind]
    assert low <= scores["test"][scores["metric"]] <= high


def test_ctrl_c_keeps_the_best_epoch_and_records_how_far_it_got(monkeypatch):
    def press(clock, epoch, logs):
        if epoch == 4:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(TimeLimitCallback, "on_epoch_begin", press)
    before, result = signal.getsignal(signal.SIGINT), zoo.train(teams(), verbose=0).documents
    assert len(result.scores["tried"]) == 1 and result.scores["tried"][0]["epochs"] == 5
    assert result.run.recipe.epochs == 400 and result.scores["refit"] is None
    assert result.run.validation["brier"] == min(result.run.history["val_brier"])
    assert any(note.startswith("Ctrl-C") for note in result.scores["notes"])
    assert signal.getsignal(signal.SIGINT) is before


def test_the_time_limit_is_kept_on_a_clock_where_an_epoch_takes_ten_seconds(monkeypatch):
    class Clock:
        now = 0.0
        monotonic = staticmethod(lambda: Clock.now)

    tick = TimeLimitCallback.on_epoch_end

    def slowly(*arguments):
        Clock.now += 10
        tick(*arguments)

    monkeypatch.setattr(TimeLimitCallback, "on_epoch_end", slowly)
    for module in ("search", "training", "time_limit", "refitting"):
        monkeypatch.setattr(f"tfgnn_zoo.auto.{module}.time", Clock)
    result = zoo.train(teams(), time_limit=150, verbose=0).documents
    scores = result.scores
    assert 75 <= Clock.now <= 150 and "No graph" in scores["baselines"]
    assert scores["refit"]["row_count"] == 81 and result.run.recipe.epochs >= 30
    assert any(note.startswith("The time limit") for note in scores["notes"])


@pytest.mark.parametrize(
    ("large", "tried"),
    [(False, ["GraphSAGE", "No graph", "Propagated labels"]), (True, ["Propagated labels", "No graph"])],
)
def test_with_no_time_the_baselines_still_run_and_the_better_one_is_kept(only, monkeypatch, large, tried):
    monkeypatch.setattr(candidates, "is_large", lambda graph: large)
    only("GraphSAGE", "No graph", "APPNP with known labels", epochs=1)
    scores = zoo.train(teams(), time_limit=1e-3, verbose=0).documents.scores
    assert [run["name"] for run in scores["tried"]] == tried
    assert scores["test"]["accuracy"] >= scores["baselines"]["Label propagation"]["accuracy"]


def test_selection_uses_the_brier_score_unless_accuracy_differs_significantly():
    def create_trial(correct_count, brier, scores_unseen=True):
        validation = {"accuracy": correct_count / 100, "calibrated_brier": brier, "loss": brier}
        run = training.Run(
            None, None, None, {}, validation, 0, validation_correct=np.arange(100) < correct_count
        )
        return search.Trial(candidates.Candidate("", None, scores_unseen), run, None)

    ordered_pairs = [
        (create_trial(88, 0.1), create_trial(90, 0.2)),
        (create_trial(90, 0.2), create_trial(80, 0.1)),
        (create_trial(90, 0.2), create_trial(90, 0.1, scores_unseen=False)),  # A tie in accuracy.
    ]
    for better, worse in ordered_pairs:
        assert search.is_better(better, worse, "accuracy") and not search.is_better(worse, better, "accuracy")


def test_embedding_needs_no_labels(tmp_path):
    graph = zoo.read_tables(tables()[0])
    model = zoo.train(graph, "embed", verbose=0)
    model.save_to_preset(tmp_path / "model")
    scores, card = zoo.presets.scores(tmp_path / "model"), (tmp_path / "model" / catalog.CARD).read_text()
    assert scores["test"] == {} and scores["training_graph"]["walk_auc"] > 0.7
    assert "Test metric" not in card and "not a test score" in card
    vectors, team = model.embed(graph), graph.ids.astype(int) % 3
    similarity = vectors @ vectors.T - 99 * np.eye(len(team))
    assert (team[similarity.argmax(1)] == team).mean() > 0.95


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda graph: graph.with_labels(None), {}, "no labels"),
        (lambda graph: graph.with_labels(np.zeros(90, int)), {}, "same label"),
        (lambda graph: graph, {"task": "edge"}, "task must be one of"),
        (lambda graph: graph, {"time_limit": float("nan")}, "time_limit"),
        (lambda graph: graph.features, {}, "takes a Graph"),
    ],
)
def test_bad_input_is_refused(change, options, message):
    with pytest.raises(ValueError, match=message):
        zoo.train(change(teams()), **options)
