import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from typer.testing import CliRunner

import tfgnn_zoo as zoo
from tfgnn_zoo.cli import app
from tfgnn_zoo.files import bundled

PRESET = "sage_mean_debian"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def run_process(*arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TF")}
    command = [Path(sys.executable).parent / "tfgnn-zoo", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=inherited | environment)


def test_the_main_job_prints_names_and_accuracy_and_no_noise(dataset):
    result = run_process("predict", PRESET)
    assert (result.returncode, result.stderr) == (0, "")
    header, first, *_, last = result.stdout.splitlines()
    assert header.split() == ["id", "prediction", "confidence", "label"]
    assert first.split()[0] in dataset("debian").ids
    assert float(last.removeprefix("Test accuracy: ")) == pytest.approx(
        zoo.presets.scores(PRESET)["test"]["accuracy"], abs=1e-3
    )


@pytest.mark.parametrize(("command", "shown"), [("--help", "predict"), ("list", PRESET)])
def test_help_and_list_do_not_import_tensorflow(command, shown):
    result = run_process(command, PYTHONPROFILEIMPORTTIME="1")
    assert shown in result.stdout
    assert "typer" in result.stderr and "tensorflow" not in result.stderr
    assert "matplotlib" not in result.stderr and "jinja2" not in result.stderr


def test_an_error_is_one_line():
    result = run_process("predict", "nothing_like_it")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Unknown preset") and result.stderr.count("\n") == 1


def test_tables_and_the_export_give_the_answer_that_python_does(dataset, tmp_path):
    graph, folder = dataset("debian"), bundled("datasets") / "debian"
    expected = zoo.NodeClassifier.from_preset(PRESET).predict(graph)
    tables = "--edges", folder / "edges.csv.gz", "--nodes", folder / "nodes.csv.gz"
    run("predict", PRESET, *tables, "--output", tmp_path / "out.csv")
    run("predict", PRESET, *tables, "--probabilities", "--output", tmp_path / "out.parquet")
    np.testing.assert_allclose(pd.read_parquet(tmp_path / "out.parquet").iloc[:, 3:], expected, atol=1e-6)
    written = pd.read_csv(tmp_path / "out.csv", keep_default_na=False)
    assert list(written) == ["id", "prediction", "confidence"]
    assert written.id.tolist() == graph.ids.tolist()
    assert written.prediction.tolist() == np.array(graph.class_names)[expected.argmax(1)].tolist()
    scores = json.loads(run("evaluate", PRESET, *tables, "--json"))
    assert scores.pop("row_count") == len(graph.split["test"])
    assert scores == pytest.approx(zoo.presets.scores(PRESET)["test"], abs=1e-3)

    run("export", PRESET, tmp_path / "served")
    loaded, (source, target, _) = tf.saved_model.load(str(tmp_path / "served" / "1")), graph.edges()
    answer = loaded.signatures["serving_default"](
        keywords=tf.constant(graph.features["keywords"].fillna("").tolist()),
        num_nodes=tf.constant([graph.num_nodes], tf.int64),
        source=tf.constant(source),
        target=tf.constant(target),
    )
    np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-5)


def test_a_recipe_trains_its_preset_again(tmp_path):
    run("train", "--recipe", PRESET, "--seed", 11, "--output", tmp_path / "again")
    accuracy = json.loads(run("evaluate", tmp_path / "again", "--json"))["accuracy"]
    assert accuracy == pytest.approx(zoo.presets.scores(PRESET)["test_mean"]["accuracy"], abs=0.015)
    assert zoo.presets.recipe(tmp_path / "again").seed == 11
    with pytest.raises(FileExistsError, match="already holds a preset"):
        run("train", "--recipe", PRESET, "--output", tmp_path / "again")
