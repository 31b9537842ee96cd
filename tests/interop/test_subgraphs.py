"""Subgraphs from a pipeline that did not start with `write_sampler_input`."""

import numpy as np
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tfgnn_zoo import interop

NAMES = {"features": ["size", "colour"], "label": "price"}


@pytest.fixture(scope="module")
def folder(tfgnn, tmp_path_factory):
    return write_subgraphs(tfgnn, tmp_path_factory.mktemp("subgraphs"), [100.0, 120.0], 1e6)


def write_subgraphs(tfgnn, folder, prices, neighbour_price):
    """Each of 20 seeds has one neighbour, whose colour sets the seed's price."""
    with tf.io.TFRecordWriter(str(folder / "samples.tfrecord")) as writer:
        for seed in range(20):
            nodes = {
                "#id": [f"s{seed}", f"n{seed}"],
                "size": [1.0, 1.0],
                "colour": ["grey", ["red", "blue"][seed % 2]],
                "price": [prices[seed % 2], neighbour_price],
            }
            nodes = {name: tf.constant(values) for name, values in nodes.items()}
            tensor = tfgnn.homogeneous(tf.constant([0]), tf.constant([1]), node_features=nodes)
            writer.write(tfgnn.write_example(tensor).SerializeToString())
    schema = tfgnn.create_schema_pb_from_graph_spec(tensor)
    tfgnn.write_schema(schema, str(folder / "graph_schema.pbtxt"))
    spec = tfgnn.sampler.make_sampling_spec_tree(schema, "nodes", sample_sizes=[5])
    (folder / "sampling_spec.pbtxt").write_text(str(spec))
    return folder


def test_a_regressor_learns_from_the_columns_of_neighbours(folder):
    subgraphs = interop.Subgraphs(folder, **NAMES)
    model = zoo.NodeRegressor(zoo.encoders.GraphSAGE([16]))
    model.fit(subgraphs, epochs=12, batch_size=5, verbose=0)
    np.testing.assert_allclose([model.target_mean[0], model.target_scale[0]], [110, 10])
    table = model.prediction_table(subgraphs).set_index("id")
    np.testing.assert_allclose(table.loc[["s4", "s7"], "prediction"], [100, 120], atol=3)


def test_what_the_subgraphs_lack_is_named(folder):
    subgraphs = interop.Subgraphs(folder, **NAMES)
    with pytest.raises(ValueError, match="lack the features.*degree"):
        zoo.NodeRegressor(zoo.encoders.GCN([4])).fit(subgraphs)
    model = zoo.NodeRegressor(zoo.encoders.GAT([4]))
    with pytest.raises(ValueError, match="no split"):
        model.evaluate(subgraphs, "test")
    with pytest.raises(ValueError, match="no labels"):
        model.fit(interop.Subgraphs(folder, features=["size"], ignore=["colour", "price"]))
    with pytest.raises(ValueError, match="no ids"):
        interop.Subgraphs(folder, ignore=["#id"], **NAMES)


def test_trained_seeds_are_not_scored(folder):
    subgraphs, model = interop.Subgraphs(folder, **NAMES), zoo.NodeRegressor(zoo.encoders.GraphSAGE([4]))
    model.fit(subgraphs, epochs=1, verbose=0)
    with pytest.raises(ValueError, match="trained on"):
        model.evaluate(subgraphs)


@pytest.mark.parametrize(
    ("task", "output_count", "labels", "message"),
    [(zoo.NodeClassifier, 2, [-1, 1], "-1 but no 0"), (zoo.NodeRegressor, 1, [0, -1], "include -1")],
)
def test_seeds_labelled_minus_one_are_not_dropped(tfgnn, tmp_path, task, output_count, labels, message):
    subgraphs = interop.Subgraphs(write_subgraphs(tfgnn, tmp_path, labels, 1), **NAMES)
    with pytest.raises(ValueError, match=message):
        task(zoo.encoders.GraphSAGE([4]), output_count).fit(subgraphs, epochs=1, verbose=0)
