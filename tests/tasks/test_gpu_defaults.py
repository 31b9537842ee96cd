"""Documented uses under the `jit_compile="auto"` of a GPU host, simulated on the CPU."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.simulated_gpu import count_compilations, simulate_gpu
from tests.tasks import cases
from tfgnn_zoo import ops
from tfgnn_zoo.ops.edges import count_by

GRAPH = cases.communities()
TABLE_GRAPH = GRAPH.with_features(pd.DataFrame({"words": [f"some {row % 3} words" for row in range(60)]}))
LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


@pytest.fixture(autouse=True)
def simulated_gpu():
    with simulate_gpu():
        yield


def create_functional_model(*transforms):
    inputs = features, adjacency = keras.Input((cases.WIDTH,)), keras.Input((None,), sparse=True)
    for transform in transforms:
        features, adjacency = transform(features, adjacency)
    return keras.Model(inputs, zoo.layers.GCNConv(3)(features, adjacency))


def run_keras_loops(model, dataset):
    """Returns the number of compilations in `fit`, `evaluate` and `predict`."""
    with count_compilations() as compilations:
        history = model.fit(dataset, epochs=2, shuffle=False, verbose=0).history
        results = history["loss"], model.evaluate(dataset, verbose=0), model.predict(dataset, verbose=0)
    assert all(np.isfinite(result).all() for result in results)
    return compilations.count


def test_the_simulation_enables_xla_and_the_counter_sees_each_shape():
    model = keras.Sequential([keras.layers.Dense(1)])
    model.compile(loss="mse")
    with count_compilations() as compilations:
        for row_count in (2, 3, 3, 2):
            model.predict_on_batch(np.ones((row_count, 2)))
    assert (model.jit_compile, ops.current_backend(), compilations.count) == (True, "segment", 2)


@pytest.mark.parametrize(
    ("graph", "options", "expected_count"),
    [
        (TABLE_GRAPH, {}, 1),
        (GRAPH, {"batch_size": 8, "fanouts": 3}, 1),
        (GRAPH, {"batch_size": 8, "subgraphs": zoo.sampling.KHop(1)}, 1),
        (GRAPH, {"batch_size": 8, "fanouts": 3, "padded": False}, 0),
    ],
)
def test_a_node_task_compiles_only_its_training_step(graph, options, expected_count):
    model = zoo.NodeClassifier(zoo.encoders.GCN([4]), 3)
    with count_compilations() as compilations:
        model.fit(graph, epochs=3, verbose=0, **options)
        for scoring_options in ({}, {"batch_size": 5}):
            assert np.isfinite(model.evaluate(graph, **scoring_options)).all()
            assert model.predict(graph, **scoring_options).shape == (60, 3)
    assert compilations.count == expected_count


@pytest.mark.parametrize("name", cases.TASKS)
def test_only_node_tasks_resolve_to_xla(name):
    model = cases.TASKS[name].make(zoo.encoders.GCN([4]))
    model.compile()
    assert model.jit_compile == name.startswith("Node")


def test_a_structural_transform_inside_an_encoder_disables_xla():
    model = zoo.NodeClassifier(create_functional_model(zoo.preprocessing.VirtualEdges()), 3)
    assert np.isfinite(model.fit(GRAPH, epochs=1, verbose=0).history["loss"]).all()
    assert not model.jit_compile


def test_a_task_on_a_dataset_of_strings_runs_without_xla():
    model = zoo.NodeClassifier(zoo.encoders.GCN([4]), 3)
    assert run_keras_loops(model, TABLE_GRAPH.with_split(GRAPH.split["train"]).as_dataset("train")) == 0
    assert model.jit_compile


def test_a_users_model_does_not_compile_each_sampled_batch():
    model = create_functional_model()
    model.compile("adam", LOSS)
    assert run_keras_loops(model, zoo.sampled_dataset(GRAPH, 8, subgraphs=zoo.sampling.KHop(1))) == 0


def test_a_backbone_with_structural_preprocessing_trains():
    task = zoo.NodeClassifier(zoo.encoders.GCN([4]), 3, preprocessing=[zoo.preprocessing.VirtualEdges()])
    task.adapt(GRAPH)
    inputs = [keras.Input((cases.WIDTH,)), keras.Input((None,), sparse=True)]
    model = keras.Model(inputs, keras.layers.Dense(3)(zoo.Backbone.of(task)(inputs)))
    model.compile("adam", LOSS)
    assert run_keras_loops(model, GRAPH.as_dataset()) == 0


def test_a_users_model_still_validates_its_adjacency():
    inputs = tf.ones((3, cases.WIDTH)), tf.SparseTensor([[0, 1]], [-1.0], [3, 3])
    with pytest.raises(tf.errors.InvalidArgumentError, match="not negative"):
        create_functional_model().predict(tf.data.Dataset.from_tensors((inputs,)), verbose=0)


def test_an_explicit_jit_compile_is_honoured():
    model = create_functional_model()
    model.compile("adam", LOSS, jit_compile=True)
    with count_compilations() as compilations:
        model.fit(GRAPH.as_dataset(), epochs=3, shuffle=False, verbose=0)
    assert compilations.count == 1


def test_counting_avoids_bincount_which_raises_on_a_gpu_under_op_determinism():
    rows = np.random.default_rng(0).integers(7, size=50)
    function = tf.function(count_by, autograph=False).get_concrete_function(tf.constant(rows), tf.constant(9))
    np.testing.assert_array_equal(function(tf.constant(rows), tf.constant(9)), np.bincount(rows, minlength=9))
    assert not [op for op in function.graph.get_operations() if "Bincount" in op.type]
