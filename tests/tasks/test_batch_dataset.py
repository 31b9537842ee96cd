import keras
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import tfgnn_zoo as zoo
from tests.tasks.cases import communities, functional_encoder

GRAPH = communities()
LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def test_each_pass_takes_every_training_node_in_a_fresh_but_seeded_order():
    def one_pass(dataset):
        seeds = []
        for (features, blocks), labels in dataset:
            seeds += blocks[-1].rows.numpy()[: len(labels)].tolist()
            np.testing.assert_array_equal(features, GRAPH.features[blocks[0].rows])
            np.testing.assert_array_equal(labels, GRAPH.labels[seeds[-len(labels) :]])
        return seeds

    dataset, same = (zoo.sampled_dataset(GRAPH, 8, [3, 2]) for _ in range(2))
    first = one_pass(dataset)
    assert sorted(first) == sorted(GRAPH.split["train"])
    assert one_pass(same) == first != one_pass(dataset)


def test_keras_trains_a_model_of_your_own_on_blocks():
    class Mine(keras.Model):
        def __init__(self):
            super().__init__()
            self.first, self.second = zoo.layers.GCNConv(8, "relu"), zoo.layers.SAGEConv(3)

        def call(self, inputs):
            features, (outer, inner) = inputs
            return self.second(self.first(features, outer), inner)

    graph, model = GRAPH.with_features(sp.csr_array(GRAPH.features)), Mine()
    model.compile(keras.optimizers.Adam(0.05), LOSS, metrics=["accuracy"])
    history = model.fit(zoo.sampled_dataset(graph, 8, [3, 2]), epochs=5, shuffle=False, verbose=0).history
    assert history["accuracy"][-1] > 0.8
    found = model.predict(zoo.sampled_dataset(graph, 8, [None, None], split="test", shuffle=False), verbose=0)
    features, adjacency = next(iter(graph.as_dataset()))[0]
    expected = model((features, [adjacency] * 2)).numpy()[graph.split["test"]]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_subgraphs_give_a_functional_model_the_loss_over_the_seeds():
    model = functional_encoder()
    model.compile(loss=LOSS)
    dataset = zoo.sampled_dataset(GRAPH, 60, subgraphs=zoo.sampling.KHop(2), split="validation")
    ((_, labels, weights),) = dataset
    assert not labels.numpy()[weights == 0].any()
    rows = GRAPH.split["validation"]
    logits = model(next(iter(GRAPH.as_dataset()))[0]).numpy()
    expected = float(LOSS(GRAPH.labels[rows], logits[rows]))
    assert model.evaluate(dataset, verbose=0) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("method", ["fit", "evaluate", "predict"])
def test_a_task_refuses_it_since_it_would_mistake_the_nodes(method):
    model = zoo.NodeClassifier(zoo.encoders.Lookup(4, ids=60), 3)
    with pytest.raises(ValueError, match="takes the graph itself"):
        getattr(model, method)(zoo.sampled_dataset(GRAPH, 8, subgraphs=zoo.sampling.KHop(1)))


def test_without_labels_every_node_is_a_seed_and_bad_arguments_are_refused():
    (((features, _),),) = zoo.sampled_dataset(zoo.Graph(GRAPH.adjacency), 60, [2])
    assert len(zoo.sampled_dataset(GRAPH, None, [2])) == 1
    assert features.shape == (60, 1)
    with pytest.raises(ValueError, match="Pass fanouts"):
        zoo.sampled_dataset(GRAPH, 8)
    with pytest.raises(ValueError, match="features are a table"):
        zoo.sampled_dataset(GRAPH.with_features(pd.DataFrame(GRAPH.features)), 8, [2])
