"""A trained model on tables other than its own, and what its user sees when that fails."""

import os
import sys
from pathlib import Path

import pandas as pd
import pytest
import tensorflow as tf
from typer.testing import CliRunner

import tfgnn_zoo as zoo
from tests.auto.graphs import tables
from tests.cli.test_commands import run
from tfgnn_zoo import cli, ops
from tfgnn_zoo.cli.data import _stack_numeric_columns
from tfgnn_zoo.presets import training
from tfgnn_zoo.presets.recipes import Recipe


@pytest.fixture(scope="module")
def featureless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("featureless")
    edges, nodes = tables()
    edges.to_csv(folder / "edges.csv", index=False)
    nodes.to_csv(folder / "nodes.csv", index=False)
    graph = zoo.read_tables(edges, nodes.drop(columns="age"), "team")
    recipe = Recipe(
        task={"class": "NodeClassifier"},
        encoder={"class": "GCN", "units": [4]},
        tables=dict(graph.table_options),
        node_split={"seed": 0},
        epochs=1,
    )
    training.save(*training.measure(recipe, [0], graph), folder / "model")
    return folder


@pytest.fixture
def predict(featureless, monkeypatch):
    monkeypatch.chdir(featureless)
    return lambda *more: run("predict", "model", "--edges", "edges.csv", *more)


def test_a_column_that_the_model_never_had_is_not_a_feature(predict):
    pd.read_csv("nodes.csv", dtype=str).drop(columns="age").to_csv("bare.csv", index=False)
    assert predict("--nodes", "nodes.csv") == predict("--nodes", "bare.csv")


def test_ignored_input_is_reported_with_its_flag(predict):
    nodes = pd.read_csv("nodes.csv", dtype=str)
    nodes.loc[0, "team"] = "unknown"
    nodes.to_csv("marked.csv", index=False, encoding="utf-16")
    with pytest.raises(ValueError, match="--encoding 'utf-16'"):
        predict("--nodes", "marked.csv")
    nodes.to_csv("marked.csv", index=False)
    with pytest.warns(zoo.tables.TableWarning, match="ignored the columns age.*--missing-label ''"):
        predict("--nodes", "marked.csv")


@pytest.mark.parametrize("flag", ["--nodes", "--edges"])
@pytest.mark.parametrize("command", [["predict", "model"], ["train", "--output", "model"]])
def test_a_repeated_table_flag_is_rejected(command, flag):
    result = CliRunner().invoke(cli.app, [*command, flag, "a.csv", f"{flag}=b.csv"])
    assert result.exit_code == 2 and "given 2 times" in result.output


def test_a_matrix_model_takes_vectors_and_reports_other_columns():
    nodes = pd.DataFrame({"id": ["a"], "x": [1], "city": ["Oslo"], "v": [[2, 3]], "flag": [True]})
    features = zoo.read_tables(pd.DataFrame({"source": ["a"], "target": ["a"]}), nodes).features
    with pytest.warns(zoo.tables.TableWarning, match=r"\['city'\] are ignored"):
        assert _stack_numeric_columns(features).tolist() == [[1, 2, 3, 1]]


def test_the_flag_that_an_error_names_is_there(predict):
    nodes = pd.read_csv("nodes.csv", dtype=str)
    pd.concat([nodes, nodes[:1].assign(team="blue")]).to_csv("twice.csv", index=False)
    with pytest.raises(ValueError, match="--keep 'first'"):
        predict("--nodes", "twice.csv")
    assert predict("--nodes", "twice.csv", "--keep", "first") == predict("--nodes", "nodes.csv")
    with pytest.raises(ValueError, match="name it with --label"):
        run("evaluate", "model", "--edges", "edges.csv")


@pytest.mark.parametrize(("label", "message"), [("age", "hold fractions"), ("teams", "validation accuracy")])
def test_a_recipe_refuses_another_kind_of_label(predict, label, message):
    nodes = pd.read_csv("nodes.csv", dtype=str)
    nodes.assign(teams=nodes.team + "|all").to_csv("more.csv", index=False)
    with pytest.raises(ValueError, match=message):
        run(*f"train --recipe model --edges edges.csv --nodes more.csv --label {label} --output x".split())


def test_output_replaces_neither_an_input_nor_a_pipe(predict):
    for output, message in (("./nodes.csv", "being read"), ("model", "is a folder")):
        with pytest.raises(ValueError, match=message):
            predict("--nodes", "nodes.csv", "--output", output)
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        predict("--output", "pipe")
        assert Path("pipe").is_fifo() and pipe.read() == predict()


def test_a_refusal_inside_keras_or_tensorflow_is_one_line(featureless, monkeypatch, capsys):
    def error_of_main():
        with pytest.raises(SystemExit, match="1"):
            cli.main()
        return capsys.readouterr().err

    monkeypatch.chdir(featureless)
    monkeypatch.setattr("warnings.formatwarning", None)  # So that it is put back.
    monkeypatch.setattr(
        sys, "argv", ["tfgnn-zoo", "predict", "gcn_cora", "--edges", "edges.csv", "--nodes", "nodes.csv"]
    )
    error = error_of_main()
    assert error.startswith("Error: The features have width 1") and error.count("\n") == 1
    refuse = tf.function(lambda number: ops.require(number > 0, "It must be positive.") and None)
    monkeypatch.setattr(cli, "app", lambda: refuse(tf.constant(0)))
    assert error_of_main() == "Error: It must be positive.\n"
