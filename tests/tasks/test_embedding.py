import keras
import numpy as np
import pytest
from scipy.special import log_expit
from sklearn.linear_model import LogisticRegression

import tfgnn_zoo as zoo
from tests.tasks.cases import communities
from tfgnn_zoo.encoders import GCN, Lookup
from tfgnn_zoo.sampling import walk_partners

GRAPH = communities()


def fitted(encoder, graph=GRAPH, epochs=3, **options):
    keras.utils.set_random_seed(0)
    model = zoo.NodeEmbedder(encoder, **options)
    model.fit(graph, epochs=epochs, verbose=0)
    return model


@pytest.mark.parametrize("temperature", [None, 0.5])
def test_the_loss_is_the_papers(temperature):
    model = fitted(GCN([8]), walk_length=3, num_negatives=2, temperature=temperature)
    z, (partners, met) = model.embed(GRAPH), walk_partners(GRAPH, 3, 2, seed=0)
    losses = [
        -log_expit(z[u] @ z[partners[u, step]]) - log_expit(-z[partners[u, 3:]] @ z[u]).sum()
        for u, step in np.argwhere(met)
    ]
    assert model.evaluate(GRAPH)[0] == pytest.approx(np.mean(losses), 1e-4)


def test_deepwalk_finds_communities_from_edges_alone():
    bare = GRAPH.with_features(None)
    model = fitted(Lookup(8), bare, epochs=100)
    vectors, train, test = model.embed(bare), GRAPH.split["train"], GRAPH.split["test"]
    accuracy = (
        LogisticRegression().fit(vectors[train], GRAPH.labels[train]).score(vectors[test], GRAPH.labels[test])
    )
    assert accuracy > 0.8
    assert model.evaluate(bare, return_dict=True)["accuracy"] == accuracy
    assert list(model.evaluate(bare.with_labels(None), return_dict=True)) == [
        "loss",
        "train_walk_auc",
        "row_count",
    ]


def test_labels_play_no_part_in_training():
    unlabelled = GRAPH.with_labels(None).with_split()
    np.testing.assert_array_equal(fitted(GCN([8])).embed(GRAPH), fitted(GCN([8]), unlabelled).embed(GRAPH))


def test_each_epoch_draws_anew():
    model = zoo.NodeEmbedder(GCN([8]))
    model.compile(keras.optimizers.SGD(0.0))
    assert len(set(model.fit(GRAPH, epochs=3, verbose=0).history["loss"])) == 3


@pytest.mark.parametrize("ends", [[], [1]])
def test_a_graph_with_nowhere_to_walk_is_refused(ends):
    with pytest.raises(ValueError, match="no edge between two nodes"):
        fitted(Lookup(4), zoo.Graph.from_edges(ends, ends, num_nodes=3))
