import io
import subprocess
import sys
import time
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tfgnn_zoo as zoo
from tests.auto.graphs import tables
from tests.tasks.cases import communities
from tfgnn_zoo.auto import candidates, memory, scaling, time_limit
from tfgnn_zoo.cli import app
from tfgnn_zoo.presets import training
from tfgnn_zoo.tasks.encoding import EncodingModel


def leave_no_room(monkeypatch):
    monkeypatch.setenv(memory.OVERRIDE, "1e-6")
    monkeypatch.setattr(EncodingModel, "inputs_of", lambda *_: pytest.fail("The whole graph was read."))


def test_the_commands_sample_when_the_graph_does_not_fit_and_resume_after_a_kill(only, monkeypatch, tmp_path):
    only("GraphSAGE", epochs=400)
    for table, name in zip(tables(), ("edges.csv", "nodes.csv"), strict=True):
        table.to_csv(tmp_path / name, index=False)
    model, data = tmp_path / "model", ["--edges", tmp_path / "edges.csv", "--nodes", tmp_path / "nodes.csv"]

    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, [*arguments, *data])), catch_exceptions=False)

    with monkeypatch.context() as patch:
        leave_no_room(patch)
        train = ["train", "--label", "team", "--output", model]
        process = subprocess.Popen([Path(sys.executable).parent / "tfgnn-zoo", *train, *data])
        while process.poll() is None and not any(tmp_path.glob("model.checkpoint/train-*/checkpoint.npz")):
            time.sleep(0.05)
        process.kill()
        assert process.wait() == -9 and not model.exists()
        said = run(*train).stderr
        assert "samples neighbours" in said and "Resuming" in said
        assert sorted(path.name for path in tmp_path.iterdir()) == ["edges.csv", "model", "nodes.csv"]
        batched, scored = run("predict", model), run("evaluate", model)
    assert "in batches" in batched.stderr and "in batches" in scored.stderr
    assert zoo.presets.recipe(model).fit == {"batch_size": 32, "fanouts": [15, 10]}
    accuracy = zoo.presets.scores(model)["test"]["accuracy"]
    assert f"accuracy: {accuracy:.4f}" in scored.stdout
    whole = run("predict", model)
    assert not whole.stderr
    pd.testing.assert_frame_equal(
        *(pd.read_csv(io.StringIO(out.stdout)) for out in (batched, whole)), atol=1e-4
    )


@pytest.mark.parametrize("listing", [candidates.for_nodes, candidates.for_links, candidates.for_embedding])
@pytest.mark.parametrize("width", [0, 4, 100])
def test_every_recipe_has_a_sampled_form_and_is_left_alone_if_it_fits(listing, width, monkeypatch):
    graph = communities()
    graph = graph.with_features(graph.features.repeat(25, axis=1)[:, :width])
    listed = listing(graph, {})
    monkeypatch.setenv(memory.OVERRIDE, "1")
    assert scaling.fitted_to_memory(graph, listed) == (listed, None)
    monkeypatch.setenv(memory.OVERRIDE, str(1.01e-9 * memory.to_read_edges(graph)))
    sampled, reason = scaling.fitted_to_memory(graph, listed)
    assert sampled and "GB is available" in reason
    for candidate in sampled:
        assert training.build(candidate.recipe, graph).batching(**candidate.recipe.fit).size == 32


def test_the_clock_stops_a_sampled_epoch_midway_and_counts_no_step_as_set_up(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time_limit, "time", type("Time", (), {"monotonic": lambda: now[0]}))
    clock, model = time_limit.TimeLimitCallback(stop_time=50, deadline=100), keras.Model()
    clock.set_model(model)
    model.stop_training, steps = False, 0
    while not model.stop_training and steps < 100:
        now[0] += 3
        clock.on_train_batch_end(steps)
        steps += 1
    clock.on_epoch_end(0)
    assert (steps, clock.setup_seconds, clock.timed_out) == (17, 3, True)


def test_many_classes_drop_known_labels_and_then_are_refused(monkeypatch):
    nodes = np.arange(10_000)
    graph = zoo.Graph.from_edges(nodes, np.roll(nodes, 1), features=nodes[:, None] / 1e4, labels=nodes % 1000)
    graph = zoo.splits.nodes(graph)
    monkeypatch.setenv(memory.OVERRIDE, "0.2")
    fitted, _ = scaling.fitted_to_memory(graph, candidates.for_nodes(graph, {}))
    assert [candidate.name for candidate in fitted] == ["GraphSAGE", "No graph"]
    assert all(candidate.recipe.is_sampled for candidate in fitted)
    monkeypatch.setenv(memory.OVERRIDE, "0.05")
    with pytest.raises(ValueError, match="2,000 held-out nodes on 1,000 classes"):
        zoo.train(graph, verbose=0)


def test_text_that_cannot_be_tokenised_in_memory_is_refused(monkeypatch):
    edges, nodes = tables()
    graph = zoo.read_tables(edges, nodes.assign(notes="two words " * 4000), "team", kinds={"notes": "text"})
    monkeypatch.setenv(memory.OVERRIDE, "1")
    memory.check_text_fits(graph)
    monkeypatch.setenv(memory.OVERRIDE, "0.06")
    with pytest.raises(ValueError, match="ignore the column 'notes'"):
        zoo.train(graph, verbose=0)
