import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

import tfgnn_zoo as zoo
from tests.tasks.links.graphs import DECODERS, KINDS, all_pairs, fitted, new_model, random_graph, untrained
from tfgnn_zoo.tasks.links import decoders, predictor


@pytest.fixture(scope="module")
def split():
    return zoo.splits.edges(random_graph(nodes=80, edges=700), validation=0.1, test=0.3, seed=3)


@pytest.fixture(scope="module")
def model(split):
    return fitted(split)


def test_evaluate_matches_scikit_learn_and_ranks_by_hand(model, split):
    def predict(pairs):
        return model.predict(split.train_graph, pairs=pairs)

    positive, negative = predict(split.test), predict(split.negatives("test"))
    labels, scores = np.repeat([1, 0], len(positive)), np.concatenate([positive, negative])
    ranking, table = split.ranking("test"), predict(all_pairs(split.graph)).reshape(80, 80)
    ranks = [
        1 + np.sum(table[source, ranking.targets[index]] > table[source, target])
        for (source, target), index in zip(ranking.positives, ranking.source_index, strict=True)
    ]
    expected = {
        "loss": log_loss(labels, scores),
        "auc": roc_auc_score(labels, scores),
        "average_precision": average_precision_score(labels, scores),
        "hits@100": np.mean(positive > np.sort(negative)[-100]),
        "mrr": np.mean(1 / np.array(ranks)),
        "row_count": len(positive),
    }
    assert model.evaluate(split, split="test", return_dict=True) == pytest.approx(expected, abs=1e-4)


def test_each_epoch_validates_without_mrr_and_without_hits_among_too_few_negatives(model, split):
    assert len(split.validation) < 100
    assert set(model.history.history) == {
        "loss",
        "val_loss",
        "val_auc",
        "val_average_precision",
    }


def test_a_preset_scores_its_own_split_of_a_graph_and_refuses_another(model, split, tmp_path):
    model.save_to_preset(tmp_path / "links")
    loaded = zoo.LinkPredictor.from_preset(tmp_path / "links")
    assert loaded.evaluate(split.graph) == pytest.approx(model.evaluate(split))
    for use in loaded.evaluate, loaded.fit:
        with pytest.raises(ValueError, match="was trained on .* edges.*seed=3"):
            use(zoo.splits.edges(split.graph, seed=4))
    with pytest.raises(ValueError, match="was trained on .* test edges"):
        zoo.LinkPredictor.around_preset(tmp_path / "links", "dot").evaluate(zoo.splits.edges(split.graph))
    other = random_graph(nodes=50, edges=200, seed=1)
    assert loaded.evaluate(other) == pytest.approx(model.evaluate(zoo.splits.edges(other)))


def test_fit_on_a_graph_makes_a_validation_split_and_keeps_to_it():
    graph = random_graph().with_split(train=[0], validation=[1], test=[2])
    model = fitted(graph)
    last = model.fit(graph, epochs=2, verbose=0).history["val_loss"][-1]
    assert model.evaluate(graph, return_dict=True)["loss"] == pytest.approx(last)
    with pytest.raises(ValueError, match="no test edges"):
        model.evaluate(graph, split="test")

    source, target, _ = graph.edges()
    changed = graph.with_edges(source[5:], target[5:])
    held_out = model.select_evaluation_data(graph, None)[0].validation
    assert "val_loss" in model.fit(changed, epochs=1, verbose=0).history
    remaining = model.select_evaluation_data(changed, "validation")[0].validation
    assert len(remaining) and set(map(tuple, remaining)) <= set(map(tuple, held_out))


@pytest.mark.parametrize(
    ("kind", "decoder"),
    [*((kind, DECODERS[2]) for kind in KINDS), ("directed", "dot"), ("undirected", "mlp")],
)
def test_recommend_is_the_top_of_predict_over_every_candidate(kind, decoder, monkeypatch):
    monkeypatch.setattr(predictor, "_RECOMMEND_CHUNK", 500)
    monkeypatch.setattr(decoders, "_CHUNK", 5000)
    graph = random_graph(kind)
    model = untrained(graph, decoder)
    rng = np.random.default_rng(0)
    model.decoder.set_weights([w + rng.normal(0, 0.1, w.shape) for w in model.decoder.get_weights()])
    table = model.predict(graph, pairs=all_pairs(graph)).reshape(30, 30)
    assert np.allclose(table, table.T, atol=1e-5) != graph.directed

    groups = np.arange(30) if graph.node_types is None else graph.node_types
    table[(graph.to_scipy().toarray() > 0) | (groups[:, None] == groups)] = 0
    nodes = np.array([*rng.permutation(30), 4, 4])
    rows, probabilities = model.recommend(graph, nodes, k=25)
    np.testing.assert_allclose(probabilities, -np.sort(-table[nodes])[:, :25], atol=1e-5)
    np.testing.assert_allclose(
        np.where(rows < 0, 0, table[nodes[:, None], rows.clip(0)]), probabilities, atol=1e-5
    )
    np.testing.assert_array_equal((rows >= 0).sum(axis=1), np.minimum((table[nodes] > 0).sum(axis=1), 25))


