"""Sampled training and inference in batches, held to the whole graph's results."""

from functools import partial

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.tasks.cases import communities, functional_encoder
from tfgnn_zoo import encoders, preprocessing, tensors

ENCODERS = {
    "gcn": lambda: encoders.GCN([5, 4], skip="residual", norm="layer"),
    "cheb": lambda: encoders.ChebNet([5, 4], order=[3, 1], lambda_max=1.5, skip="concat"),
    "appnp": lambda: encoders.APPNP([5, 4], hops=3),
    "sage": lambda: encoders.GraphSAGE([5, 5, 4], aggregator=["gcn", "pool", "mean"], skip="all"),
    "gat": lambda: encoders.GAT([3, 4], heads=[2, 1]),
    "gatv2": lambda: encoders.GATv2([3, 4], heads=[2, 1]),
    "gin": lambda: encoders.GIN([5, 4], hidden_units=4),
    "lstm": lambda: encoders.Lookup(4, encoders.GraphSAGE([4], aggregator="lstm", aggregator_units=3)),
    "table": lambda: encoders.Lookup(4),
}


def uneven(nodes=40, seed=0, **options):
    """Directed and weighted, with self loops and an isolated node."""
    rng = np.random.default_rng(seed)
    source, target = np.hstack([rng.integers(nodes - 1, size=(2, 2 * nodes)), [[1, 5], [1, 5]]])
    options = {"features": rng.normal(size=(nodes, 3)), "labels": np.arange(nodes) % 3} | options
    weight = rng.uniform(0.2, 1, len(source))
    graph = zoo.Graph.from_edges(source, target, weight=weight, merge="max", directed=True, **options)
    return graph.with_split(*np.split(rng.permutation(nodes), [8, 14]))


def randomized(model, graph):
    model.compile()
    model.adapt(graph)
    rng = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign(rng.normal(0, 0.5, weight.shape))
    return model


def step(model, fixed, batch):
    """Returns the predictions, the loss and its gradients, without dropout or shuffling."""
    with tf.GradientTape() as tape:
        labels, predictions, weights = model.forward(fixed, batch, training=False)
        loss = model.compute_loss(None, labels, predictions, weights)
    gradients = map(tf.convert_to_tensor, tape.gradient(loss, model.trainable_weights))
    return [np.sort(predictions, axis=0), loss, *gradients]


def assert_all_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=2e-5)


@pytest.mark.parametrize("name", ENCODERS)
def test_wide_fanouts_and_batched_inference_equal_the_whole_graph(name):
    graph = uneven()
    model = randomized(zoo.NodeClassifier(ENCODERS[name](), 3), graph)
    graph = graph.subgraph(np.random.default_rng(0).permutation(40))  # No longer in a table's order.
    rows = graph.split["train"]
    labels = model.labels_of(graph, rows)
    (batch,) = model.feed(graph, rows, (labels,), True, batch_size=8, fanouts=20).batches()
    whole = *model.preprocessed(graph), tf.constant(rows), (labels,)
    assert_all_close(step(model, (), batch), step(model, whole, ()))

    expected = model(model.inputs_of(graph)).numpy()
    assert_all_close([model.predict(graph, batch_size=16)], [expected])
    assert_all_close([model.predict(graph, nodes=[7, 0, 7], batch_size=16)], [expected[[7, 0, 7]]])


def test_sampled_training_learns_repeats_and_validates_exactly():
    graph, runs = communities(), []
    for _ in range(2):
        keras.utils.set_random_seed(0)
        model = zoo.NodeClassifier(encoders.GCN([8, 8], dropout=0.1, norm="batch"), 3)
        runs.append(model.fit(graph, epochs=10, batch_size=8, fanouts=[3, 2], verbose=0).history)
    assert runs[0] == runs[1]
    scores = model.evaluate(graph, "validation", return_dict=True)
    assert scores.pop("row_count") == len(graph.split["validation"])
    assert scores == pytest.approx({name: runs[1][f"val_{name}"][-1] for name in scores}, rel=1e-4)
    assert scores["accuracy"] > 0.8


def table(graph):
    frame = pd.DataFrame({"size": graph.features[:, 0], "words": np.resize(["a b", "b c", "c", "d"], 40)})
    return graph.with_features(frame)


