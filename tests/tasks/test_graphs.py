import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.tasks.cases import request_for, served, small_graphs
from tfgnn_zoo.encoders import GCN, GIN, GraphSAGE
from tfgnn_zoo.preprocessing import EdgeDropout, PageRank, VirtualNode

GRAPHS = small_graphs()


@pytest.fixture(scope="module")
def model():
    """Every part of it could let one graph see another."""
    keras.utils.set_random_seed(0)
    model = zoo.GraphClassifier(
        GraphSAGE([8, 8], aggregator=["lstm", "mean"], max_neighbors=2, norm="batch"),
        3,
        readout=["sum", "attention"],
        preprocessing=[VirtualNode(), PageRank(), EdgeDropout(0.1)],
    )
    model.fit(GRAPHS, epochs=2, batch_size=5, class_weight="balanced", verbose=0)
    return model


@pytest.fixture(scope="module")
def ask(model, tmp_path_factory):
    return served(model, tmp_path_factory.mktemp("export"))


def test_a_graphs_prediction_does_not_depend_on_its_company(model, ask):
    alone = np.vstack([model.predict(graph) for graph in GRAPHS])
    rows = [17, 3, 30]
    np.testing.assert_allclose(model.predict(GRAPHS), alone, atol=1e-5)
    np.testing.assert_allclose(model.predict([GRAPHS[row] for row in rows]), alone[rows], atol=1e-5)
    np.testing.assert_allclose(ask(request_for(GRAPHS[rows]))["probabilities"], alone[rows], atol=1e-5)
    test = GRAPHS.split["test"]  # Scoring takes its batches from the preprocessed collection.
    assert model.evaluate(GRAPHS)[0] == pytest.approx(-np.log(alone[test, GRAPHS.labels[test]]).mean(), 1e-4)


@pytest.mark.parametrize(
    ("graph_index", "message"),
    [
        ([0, 0], "graph of each node"),
        ([], "graph of each node"),
        ([1, 1, 2], "counting up from 0"),
        ([0, 0, 2], "without gaps"),
        ([0, 0, -1], "counting up"),
        ([0, 1, 1], "joins two graphs"),
    ],
)
def test_an_export_refuses_a_wrong_graph_index(ask, graph_index, message):
    request = request_for(zoo.Graph.from_edges([0], [1], features=np.ones((3, 4))))
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        ask(request | {"graph_index": graph_index})


def test_an_epoch_takes_each_training_graph_once():
    model, steps = zoo.GraphClassifier(GCN([4]), 3), []
    model.compile(keras.optimizers.SGD(0.0))
    counter = keras.callbacks.LambdaCallback(on_train_batch_end=lambda number, logs: steps.append(number))
    history = model.fit(GRAPHS, epochs=1, batch_size=7, callbacks=[counter], verbose=0).history
    assert steps == [0, 1, 2, 3]  # 24 graphs.
    assert history["loss"][0] == pytest.approx(model.evaluate(GRAPHS, "train")[0], 1e-5)


def test_it_learns_to_count_the_edges_of_graphs_without_features():
    keras.utils.set_random_seed(0)
    bare = [graph.with_features(None) for graph in small_graphs(80)]
    counts = [float(graph.adjacency.nnz) for graph in bare]
    graphs = zoo.splits.nodes(zoo.GraphCollection.from_graphs(bare, counts))
    model = zoo.GraphRegressor(GIN([8]), readout="sum")
    model.fit(graphs, epochs=200, batch_size=16, verbose=0)
    assert model.evaluate(graphs, return_dict=True)["r2"] > 0.98


def test_columns_are_encoded_from_the_training_graphs_alone():
    def embedded(held_out_value):
        tables = [pd.DataFrame({"x": [value, 0.5]}) for value in (1.0, 2.0, 4.0, held_out_value)]
        graphs = [zoo.Graph.from_edges([0], [1], features=table) for table in tables]
        keras.utils.set_random_seed(0)
        model = zoo.GraphClassifier(GCN([4]), 2)
        collection = zoo.GraphCollection.from_graphs(graphs, [0, 1, 0, 1]).with_split([0, 1, 2], test=[3])
        model.fit(collection, epochs=1, verbose=0)
        return model.embed(graphs[:3])

    np.testing.assert_array_equal(embedded(3.0), embedded(1e6))


def test_bad_input_says_what_to_do():
    model = zoo.GraphClassifier(GCN([4]), 3)
    with pytest.raises(ValueError, match="GraphCollection.from_graphs"):
        model.fit(list(GRAPHS))
    with pytest.raises(ValueError, match="batch_size must be a whole number above zero, not 0"):
        model.fit(GRAPHS, batch_size=0)


def test_batches_of_changing_shapes_are_never_compiled_with_xla():
    model = zoo.GraphClassifier(GCN([4]), 3)
    with pytest.warns(UserWarning, match="jit_compile"):
        model.compile(jit_compile=True)
    assert not model.jit_compile
