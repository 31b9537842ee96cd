import numpy as np
import pytest

import tfgnn_zoo as zoo
from tfgnn_zoo.presets import training
from tfgnn_zoo.presets.recipes import Recipe


def test_a_barely_trained_model_chosen_by_auc_does_not_lean_to_the_rare_class():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(600, 4))
    graph = zoo.Graph.from_edges(
        *rng.integers(600, size=(2, 900)), num_nodes=600, features=features, labels=features[:, 0] > 1.2
    )
    recipe = Recipe(
        task={"class": "NodeClassifier"},
        encoder={"class": "GraphSAGE", "units": [8], "activate_output": True},
        node_split={"seed": 0},
        monitor="auc",
        watch_loss=True,
        epochs=1,
    )
    run = training.train(recipe, graph)
    rows = run.data.split["validation"]
    chances, rate = run.model.predict(run.data)[rows, 1], graph.labels[rows].mean()
    assert chances.mean() == pytest.approx(rate, abs=0.02)
    scores = run.model.evaluate(run.data, split="validation", return_dict=True)
    assert scores["accuracy"] >= 1 - rate - 0.02
    assert scores["auc"] == pytest.approx(run.validation["auc"], abs=1e-3)
