import re
import textwrap
from dataclasses import replace

import keras
import pytest

import tfgnn_zoo as zoo
from tests.small_graphs import communities
from tfgnn_zoo.presets import Recipe, papers, training
from tfgnn_zoo.presets.cards import model_card

NODES = Recipe(task={"class": "NodeClassifier"}, encoder={"class": "GCN", "units": [4]}, epochs=1)
LINKS = replace(
    NODES, task={"class": "LinkPredictor"}, edge_split={"validation": 0.05, "test": 0.1}, monitor="auc"
)


@pytest.mark.parametrize(
    ("recipe", "dataset", "expected"),
    [
        (NODES, "cora", [81.5]),
        (replace(NODES, encoder={"class": "GAT"}), "citeseer", [72.5]),
        (replace(NODES, encoder={"class": "APPNP"}), "pubmed", [82.7]),
        (NODES, "debian", []),
        (LINKS, "cora", [91.0]),
        (replace(LINKS, edge_split={"validation": 0.1, "test": 0.2}), "cora", [89.7]),
        (replace(LINKS, edge_split={"validation": 0.3, "test": 0.3}), "cora", []),
    ],
)
def test_a_published_figure_goes_with_its_own_task_encoder_data_and_split(recipe, dataset, expected):
    found = papers.figures_for(replace(recipe, dataset=dataset))
    assert [figure.scores[dataset] for figure in found] == expected


def test_a_card_states_the_facts_of_its_recipe_and_scores():
    run, scores = training.measure(NODES, [0], communities())
    scores |= {"cpu_seconds": 1234.4, "seeds": [0, 1, 2], "test_std": {"loss": 0.5, "accuracy": 0.0123}}
    on_cora = replace(NODES, dataset="cora")
    card = model_card("mine", run.model, on_cora, scores)
    facts = "McCallum", "MIT", "81.5% accuracy for GCN", "1,234 processor seconds", "± 0.0123", "(seeds: 3)"
    assert [fact for fact in facts if fact not in card] == []
    assert "distilled" not in card and "no published figure" not in card

    teacher = {"task": NODES.task, "encoder": {"class": "APPNP", "units": [4]}}
    card = model_card("mine", run.model, replace(on_cora, dataset="debian", teacher=teacher), scores)
    assert re.search("distilled.*`APPNP`", card) and "no published figure" in card


@pytest.mark.parametrize(
    "recipe",
    [
        NODES,
        LINKS,
        replace(NODES, task={"class": "NodeEmbedder"}, monitor=None),
        replace(NODES, task={"class": "GraphClassifier"}),
    ],
    ids=lambda recipe: recipe.task["class"],
)
def test_the_python_on_a_card_runs(recipe, tmp_path, monkeypatch):
    graph = communities()
    members = [range(start, start + 3) for start in range(20)]
    graphs = zoo.splits.nodes(zoo.GraphCollection.from_subgraphs(graph, members, [0, 1] * 10))
    data = graphs if recipe.task["class"] == "GraphClassifier" else graph
    monkeypatch.chdir(tmp_path)
    training.save(*training.measure(recipe, [0], data), "mine")
    lines = re.findall(r"^    (?!tfgnn-zoo).*", (tmp_path / "mine/README.md").read_text(), re.MULTILINE)
    names = {
        "zoo": zoo,
        "keras": keras,
        "graph": graph,
        "graphs": graphs,
        "your_classes": data.count_classes(),
    }
    exec(textwrap.dedent("\n".join(lines)), names)
    assert type(names["model"]).__name__ == recipe.task["class"]
