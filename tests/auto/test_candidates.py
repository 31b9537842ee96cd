import json
from dataclasses import asdict, replace

import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.auto.graphs import tables
from tfgnn_zoo.auto import candidates, scaling
from tfgnn_zoo.presets import Recipe, training
from tfgnn_zoo.presets.splitting import completed

GRAPH = completed(zoo.read_tables(*tables(), "team", directed=True))
FEATURES = {"none": None, "narrow": GRAPH.features, "wide": np.eye(90)}


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("listing", [candidates.for_nodes, candidates.for_links, candidates.for_embedding])
def test_every_recipe_is_plain_data_that_builds_and_says_truly_if_it_needs_ids(listing, features):
    graph = GRAPH.with_features(FEATURES[features])
    listed = listing(graph, {})
    assert len({candidate.name for candidate in listed}) == len(listed)
    for candidate in listed:
        model = training.build(Recipe(**json.loads(json.dumps(asdict(candidate.recipe)))), graph)
        model.adapt(graph)
        assert candidate.scores_unseen == (model.lookup is None)
        if not candidate.uses_edges:
            np.testing.assert_array_equal(model.embed(graph), model.embed(graph.with_edges([0], [1])))


@pytest.mark.parametrize(
    ("labels", "metric"),
    [
        (np.arange(90) % 2, "accuracy"),
        (np.arange(90) % 5 == 0, "auc"),
        (np.arange(90) == 0, "accuracy"),  # Validation has one class, and so no AUC.
        (np.arange(90) / 7, "rmse"),
        (np.arange(180).reshape(90, 2) / 7, "rmse"),
        (np.arange(180).reshape(90, 2) % 3 == 0, "f1"),
    ],
)
def test_the_metric_follows_from_the_labels(labels, metric):
    assert candidates.node_metric(completed(GRAPH.with_split().with_labels(labels))) == metric


def test_consistency_is_tried_only_where_few_nodes_have_a_class_and_the_whole_graph_fits(monkeypatch):
    def consistent(graph):
        listed, _ = scaling.fitted_to_memory(graph, candidates.for_nodes(graph, {}))
        return [candidate.recipe for candidate in listed if "consistency" in candidate.recipe.fit]

    many = GRAPH.with_features(FEATURES["wide"])
    few = many.with_split(many.split["train"][:8], many.split["validation"], many.split["test"])
    (recipe,) = consistent(few)
    assert len(training.train(replace(recipe, epochs=2), few).history["val_accuracy"]) == 2
    assert not consistent(many) and not consistent(few.with_labels(np.arange(90) / 7))
    monkeypatch.setenv("TFGNN_ZOO_MEMORY_GB", "1e-6")
    assert not consistent(few)


def test_a_dense_graph_holds_out_and_supervises_fewer_edges():
    source, target = np.triu_indices(600, 1)
    dense = zoo.Graph.from_edges(source[::2], target[::2], num_nodes=600)
    max_edge_count = 1.1 * candidates._MAX_NEIGHBOR_LOOKUPS / np.diff(dense.adjacency.indptr).mean()
    fractions = [
        candidates.choose_edge_fractions(dense)["validation"],
        *(candidate.recipe.fit["supervised_share"] for candidate in candidates.for_links(dense, {})),
    ]
    assert all(500 <= fraction * dense.num_edges <= max_edge_count for fraction in fractions)
    assert all(candidate.recipe.fit == {} for candidate in candidates.for_links(GRAPH, {}))