@pytest.mark.parametrize("directed", [False, True])
def test_featureless_users_are_recommended_the_items_of_their_own_taste(directed, tmp_path):
    rng = np.random.default_rng(0)
    users = rng.integers(80, size=700)
    items = 80 + 4 * rng.integers(15, size=700) + users % 4
    graph = zoo.Graph.from_edges(users, items, node_types=np.arange(140) >= 80, directed=directed)
    fitted(graph, encoder=zoo.encoders.GraphSAGE([16]), epochs=200).save_to_preset(tmp_path / "items")
    rows, _ = zoo.LinkPredictor.from_preset(tmp_path / "items").recommend(graph, np.arange(80), k=3)
    assert (rows >= 80).all()
    assert np.mean(rows % 4 == np.arange(80)[:, None] % 4) > 0.9


def test_empty_input_gives_empty_or_finite_output(model, split):
    assert model.predict(split.graph, pairs=[]).shape == (0,)
    assert model.recommend(split.graph, [], k=3).rows.shape == (0, 3)
    bare = split.graph.with_edges([], []).with_features(np.zeros((80, 4)))
    assert np.isfinite(model.predict(bare, pairs=[[0, 1], [2, 2]])).all()
    (rows,), _ = model.recommend(bare, [1], k=10**9)
    assert rows[:-1].tolist() == [0, *range(2, 80)]
    with pytest.raises(IndexError):
        bare.ids[rows]


def test_an_export_answers_as_predict_does_and_checks_the_pairs(tmp_path):
    frame = pd.DataFrame({"size": np.arange(30.0), "kind": list("abc") * 10})
    graph = random_graph("directed", features=frame)
    model = fitted(graph)
    saved = tf.saved_model.load(str(model.export(tmp_path)))
    source, target = (np.tile(ends, 2)[::-1] for ends in graph.edges()[:2])

    def serve(pair_source, pair_target):
        rows = {"source": source, "target": target, "pair_source": pair_source, "pair_target": pair_target}
        request = {
            name: tf.constant(values, tf.int64) for name, values in (rows | {"num_nodes": [30]}).items()
        }
        return saved.signatures["serving_default"](**request, **model.columns.tensors(frame))["probabilities"]

    pairs = all_pairs(graph)
    np.testing.assert_allclose(serve(*pairs.T), model.predict(graph, pairs=pairs), atol=1e-5)
    assert serve([], []).shape == (0,)
    for ends, message in (
        (([30], [0]), "pair_source holds"),
        (([0], [-1]), "pair_target holds"),
        (([0], []), "one length"),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            serve(*ends)


def test_a_plain_keras_encoder_trains_and_reloads(split, tmp_path):
    features, adjacency = keras.Input((4,)), keras.Input((None,), sparse=True)
    encoder = keras.Model([features, adjacency], zoo.layers.GATConv(4, heads=2)(features, adjacency))
    model = fitted(split, "mlp", encoder, epochs=30)
    losses = model.history.history["loss"]
    assert np.mean(losses[-5:]) < np.mean(losses[:5])
    model.save(tmp_path / "links.keras")
    loaded = keras.saving.load_model(tmp_path / "links.keras")
    np.testing.assert_allclose(*(each.predict(split.graph, pairs=split.test) for each in (model, loaded)))


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda model, split: model.predict(split.graph), "Pass pairs"),
        (lambda model, split: model.predict(split.graph, pairs=[[0, 80]]), "80, out of range"),
        (lambda model, split: model.predict(split.graph, pairs=[[0, 1, 2]]), "shape"),
        (lambda model, split: model.predict(split, pairs=[[0, 1]]), "train_graph"),
        (lambda model, split: model.predict(random_graph("directed"), pairs=[[0, 1]]), "undirected links"),
        (lambda model, split: model.recommend(split.graph, [-1]), "out of range"),
        (lambda model, split: model.recommend(split.graph, [0], k=0), "k must be"),
        (lambda model, split: model.evaluate(split, split="train"), "'validation' or 'test'"),
        (lambda model, split: model.fit([split.graph]), "one graph"),
        (lambda model, split: model.fit(split, supervised_share=1), "supervised_share"),
        (lambda model, split: new_model("cosine"), "decoder must be one of"),
        (lambda model, split: new_model().recommend(split.graph, [0]), "no weights"),
    ],
)
def test_bad_input_is_explained(model, split, use, message):
    with pytest.raises(ValueError, match=message):
        use(model, split)
