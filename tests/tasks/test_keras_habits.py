"""Tasks used as a Keras user would use any model."""

import keras
import numpy as np
import pandas as pd
import pytest

import tfgnn_zoo as zoo
from tests.small_graphs import communities
from tests.tasks.cases import TASKS, functional_encoder

GRAPH = communities()


def classifier(classes=3, **options):
    return zoo.NodeClassifier(zoo.encoders.GCN([4]), classes, **options)


def test_a_dataset_is_matched_to_the_model_by_id_column_and_class_name():
    table = pd.DataFrame({"size": GRAPH.features[:, 0], "kind": pd.Categorical(GRAPH.labels + 10)})
    graph = communities(features=table, ids=[f"n{row}" for row in range(90)], directed=True)
    model = zoo.NodeClassifier(zoo.encoders.Lookup(4, zoo.encoders.GCN([4])), 3)
    model.compile(metrics=["accuracy"])
    model.fit(graph.as_dataset(), validation_data=graph.as_dataset("validation"), epochs=5, verbose=0)
    assert model.directed and model.class_names == graph.class_names

    other = graph.with_features(table.astype({"kind": int})).subgraph(np.arange(90)[::-1])
    other = other.with_labels(np.array(other.class_names)[other.labels])
    np.testing.assert_allclose(
        model.predict(other.as_dataset(), verbose=0), model.predict(graph)[::-1], atol=1e-5
    )
    np.testing.assert_allclose(
        model.evaluate(other.as_dataset("test"), verbose=0), model.evaluate(graph), atol=1e-5
    )


def test_a_regressor_fitted_on_a_dataset_scales_its_targets():
    graph = GRAPH.with_labels(1000.0 + GRAPH.labels)
    model = zoo.NodeRegressor(zoo.encoders.GCN([4]))
    model.fit(graph.as_dataset(), verbose=0)
    np.testing.assert_allclose(model.predict(graph), 1001, atol=10)


@pytest.mark.parametrize("task", TASKS)
def test_arguments_that_mean_nothing_for_graphs_are_refused_before_any_work(task):
    model, data = TASKS[task].make(zoo.encoders.GCN([4])), TASKS[task].data()
    with pytest.raises(ValueError, match="fit takes no steps_per_epoch"):
        model.fit(data, steps_per_epoch=8)
    with pytest.raises(ValueError, match="holds its own labels"):
        model.fit(data, data.labels)
    with pytest.raises(ValueError, match="validation_data must be graph data"):
        model.fit(data, validation_data=GRAPH.as_dataset())
    for method in (model.evaluate, model.predict):
        with pytest.raises(ValueError, match="takes no fanouts"):
            method(data, fanouts=[2])
    assert not model.built


@pytest.mark.parametrize(("frequency", "count"), [(2, 2), ([1, 2, 5], 3)])
def test_validation_freq_is_a_period_or_a_list_of_epochs(frequency, count):
    history = classifier().fit(GRAPH, epochs=5, validation_freq=frequency, batch_size=None, verbose=0).history
    assert len(history["val_loss"]) == count


def test_accuracy_with_several_labels_is_per_label():
    graph, model = GRAPH.with_labels(GRAPH.features[:, :3] > 0), classifier(multi_label=True)
    model.compile(metrics=["accuracy"])
    model.adapt(graph)
    right = (model.predict(graph) > 0.5) == graph.labels
    assert model.evaluate(graph, return_dict=True)["accuracy"] == pytest.approx(
        right[graph.split["test"]].mean()
    )


@pytest.mark.parametrize("metric", [keras.metrics.AUC, keras.metrics.BinaryAccuracy, keras.metrics.Precision])
def test_a_metric_for_other_labels_is_refused(metric):
    model = classifier(2)
    model.compile(metrics=[metric()])
    with pytest.raises(ValueError, match="cannot compare labels"):
        model.fit(GRAPH.with_labels(GRAPH.labels == 1), verbose=0)


def test_probabilities_are_not_taken_for_logits():
    inner = functional_encoder()
    encoder = keras.Model(inner.inputs, keras.layers.Dense(3, "softmax")(inner.output))
    for model in (
        zoo.NodeClassifier(encoder, 3, head=None),
        classifier(head=keras.layers.Dense(3, "softmax")),
        classifier(head=keras.Sequential([keras.layers.Dense(3), keras.layers.Softmax()])),
    ):
        with pytest.raises(ValueError, match="gives probabilities"):
            model.adapt(TASKS["NodeClassifier"].data())
