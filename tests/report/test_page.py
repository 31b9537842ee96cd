import re

import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.report.reports import drawn_texts, page, ready, sections
from tests.tasks.cases import communities, node_values, small_graphs
from tfgnn_zoo.report import embedding_plot, held_out

GRAPH = communities(24)
CLASSES = ["confusion", "calibration", "classes", "embeddings"]
PAIR = zoo.Graph.from_edges([0], [1], labels=[0, 1])


@pytest.mark.parametrize(
    ("task", "data", "options", "expected"),
    [
        (zoo.NodeClassifier, GRAPH, {"num_classes": 3}, CLASSES),
        (zoo.NodeClassifier, PAIR, {"num_classes": 2}, ["confusion", "precision-recall", *CLASSES[1:]]),
        (zoo.NodeClassifier, PAIR.with_labels([0, 0]), {"num_classes": 2}, CLASSES),
        (
            zoo.NodeClassifier,
            GRAPH.with_labels(np.eye(4)[GRAPH.labels]),
            {"num_classes": 4, "multi_label": True},
            ["precision-recall", *CLASSES[1:]],
        ),
        (zoo.NodeRegressor, node_values(24), {}, ["values", "embeddings"]),
        (zoo.NodeRegressor, GRAPH.with_labels(GRAPH.features), {"num_targets": 4}, ["values", "embeddings"]),
        (
            zoo.LinkPredictor,
            zoo.splits.edges(GRAPH),
            {},
            ["summary", "precision-recall", "calibration", "embeddings"],
        ),
        (zoo.LinkPredictor, zoo.splits.edges(PAIR, 0, 0), {}, ["summary", "embeddings"]),
        (zoo.NodeEmbedder, zoo.Graph.from_edges([], [], num_nodes=1), {}, ["embeddings"]),
    ],
)
def test_each_kind_of_model_gets_the_sections_that_apply(task, data, options, expected):
    html = page(ready(task, data, **options), data)
    assert sections(html) == expected
    assert ("one unlinked pair for each linked pair" in html) == (task is zoo.LinkPredictor)


def test_the_best_baseline_is_best_in_the_metrics_own_direction():
    graph = node_values(24)
    scores = {
        "ours": {"rmse": 2.5, "r2": 0.5},
        "poor": {"rmse": 5},
        "close": {"rmse": 3},
        "lost": {"rmse": np.nan},
    }
    html = page(ready(zoo.NodeRegressor, graph), graph, scores=scores, history={"loss": [2, 1]})
    assert re.findall("<b>(.*?)</b>.*?<bdi>(.*?)</bdi>", html) == [("2.5", "ours"), ("3", "close")]
    assert re.findall(r'style="width: (.*?)%', html) == ["50.0", "100.0", "60.0", "0"]
    assert "learning" in sections(html)


def test_answers_that_are_not_from_a_test_set_say_so():
    graph = GRAPH.with_split(train=range(12), validation=range(12, 24), test=[])
    html = page(ready(zoo.NodeClassifier, graph, 3), graph)
    assert "12 validation nodes. There is no test set" in " ".join(html.split())


def test_many_nodes_are_sampled_and_many_classes_cut_short(monkeypatch):
    monkeypatch.setattr(held_out, "MAX_ROWS", 50)
    monkeypatch.setattr(embedding_plot, "MAX_NODES", 40)
    graph = communities(400).with_labels(np.arange(400) % 100, [f"class\0{number}" for number in range(100)])
    graph = graph.with_split(test=range(400))
    html = page(ready(zoo.NodeClassifier, graph, 100), graph)
    assert "a random 50 of 400 test nodes" in " ".join(html.split())
    assert "a random 40 of the 400 nodes" in html
    assert html.count("<th>class\ufffd") == 100
    assert 12 <= sum(text.startswith("class") for text in drawn_texts(html)) <= 22


def test_a_model_of_whole_graphs_is_refused():
    with pytest.raises(ValueError, match="not of a GraphClassifier"):
        page(zoo.GraphClassifier(zoo.encoders.GCN([4]), 3), small_graphs())
