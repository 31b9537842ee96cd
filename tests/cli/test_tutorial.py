"""Runs the commands of docs/your-data.md, on a small part of the tables that they name."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import tfgnn_zoo as zoo
from tests.auto.graphs import tables
from tfgnn_zoo.auto import candidates
from tfgnn_zoo.cli import app

ROOT = Path(__file__).parents[2]


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_tutorial(tmp_path, monkeypatch):
    folder = Path("datasets/debian")
    edges, nodes = (
        pd.read_csv(ROOT / folder / f"{name}.csv.gz", keep_default_na=False) for name in ("edges", "nodes")
    )
    sources = nodes.id[nodes.section.isin(["graphics", "hamradio"]) & nodes.id.between("f", "h")]
    edges = edges[edges.source.isin(sources)]
    nodes = nodes[nodes.id.isin(edges.values.ravel())]
    for name, count in (("for_nodes", 2), ("for_links", 1)):  # Each recipe takes seconds to trace.
        listed = getattr(candidates, name)
        monkeypatch.setattr(candidates, name, lambda *given, f=listed, n=count: f(*given)[:n])
    monkeypatch.chdir(tmp_path)
    folder.mkdir(parents=True)
    edges.to_csv(folder / "edges.csv.gz", index=False)
    nodes.to_csv(folder / "nodes.csv.gz", index=False)

    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/your-data.md").read_text(), re.DOTALL)
    commands = [shlex.split(line) for line in "".join(blocks).replace("\\\n", " ").splitlines()]
    printed = [run(*command[1:]) for command in commands if command[0] == "tfgnn-zoo"]

    assert "text: keywords" in printed[0] and Path("sections/report.html").exists()
    scores = zoo.presets.scores("sections")
    assert f"accuracy: {scores['test']['accuracy']:.4f}" in printed[2]
    assert Path("sections-again/report.html").exists()
    assert zoo.presets.scores("sections-again")["test"] == pytest.approx(scores["test"], abs=1e-4)
    predictions = pd.read_csv("predictions.csv").merge(nodes).query("split == 'test'")
    assert (predictions.prediction == predictions.section).mean() == pytest.approx(scores["test"]["accuracy"])
    assert pd.read_csv("vectors.csv").id.tolist() == nodes.id.tolist()
    suggestions = pd.read_csv("suggestions.csv")
    assert suggestions["rank"].tolist() == list(range(1, 11))
    assert suggestions.probability.is_monotonic_decreasing
    assert not suggestions.target.isin(edges.target[edges.source == "gimp"]).any()
    assert "Adamic–Adar" in zoo.presets.scores("dependencies")["baselines"]


def test_flags_are_saved_and_new_tables_may_lack_the_label_and_what_was_ignored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges, nodes = tables()
    edges.set_axis(["a", "b"], axis=1).to_csv("edges.csv", index=False)
    nodes.assign(copy=nodes.team, zone=[1, 2] * 45).to_csv("nodes.csv", index=False)
    nodes.drop(columns="team").assign(zone=3)[::-1].to_csv("new.csv", index=False)
    flags = (
        "--source b --target a --directed --label team --ignore copy --kind zone=category --time-limit 0.1"
    )
    train = ["train", "--edges", "edges.csv", "--nodes", "nodes.csv", *flags.split(), "--output", "model"]
    run(*train)
    model = zoo.NodeClassifier.from_preset("model")
    assert model.directed and model.columns.kinds == {"age": "number", "zone": "category"}

    with pytest.warns(UserWarning, match="before the refit"):
        scores = json.loads(
            run("evaluate", "model", "--edges", "edges.csv", "--nodes", "nodes.csv", "--json")
        )
    assert scores == pytest.approx(zoo.presets.scores("model")["test"], abs=1e-5)
    assert run("predict", "model", "--edges", "edges.csv", "--nodes", "new.csv").splitlines()[1][:4] == "089,"
    with pytest.raises(FileExistsError, match="already holds a preset"):
        run(*train)
    with pytest.raises(ValueError, match="needs a link model"):
        run("recommend", "model", "--edges", "edges.csv")
    with pytest.raises(ValueError, match="Pass them as --edges"):
        run("train", "--recipe", "model", "--output", "again")


def test_the_output_may_be_a_url_and_the_checkpoint_may_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables(nodes=30)[0].to_csv("edges.csv", index=False)
    train = ["train", "--edges", "edges.csv", "--task", "embed", "--time-limit", 0.1]
    assert "Saved to ram://trained/model." in run(*train, "--output", "ram://trained/model")
    assert zoo.NodeEmbedder.from_preset("ram://trained/model").lookup
    with pytest.raises(ValueError, match="--checkpoint must be a local"):
        run(*train, "--output", "model", "--checkpoint", "ram://trained/checkpoint")
    assert [path.name for path in tmp_path.iterdir()] == ["edges.csv"]


@pytest.mark.parametrize(
    ("nodes", "flags", "message"),
    [
        ("id,label\na,x\nb,y\na,y\n", "", "pass --keep 'first' or --keep 'last'"),
        ("id,label,split\na,x,train\nb,y,later\n", "", "pass --no-split"),
        ("id,age\na,1\nb,2\n", "", "no label to predict"),
        ("id,label\na,x\nb,y\n", "--kind label", "COLUMN=KIND"),
        ("id,label\na,x\nb,y\n", "--weight w --no-weight", "not both"),
        ("id,label\na,x\nb,y\n", "--time-limit 0", "--time-limit must"),
        ("id,label\na,x\nb,y\n", "--recipe gcn_cora --task link", "Leave out --task"),
    ],
)
def test_errors_name_flags(nodes, flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("edges.csv").write_text("source,target\na,b\n")
    Path("nodes.csv").write_text(nodes)
    with pytest.raises(ValueError, match=message):
        run("train", "--edges", "edges.csv", "--nodes", "nodes.csv", *flags.split(), "--output", "model")
