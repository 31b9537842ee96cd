import keras
import numpy as np
import pytest
from sklearn import metrics

import tfgnn_zoo as zoo
from tests.tasks.cases import communities, small_graphs
from tfgnn_zoo.baselines import label_propagation
from tfgnn_zoo.encoders import GraphSAGE
from tfgnn_zoo.tasks.calibration import fit_temperature


def make_partial_labels(data):
    """One-hot labels in which every row has an unknown cell, and some have two."""
    rng, labels = np.random.default_rng(0), np.eye(3)[data.labels]
    for _ in range(2):
        labels[np.arange(len(labels)), rng.integers(3, size=len(labels))] = np.nan
    return data.with_labels(labels, list("abc"))


GRAPH = make_partial_labels(communities(150))


def select_known_cells(model, data):
    labels, predictions = (values[data.split["test"]] for values in (data.labels, model.predict(data)))
    return labels[~np.isnan(labels)], predictions[~np.isnan(labels)]


@pytest.mark.parametrize(
    ("task", "data"),
    [(zoo.NodeClassifier, GRAPH), (zoo.GraphClassifier, make_partial_labels(small_graphs(150)))],
)
def test_a_classifier_learns_from_and_is_scored_on_known_cells(task, data):
    keras.utils.set_random_seed(0)
    model = task(GraphSAGE([8]), 3, multi_label=True)
    auc = keras.metrics.AUC(2000, name="auc")
    model.compile(metrics=["accuracy", auc, keras.metrics.Recall(name="recall"), *model.default_metrics()])
    stopping = keras.callbacks.EarlyStopping("val_f1", patience=30)
    model.fit(data, epochs=40, verbose=0, callbacks=[stopping], class_weight="balanced")
    labels, probabilities = select_known_cells(model, data)
    expected = {
        "loss": metrics.log_loss(labels, probabilities),
        "accuracy": metrics.accuracy_score(labels, probabilities > 0.5),
        "auc": metrics.roc_auc_score(labels, probabilities),
        "recall": metrics.recall_score(labels, probabilities > 0.5),
        "f1": metrics.f1_score(labels, probabilities > 0.5),
    }
    actual = model.evaluate(data, return_dict=True)
    assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert expected["auc"] > 0.85 and 0 < model.calibrate(data) < 20


def test_a_regressor_is_scored_on_known_cells():
    model = zoo.NodeRegressor(GraphSAGE([8]), 3)
    model.fit(GRAPH, epochs=5, verbose=0)
    labels, train = GRAPH.labels[GRAPH.split["test"]], GRAPH.labels[GRAPH.split["train"]]
    errors = model.predict(GRAPH)[GRAPH.split["test"]] - labels
    expected = {
        "loss": np.nanmean(errors**2 / np.nanvar(train, axis=0)),
        "mae": np.nanmean(np.abs(errors)),
        "rmse": np.nanmean(errors**2) ** 0.5,
        "r2": np.mean(1 - np.nanmean(errors**2, axis=0) / np.nanvar(labels, axis=0)),
    }
    actual = model.evaluate(GRAPH, return_dict=True)
    assert {name: actual[name] for name in expected} == pytest.approx(expected, rel=1e-4)
    from_dataset = model.evaluate(GRAPH.as_dataset("test"), return_dict=True, verbose=0)
    assert from_dataset["loss"] == pytest.approx(expected["loss"], rel=1e-4)


@pytest.mark.parametrize("options", [{}, {"batch_size": 32, "fanouts": [3], "padded": True}])
def test_an_unknown_column_gets_no_gradient(options):
    labels = GRAPH.labels.copy()
    labels[:, 1] = np.nan
    model = zoo.NodeClassifier(GraphSAGE([8]), 3, multi_label=True)
    history = model.fit(GRAPH.with_labels(labels), epochs=2, verbose=0, **options).history
    assert (model.head.bias.numpy() != 0).tolist() == [True, False, True]
    assert np.isfinite(history["loss"]).all()


def test_a_target_without_training_values_is_rejected():
    with pytest.raises(ValueError, match="target 'b' has no known value"):
        zoo.NodeRegressor(GraphSAGE([8]), 2).fit(GRAPH.with_labels(np.tile([1, np.nan], (150, 1)), "ab"))


def test_a_row_wise_metric_uses_complete_rows_and_survives_saving(tmp_path):
    model = zoo.NodeRegressor(GraphSAGE([8]), 2)
    model.compile(metrics=["cosine_similarity"])
    model.fit(GRAPH.with_labels(GRAPH.labels[:, :2] + 1), epochs=1, verbose=0)
    model.save(tmp_path / "model.keras")
    labels, predictions = (
        values[GRAPH.split["test"], :2] for values in (GRAPH.labels + 1, model.predict(GRAPH))
    )
    cosines = (
        (labels * predictions).sum(1) / np.linalg.norm(labels, axis=1) / np.linalg.norm(predictions, axis=1)
    )
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    actual = loaded.evaluate(GRAPH.with_labels(GRAPH.labels[:, :2] + 1), return_dict=True)
    assert actual["cosine_similarity"] == pytest.approx(np.nanmean(cosines), rel=1e-4)


def test_class_weights_and_calibration_ignore_unknown_cells():
    labels = np.array([[1, np.nan], [1, 0], [1, np.nan], [np.nan, 1], [0, np.nan]], np.float32)
    (weights,) = zoo.NodeClassifier(GraphSAGE([8]), 2, multi_label=True).sample_weights(labels, "balanced")
    np.testing.assert_allclose(weights, [2 / 3, 2 / 3, 2 / 3, 2, 1], rtol=1e-6)
    logits, known = np.random.default_rng(0).normal(size=labels.shape), ~np.isnan(labels)
    assert fit_temperature(labels, logits) == fit_temperature(labels[known][:, None], logits[known][:, None])


def test_label_propagation_treats_each_column_by_itself():
    expected = [label_propagation(GRAPH.with_labels(column)) for column in GRAPH.labels.T]
    np.testing.assert_allclose(label_propagation(GRAPH), np.column_stack(expected), atol=1e-6)


def test_a_plain_keras_dataset_holds_only_complete_rows():
    graph = zoo.Graph.from_edges([0], [1], labels=[[1, 0], [1, np.nan], [np.nan, np.nan]])
    _, labels, weights = graph.as_dataset().get_single_element()
    assert graph.labelled_rows().tolist() == [0, 1]
    assert np.isfinite(labels).all() and weights.numpy().tolist() == [3, 0, 0]