@pytest.mark.parametrize(
    ("features", "layers"),
    [
        (table, lambda: [preprocessing.RowNormalize(), preprocessing.OneHotId(), preprocessing.Constant()]),
        (
            lambda graph: graph.with_features(None),
            lambda: [preprocessing.VirtualNode(), preprocessing.Degree()],
        ),
    ],
)
def test_preprocessing_and_known_labels_reach_batches(features, layers):
    graph = features(uneven())
    graph = graph.with_labels(graph.labels * 10.0)
    model = randomized(zoo.NodeRegressor(encoders.GCN([4]), preprocessing=layers(), known_labels=True), graph)
    (batch,) = model.plan(graph, fanouts=[50])[0].batches()
    expected = model(model.inputs_of(graph)).numpy()
    labels, predictions, _ = model.forward((), batch, training=False)
    assert_all_close([np.sort(predictions, 0)], [np.sort(expected[graph.split["train"]], 0)])
    assert_all_close([model.predict(graph, batch_size=16)], [expected])
    listed = model.prediction_table(graph, nodes=[9, 2])
    assert_all_close([listed["id"], listed["prediction"]], [[9, 2], expected[[9, 2], 0]])


@pytest.mark.parametrize("options", [{}, {"nodes": [1]}, {"batch_size": 8}])
def test_a_matrix_is_not_taken_for_encoded_columns(options):
    model = randomized(zoo.NodeClassifier(encoders.GCN([4]), 3), table(uneven()))
    with pytest.raises(ValueError, match="reads named columns"):
        model.predict(uneven(features=np.ones((40, model.feature_width))), **options)


@pytest.mark.parametrize("task", ["node", "embed", "link"])
def test_a_scoring_batch_size_keeps_every_score_off_the_whole_graph(task, monkeypatch):
    graph, encoder = communities(), encoders.GCN([4])
    data = zoo.splits.edges(graph) if task == "link" else graph
    kind = {"node": partial(zoo.NodeClassifier, num_classes=3), "embed": zoo.NodeEmbedder}.get(task)
    model = randomized((kind or zoo.LinkPredictor)(encoder), graph)
    model.scoring_batch_size = 32
    monkeypatch.setattr(model, "inputs_of", lambda _: pytest.fail("The whole graph was read."))
    assert model.evaluate(data) == pytest.approx(model.evaluate(data, batch_size=64), rel=1e-3)
    assert len(model.prediction_table(data))
    assert task == "embed" or model.calibrate(data) > 0


def test_a_seed_is_scored_only_without_its_label_and_other_labels_keep_their_mean():
    graph = communities()
    model = zoo.NodeClassifier(encoders.GCN([4]), 3, known_labels=True)
    batch = next(iter(model.plan(graph, batch_size=4, fanouts=[5])[0].batches()))
    features, blocks, *_ = batch
    flags = features.numpy()[:, 3]
    np.testing.assert_array_equal(flags, np.isin(blocks[0].rows, graph.split["train"]))
    seen = []
    model.encode = lambda features, *_: seen.append(features.numpy()) or tf.zeros([4, 4])
    weights = np.array([model.forward((), batch, training=True)[2] for _ in range(150)])
    assert (weights > 0).any()
    assert not np.array(seen)[:, :4, :4][weights > 0].any()
    np.testing.assert_allclose(np.mean(seen, 0)[:, 3], flags, atol=0.3)


def test_a_sampled_gcn_sum_is_unbiased():
    graph, rng = uneven(nodes=12), np.random.default_rng(0)
    graph = graph.with_edges(*np.nonzero(rng.random((12, 12)) < 0.6))
    assert 0 < np.count_nonzero(graph.adjacency.diagonal()) < 12
    layer = zoo.layers.GCNConv(2)
    expected = layer(graph.features, graph.adjacency)
    # Each copy of the graph is a draw of its own.
    copies = zoo.disjoint_union([graph] * 4000)
    (block,) = zoo.sampling.NeighborSampler(copies).blocks(np.arange(copies.num_nodes), [2])
    draws = layer(copies.features, tensors.to_block(block)).numpy().reshape(4000, 12, 2)
    assert draws.std(0).mean() > 0.1
    assert (abs(draws.mean(0) - expected) < 4 * draws.std(0) / 4000**0.5 + 1e-4).numpy().all()


