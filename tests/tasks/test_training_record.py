"""Labels and edges are random here, so any score above chance is a score on training data."""

import keras
import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.tasks.links.graphs import random_graph

pytestmark = pytest.mark.filterwarnings("ignore:The model was trained on", "ignore:An earlier fit")
NODE_COUNT = 600


def create_graph(seed=0, ids=None, node_count=NODE_COUNT):
    rng = np.random.default_rng(seed)
    ends, features = rng.integers(node_count, size=(2, 6 * node_count)), rng.normal(size=(node_count, 60))
    features[: node_count // 30] = features[-(node_count // 30) :]  # Real tables have duplicates.
    return zoo.Graph.from_edges(*ends, features=features, labels=rng.integers(2, size=node_count), ids=ids)


def create_copies(graph, rng, can_rename=True):
    """Returns subgraphs, and grown, relabelled and edited copies, by name."""
    order, ends = rng.permutation(NODE_COUNT), np.stack(graph.edges()[:2])
    shuffled, labels = graph.subgraph(order), graph.labels.copy()
    labels[order[:3]] ^= 1
    new_ends = rng.integers(NODE_COUNT, size=(2, 8 * NODE_COUNT))
    noisy_features = graph.features + 0.01 * rng.normal(size=graph.features.shape)
    copies = {
        "same": graph,
        "reordered": shuffled,
        "subgraph": graph.subgraph(order[:400]),
        "more edges": graph.with_edges(*np.hstack([ends, new_ends])),
        "fewer edges": graph.with_edges(*ends[:, ::2]),
        "other edges and labels": graph.with_edges(*new_ends).with_labels(labels),
        "other features and labels": graph.with_features(noisy_features).with_labels(labels),
        "other features and edges": graph.with_features(noisy_features).with_edges(*new_ends),
    }
    nodes = {"features": shuffled.features, "labels": shuffled.labels}
    renamed = {
        "renumbered": zoo.Graph(shuffled.adjacency, **nodes),
        "renamed": zoo.Graph(shuffled.adjacency, **nodes, ids=[f"x{row}" for row in range(NODE_COUNT)]),
        "renumbered, with other features": zoo.Graph(
            shuffled.adjacency, features=shuffled.features.round(2), labels=shuffled.labels
        ),
        "renumbered subgraph": zoo.Graph(
            shuffled.adjacency[:400][:, :400], **{name: values[:400] for name, values in nodes.items()}
        ),
        "more nodes": zoo.disjoint_union([graph, create_graph(seed=9, node_count=200)]),
    }
    return copies | renamed if can_rename else copies


def check_scores_are_at_chance(model, metric, datasets, standard_deviation):
    scored = set()
    for name, data in datasets.items():
        try:
            scores = model.evaluate(data, return_dict=True)
        except ValueError as error:
            assert "unrelated=True" in str(error), name
        else:
            assert scores[metric] < 0.5 + 3.5 * standard_deviation / scores["row_count"] ** 0.5, name
            scored.add(name)
    return scored


def fit_memorizer(graph, **options):
    keras.utils.set_random_seed(0)
    model = zoo.NodeClassifier(zoo.encoders.APPNP([128, 64], hops=0), 2, **options)
    model.fit(graph, epochs=60, verbose=0)
    return model


@pytest.mark.parametrize("ids", [None, [f"n{row}" for row in range(NODE_COUNT)]], ids=["numbers", "names"])
def test_node_scores_on_copies_of_the_training_graph_are_at_chance_or_refused(ids, tmp_path):
    graph = create_graph(ids=ids)
    fit_memorizer(zoo.splits.nodes(graph)).save_to_preset(tmp_path / "model")
    model = zoo.NodeClassifier.from_preset(tmp_path / "model")
    assert model.evaluate(zoo.splits.nodes(graph), "train", return_dict=True)["accuracy"] > 0.97
    copies = create_copies(graph, np.random.default_rng(1))
    resplit = {f"{name}, re-split": zoo.splits.nodes(copy, seed=1) for name, copy in copies.items()}
    assert check_scores_are_at_chance(model, "accuracy", copies | resplit, 0.5) >= set(copies)


@pytest.mark.parametrize("uses_ids", [True, False], ids=["embedding table", "features"])
def test_link_scores_on_copies_of_the_training_graph_are_at_chance_or_refused(uses_ids, tmp_path):
    keras.utils.set_random_seed(0)
    graph = create_graph()
    split = zoo.splits.edges(graph)
    encoder = zoo.encoders.Lookup(64) if uses_ids else zoo.encoders.APPNP([256, 64], hops=0)
    model = zoo.LinkPredictor(encoder, "dot")
    model.compile(keras.optimizers.Adam(0.05 if uses_ids else 0.01))
    model.fit(split, epochs=120, verbose=0, validation_freq=120)
    model.save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    memorized = (model.predict(graph, pairs=pairs) for pairs in (split.train, split.negatives("test")))
    assert zoo.metrics.auc(*memorized) > 0.85
    copies = create_copies(graph, np.random.default_rng(1), can_rename=not uses_ids)
    resplit = {f"{name}, re-split": zoo.splits.edges(copy, seed=1) for name, copy in copies.items()}
    assert check_scores_are_at_chance(model, "auc", copies | resplit, 6**-0.5) >= set(copies)


def fit_without_steps(model, data, **options):
    model.fit(data, epochs=0, verbose=0, **options)
    return model


def create_classifier(encoder=None, **options):
    return zoo.NodeClassifier(encoder or zoo.encoders.GCN([4]), 2, **options)


SMALL = zoo.splits.nodes(create_graph(node_count=100))
RESPLIT = zoo.splits.nodes(SMALL, seed=1)


def test_an_unrelated_graph_is_scored_whole():
    model, other = fit_without_steps(create_classifier(), SMALL), create_graph(seed=1, node_count=100)
    expected = np.mean(model.predict(other).argmax(axis=1) == other.labels)
    scores = model.evaluate(other, return_dict=True)
    assert (scores["accuracy"], scores["row_count"]) == (pytest.approx(expected), 100)
    assert model.evaluate([SMALL, other], return_dict=True)["row_count"] == 20


def test_the_record_covers_every_fit_a_teacher_and_a_shared_encoder():
    first = fit_without_steps(create_classifier(), SMALL)
    models = [
        fit_without_steps(fit_without_steps(create_classifier(), SMALL), RESPLIT),
        fit_without_steps(create_classifier(), RESPLIT, teacher=first),
        fit_without_steps(create_classifier(), [SMALL, create_graph(seed=1, node_count=30)]),
        fit_without_steps(create_classifier(), SMALL.as_dataset()),
        fit_without_steps(create_classifier(first.encoder), RESPLIT),
    ]
    for model in models:
        for data in RESPLIT, [RESPLIT], RESPLIT.as_dataset("test"):
            with pytest.raises(ValueError, match="was trained on .* test nodes"):
                model.evaluate(data)


def test_a_second_fit_does_not_validate_on_rows_that_the_first_trained_on():
    model = fit_without_steps(create_classifier(), SMALL)
    with pytest.warns(UserWarning, match="An earlier fit trained on"):
        history = model.fit(RESPLIT, epochs=1, verbose=0).history
    rows = np.setdiff1d(RESPLIT.split["validation"], SMALL.split["train"])
    expected = -np.log(model.predict(SMALL)[rows, SMALL.labels[rows]]).mean()
    assert history["val_loss"] == pytest.approx([expected], rel=1e-4)


def test_a_model_trained_on_every_row_gives_only_a_training_score_or_stored_scores(tmp_path):
    graph = SMALL.with_split()
    model = fit_without_steps(create_classifier(), graph)
    with pytest.raises(ValueError, match='split="train" for the training score'):
        model.evaluate(graph)
    assert model.evaluate(graph, "train", return_dict=True)["row_count"] == 100

    stored = {"loss": 0.7, "accuracy": 0.55, "row_count": 20}
    model.store_held_out_scores(graph, stored)
    model.save_to_preset(tmp_path / "model")
    model = zoo.NodeClassifier.from_preset(tmp_path / "model")
    with pytest.warns(UserWarning, match="before the refit"):
        assert model.evaluate(graph.subgraph(np.arange(100)[::-1]), return_dict=True) == stored
    for changed in graph.with_labels(1 - graph.labels), graph.with_edges([0], [1]), RESPLIT:
        with pytest.raises(ValueError, match="was trained on"):
            model.evaluate(changed)
    with pytest.raises(ValueError, match="was trained on"):
        fit_without_steps(model, graph).evaluate(graph)


def test_a_weights_file_holds_the_record(tmp_path):
    fit_without_steps(create_classifier(), SMALL).save_weights(tmp_path / "model.weights.h5")
    model = create_classifier()
    model.adapt(SMALL)
    model.load_weights(tmp_path / "model.weights.h5")
    assert model.evaluate(SMALL.with_split(), return_dict=True)["row_count"] == 20


def test_remember_split_false_saves_no_hash():
    model = fit_without_steps(create_classifier(remember_split=False), SMALL)
    assert not any(model.get_config()["training_record"].values())


def test_a_graph_classifier_refuses_its_training_graphs():
    members = np.arange(100).reshape(25, 4)
    graphs = zoo.splits.nodes(zoo.GraphCollection.from_subgraphs(SMALL, members, np.arange(25) % 2))
    model = fit_without_steps(zoo.GraphClassifier(zoo.encoders.GCN([4]), 2), graphs)
    assert model.evaluate(graphs.with_split(), return_dict=True)["row_count"] == 5
    with pytest.raises(ValueError, match="trained on 15 of the 15 labelled graphs"):
        model.evaluate(graphs[graphs.split["train"][::-1]].with_split())


def test_a_preset_knows_its_dataset():
    graph = zoo.datasets.load("debian")
    with pytest.raises(ValueError, match="was trained on .* test nodes"):
        zoo.NodeClassifier.from_preset("gcn_debian").evaluate(graph.with_split(test=graph.split["train"]))
    with pytest.raises(ValueError, match="was trained on .* test edges"):
        zoo.LinkPredictor.from_preset("gcn_link_debian").evaluate(zoo.splits.edges(graph, seed=5))


LINK_GRAPH = random_graph()
LINK_SPLIT = zoo.splits.edges(LINK_GRAPH)


def test_links_are_not_scored_on_edges_that_an_embedder_learned(tmp_path):
    embedder = fit_without_steps(zoo.NodeEmbedder(zoo.encoders.GCN([4])), LINK_GRAPH)
    embedder.save_to_preset(tmp_path / "vectors")
    for model in (
        zoo.LinkPredictor.around_preset(tmp_path / "vectors"),
        zoo.LinkPredictor(embedder.encoder),
        zoo.LinkPredictor(zoo.encoders.Lookup(4, embedder.encoder)),
    ):
        with pytest.raises(ValueError, match="An embedder learns from every edge"):
            model.fit(LINK_SPLIT)


def test_an_embedder_of_the_training_edges_is_accepted():
    encoder = fit_without_steps(zoo.NodeEmbedder(zoo.encoders.GCN([4])), LINK_SPLIT.train_graph).encoder
    model = fit_without_steps(zoo.LinkPredictor(encoder), LINK_SPLIT)
    assert model.evaluate(LINK_SPLIT, return_dict=True)["row_count"] == len(LINK_SPLIT.test)


def test_an_encoder_takes_its_record_along_unless_it_was_frozen():
    other, frozen = zoo.splits.edges(LINK_GRAPH, seed=1), zoo.encoders.GCN([4], trainable=False)
    encoder = fit_without_steps(zoo.LinkPredictor(zoo.encoders.GCN([4])), LINK_SPLIT).encoder
    with pytest.raises(ValueError, match="was trained on .* validation edges"):
        fit_without_steps(zoo.LinkPredictor(encoder), other)
    models = [fit_without_steps(zoo.LinkPredictor(frozen), split) for split in (LINK_SPLIT, other)]
    assert [[entry.split["seed"] for entry in model.training_record.edges] for model in models] == [[0], [1]]


def test_walk_auc_on_the_training_graph_is_named_a_training_score():
    model = fit_without_steps(zoo.NodeEmbedder(zoo.encoders.GCN([4])), SMALL.with_labels(None))
    assert list(model.evaluate(SMALL.with_labels(None), return_dict=True)) == [
        "loss",
        "train_walk_auc",
        "row_count",
    ]
    other = create_graph(seed=1, node_count=100).with_labels(None)
    assert list(model.evaluate(other, return_dict=True)) == ["loss", "walk_auc", "row_count"]
