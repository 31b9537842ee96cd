import dataclasses

import numpy as np
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.tasks.links.graphs import DECODERS, KINDS, fitted, new_model, random_graph
from tfgnn_zoo.tasks.links import supervision


def structural_layers():
    layers = zoo.preprocessing
    return [layers.Degree(), layers.ClusteringCoefficient(), layers.VirtualEdges(), layers.VirtualNode()]


def test_other_held_out_edges_change_no_trained_weight():
    split = zoo.splits.edges(random_graph(), validation=0.2, test=0.2)
    validation, test = np.split(np.unique(np.sort(split.negatives("test")), axis=0), [8])
    graph = split.train_graph.with_edges(*np.vstack([split.train, validation, test]).T)
    other = dataclasses.replace(split, graph=graph, validation=validation, test=test)
    first, second = (fitted(data, preprocessing=[zoo.preprocessing.Degree()]) for data in (split, other))
    assert first.history.history["val_loss"] != second.history.history["val_loss"]
    for ours, theirs in zip(first.get_weights(), second.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("kind", "encoder", "preprocessing"),
    [
        ("undirected", lambda: zoo.encoders.GCN([8, 8]), structural_layers),
        ("directed", lambda: zoo.encoders.GAT([8]), structural_layers),
        ("directed", lambda: zoo.encoders.GraphSAGE([8], aggregator="pool"), list),
        ("bipartite", lambda: zoo.encoders.Lookup(8, zoo.encoders.GraphSAGE([8])), list),
    ],
)
def test_a_step_predicts_as_if_its_supervised_edges_had_never_been_there(kind, encoder, preprocessing):
    split = zoo.splits.edges(random_graph(kind, edges=200), validation=0)
    model = new_model(encoder=encoder(), preprocessing=preprocessing())
    feed, _ = model.plan(split)
    (batch,) = feed.batches()
    labels, predictions, _ = model.forward(feed.fixed, batch, training=True)
    np.testing.assert_array_equal(labels[:, 0], np.repeat([1, 0], len(batch[0])))

    dense, (source, target) = split.train_graph.to_scipy().toarray(), batch[0].numpy().T
    dense[source, target] = dense[target, source] = 0
    expected = model.predict(split.graph.with_edges(*np.nonzero(dense)), pairs=tf.concat(batch, 0))
    np.testing.assert_allclose(predictions[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_epochs_draw_every_training_edge_and_non_edges_blind_to_the_held_out(kind):
    np.random.seed(0)
    split = zoo.splits.edges(random_graph(kind, nodes=15, edges=40), test=0.3)
    draw = supervision.epoch_batches(split, 1 / 3)
    positives, negatives = (
        {tuple(pair) for pair in np.vstack(part)}
        for part in zip(*(draw()[0] for _ in range(400)), strict=True)
    )
    assert positives == set(map(tuple, split.train))
    assert not positives & negatives
    assert negatives >= set(map(tuple, split.test))


@pytest.mark.parametrize("decoder", DECODERS)
def test_a_random_graph_scores_one_half(decoder):
    split = zoo.splits.edges(random_graph(nodes=400, edges=10_000), validation=0, test=0.3)
    model = fitted(split, decoder, zoo.encoders.GraphSAGE([16, 16]), epochs=40)
    # With 2,800 pairs of each kind, the standard error is 0.008.
    assert model.scorer(split, "test")()["auc"] == pytest.approx(0.5, abs=0.03)


def test_common_neighbors_find_the_cliques_of_a_featureless_graph():
    source, target = np.nonzero(np.kron(np.eye(12), np.ones((8, 8))))
    split = zoo.splits.edges(zoo.Graph.from_edges(source, target, num_nodes=96), validation=0, test=0.2)
    model = fitted(split, encoder=zoo.encoders.GraphSAGE([8]), epochs=150)
    assert model.scorer(split, "test")()["auc"] > 0.98


def test_wide_features_are_dropped_in_training_only_and_the_rate_is_saved():
    graph = random_graph(features=np.random.default_rng(0).random((30, 100)))
    model = new_model()
    feed, _ = model.plan(graph)
    (batch,) = feed.batches()
    for training in False, True:
        first, second = (model.forward(feed.fixed, batch, training)[1] for _ in range(2))
        assert np.array_equal(first, second) != training
    assert 0.8 < zoo.LinkPredictor.from_config(model.get_config()).dropout.rate <= 0.9