def test_a_few_nodes_read_only_the_rows_that_reach_them(monkeypatch):
    features = np.random.default_rng(0).normal(size=(50, 3))
    path = zoo.Graph.from_edges(range(49), range(1, 50), features=features, labels=np.arange(50) % 2)
    model = zoo.NodeClassifier(encoders.GCN([4, 4]), 2, preprocessing=[preprocessing.RowNormalize()])
    expected, read, gathered = randomized(model, path)(model.inputs_of(path)), set(), tensors.gathered
    monkeypatch.setattr(tensors, "gathered", lambda matrix, rows: read.update(rows) or gathered(matrix, rows))
    monkeypatch.delattr(tensors, "features_of")
    assert_all_close([model.predict(path, nodes=[20])], [expected[20:21]])
    list(model.plan(path.with_split(train=[30]), fanouts=[2, 2])[0].batches())
    assert read == {*range(18, 23), *range(28, 33)}


def test_an_encoder_of_your_own_trains_and_predicts_on_subgraphs():
    graph = communities()
    model = zoo.NodeClassifier(functional_encoder(), 3, preprocessing=[preprocessing.EdgeDropout(0.1)])
    walks = zoo.sampling.RandomWalks()
    history = model.fit(graph, epochs=12, batch_size=16, subgraphs=walks, verbose=0).history
    assert history["val_accuracy"][-1] > 0.8
    # One hop more than the encoder makes completes the degrees.
    found = model.predict(graph, batch_size=7, subgraphs=zoo.sampling.KHop(2))
    assert_all_close([found], [model(model.inputs_of(graph))])


def test_an_embedder_takes_every_walk_once_and_scores_alike_in_batches():
    graph = communities()
    model = randomized(zoo.NodeEmbedder(encoders.GraphSAGE([8])), graph)
    walks = model._walk(graph, np.random.default_rng(0))
    model._walk = lambda *_: walks
    whole = model.plan(graph)[0]
    (batch,) = model.plan(graph, batch_size=60)[0].batches()
    assert_all_close(step(model, (), batch)[1:], step(model, whole.fixed, *whole.batches())[1:])
    expected = model.evaluate(graph, return_dict=True)
    totals = [
        float(step(model, (), batch)[1]) * np.count_nonzero(batch[3][:, :5])
        for batch in model.plan(graph, batch_size=25)[0].batches()
    ]
    assert sum(totals) / walks[1].sum() == pytest.approx(expected["loss"], rel=1e-4)
    assert model.evaluate(graph, batch_size=25, return_dict=True) == pytest.approx(expected, rel=1e-3)


def test_what_cannot_be_sampled_is_refused():
    graph, gcn = communities(), lambda **options: zoo.NodeClassifier(encoders.GCN([4, 4]), 3, **options)
    inputs = [keras.Input((4,)), keras.Input((None,), sparse=True)]
    with_a_table = keras.Model(inputs, encoders.Lookup(4, ids=60)(inputs))
    for model, options, message in [
        (gcn(), {"fanouts": [5]}, "makes 2 hops"),
        (gcn(), {"fanouts": [5, 0]}, "fanouts must list"),
        (gcn(), {"batch_size": 0}, "batch_size must be"),
        (gcn(), {"fanouts": 5, "subgraphs": zoo.sampling.KHop(2)}, "not both"),
        (gcn(), {"subgraphs": "k_hop"}, "subgraphs must be"),
        (gcn(), {"subgraphs": lambda sampler, seeds, rng: np.arange(60)}, "seeds first"),
        (gcn(preprocessing=[preprocessing.EdgeDropout(0.1)]), {"fanouts": 5}, "EdgeDropout needs"),
        (zoo.NodeClassifier(with_a_table, 3), {"subgraphs": zoo.sampling.KHop(1)}, "given no ids"),
        (zoo.NodeClassifier(functional_encoder(), 3), {"fanouts": [5]}, "no `hops`"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(graph, verbose=0, **options)
    with pytest.raises(ValueError, match="no `hops`"):
        model.predict(graph, batch_size=8)
    for nodes, message in [([60], "out of range"), ([], "one or more"), (graph.labels == 0, "whole row")]:
        with pytest.raises(ValueError, match=message):
            model.embed(graph, nodes=nodes)


def test_sampled_inference_repeats_from_call_to_call():
    graph = uneven()
    model = randomized(zoo.NodeClassifier(encoders.GraphSAGE([8], aggregator="lstm"), 3), graph)
    first, second = (model.predict(graph, batch_size=16, subgraphs=zoo.sampling.KHop([1])) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first, model.predict(graph)), "The sample should have left neighbours out."
