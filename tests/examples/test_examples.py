"""Runs each program in examples/ to the end, offline, and checks what it found."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TFGNN_ZOO_DATA", raising=False)
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")


def test_every_example_has_a_test():
    assert [path.name for path in EXAMPLES.glob("*.py") if f"test_{path.stem}" not in globals()] == []


def test_pretrained_encoder(run):
    found = run("pretrained_encoder")
    graph, model = found["graph"], found["model"]
    test = graph.labelled_rows("test")
    (inputs, _, _), *_ = found["dataset"]("test")
    logits = model(inputs).numpy()
    assert found["accuracy"] == pytest.approx(np.mean(logits[test].argmax(1) == graph.labels[test]), abs=1e-3)
    assert found["accuracy"] > 0.5 > 3 * np.bincount(graph.labels[test]).max() / len(test)

    without_names = model((*inputs[:2], tf.fill(inputs[2].shape, ""))).numpy()
    assert np.mean(without_names[test].argmax(1) == graph.labels[test]) < found["accuracy"]
    untouched = zoo.LinkPredictor.from_preset("sage_mean_link_debian").embed(graph)
    np.testing.assert_allclose(found["backbone"](inputs[:2]), untouched, atol=1e-4)


def test_tables_to_export(run):
    found = run("tables_to_export")
    graph = found["graph"]
    assert list(graph.ids) == list(found["ids"])
    assert graph.features["Monthly Bill"].mean() == pytest.approx(40, abs=2)
    assert found["model"].evaluate(graph, return_dict=True)["accuracy"] > 0.75
    assert found["verdicts"] == ["yes", "no"]


def test_recommend_items(run):
    found = run("recommend_items")
    assert found["scores"]["auc"] > 0.8
    watched = found["viewings"].groupby("user")["movie"].agg(set)
    liked = []
    for user, genre, films in zip(found["users"], found["likes"], found["films"], strict=True):
        assert len(films) == 5 and set(films) <= set(found["viewings"]["movie"]) - watched[user]
        liked += [film.startswith(genre) for film in films]
    assert np.mean(liked) > 0.85  # A fifth by chance.


def test_new_layer(run):
    found = run("new_layer")
    expected = found["model"].predict(found["graph"])
    assert found["accuracy"] > 0.9 and found["ridge"] == ["slope", "peak", "slope"]
    np.testing.assert_allclose(found["loaded"].predict(found["graph"]), expected, atol=1e-6)
    signatures = found["export"].signatures
    stored = signatures["lookup"](ids=tf.constant(["7", "0"]))
    np.testing.assert_allclose(stored["probabilities"], expected[[7, 0]], atol=1e-5)
    heights = tf.constant(found["height"][0] + [[1], [-1]], tf.float32)
    new = signatures["new_nodes"](features=heights, neighbors=tf.constant([["0"], ["0"]]))
    assert new["classes"].numpy().tolist() == [b"peak", b"slope"]
