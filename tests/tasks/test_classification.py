"""Binary and multi-label targets, class weights and partly labelled graphs."""

import keras
import numpy as np
import pytest
from sklearn import metrics
from sklearn.utils import compute_sample_weight

import tfgnn_zoo as zoo
from tests.tasks.cases import communities, request_for, served
from tfgnn_zoo.encoders import GCN

GRAPH = communities()
TRAIN, TEST = GRAPH.split["train"], GRAPH.split["test"]
BINARY = GRAPH.with_labels(np.where(GRAPH.features[:, 0] > 0.8, "yes", "no"))
SEVERAL = GRAPH.with_labels(GRAPH.features[:, :3] > 0.3, ["a", "b", "c"])


def fitted(graph, num_classes, epochs=15, **options):
    keras.utils.set_random_seed(0)
    model = zoo.NodeClassifier(GCN([8]), num_classes, **options)
    model.fit(graph, epochs=epochs, verbose=0)
    return model


def first_loss(model, graph, **options):
    """Returns the training loss, without changing the weights."""
    model.compile(keras.optimizers.SGD(0.0))
    return model.fit(graph, epochs=1, verbose=0, **options).history["loss"][0]


@pytest.fixture(scope="module")
def binary():
    return fitted(BINARY, 2)


@pytest.fixture(scope="module")
def several():
    return fitted(SEVERAL, 3, multi_label=True)


def test_binary_scores_match_scikit_learn(binary):
    truth, probabilities = BINARY.labels[TEST], binary.predict(BINARY)[TEST, 1]
    assert binary.evaluate(BINARY, return_dict=True) == pytest.approx(
        {
            "loss": metrics.log_loss(truth, probabilities),
            "accuracy": metrics.accuracy_score(truth, probabilities > 0.5),
            "auc": metrics.roc_auc_score(truth, probabilities),
            "row_count": len(TEST),
        },
        rel=1e-4,
    )


def test_multi_label_scores_match_scikit_learn(several):
    truth, probabilities = SEVERAL.labels[TEST], several.predict(SEVERAL)[TEST]
    expected = {
        "loss": metrics.log_loss(truth.ravel(), probabilities.ravel()),
        "f1": metrics.f1_score(truth, probabilities > 0.5, average="micro"),
        "row_count": len(TEST),
    }
    assert expected["f1"] > 0.5
    assert several.evaluate(SEVERAL, return_dict=True) == pytest.approx(expected, rel=1e-4)
    reordered = GRAPH.with_labels(SEVERAL.labels[:, ::-1], ["c", "b", "a"])
    assert several.evaluate(reordered, return_dict=True) == pytest.approx(expected, rel=1e-4)


def test_multi_label_outputs_name_each_likely_class(several, tmp_path):
    expected = [
        [name for name, p in zip("abc", row, strict=True) if p > 0.5] for row in several.predict(GRAPH)
    ]
    assert several.prediction_table(GRAPH)["prediction"].tolist() == list(map("|".join, expected))
    classes = served(several, tmp_path)(request_for(GRAPH))["classes"]
    assert [[name.decode() for name in row if name] for row in classes] == expected


@pytest.mark.parametrize(
    ("class_weight", "oracle"),
    [("balanced", "balanced"), ({"yes": 5}, {0: 1, 1: 5}), ({0: 0.5}, {0: 0.5, 1: 1})],
)
def test_class_weights_scale_each_rows_loss(binary, class_weight, oracle):
    truth = BINARY.labels[TRAIN]
    losses = -np.log(binary.predict(BINARY)[TRAIN, truth]) * compute_sample_weight(oracle, truth)
    assert first_loss(binary, BINARY, class_weight=class_weight) == pytest.approx(losses.mean(), 1e-4)


def test_a_multi_label_row_weighs_the_mean_of_its_classes(several):
    truth, probabilities = SEVERAL.labels[TRAIN], several.predict(SEVERAL)[TRAIN]
    weights = [np.array([4, 1, 1])[row == 1].mean() if row.any() else 1 for row in truth]
    losses = -np.log(np.where(truth, probabilities, 1 - probabilities)).mean(axis=1) * weights
    assert first_loss(several, SEVERAL, class_weight={"a": 4}) == pytest.approx(losses.mean(), 1e-4)


@pytest.mark.parametrize("class_weight", ["even", {"maybe": 2}, {2: 2}, {0: -1}, {0: np.nan}, [1, 2]])
def test_bad_class_weights_are_refused(binary, class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        binary.fit(BINARY, epochs=0, class_weight=class_weight, verbose=0)


@pytest.mark.parametrize(("graph", "unknown"), [(GRAPH, -1), (SEVERAL, np.nan)], ids=["single", "multi"])
def test_unlabelled_nodes_are_left_out_as_if_by_the_split(graph, unknown):
    labels = np.full_like(graph.labels, unknown)
    labels[TRAIN] = graph.labels[TRAIN]
    partly, options = graph.with_labels(labels).with_split(), {"multi_label": labels.ndim == 2}
    model, reference = fitted(partly, 3, **options), fitted(graph, 3, **options)
    np.testing.assert_allclose(model.predict(graph), reference.predict(graph), atol=1e-5)
    assert model.evaluate(partly, "train") == pytest.approx(reference.evaluate(graph, "train"), 1e-4)


def test_the_wrong_kind_of_label_is_refused(binary, several):
    with pytest.raises(ValueError, match="multi_label=True"):
        binary.evaluate(SEVERAL)
    with pytest.raises(ValueError, match="multi_label=False"):
        several.evaluate(GRAPH)
    with pytest.raises(ValueError, match="A label is 2"):
        binary.evaluate(GRAPH)


def test_class_names_do_not_silently_drop_labels_of_minus_one():
    graph = zoo.Graph.from_edges([0], [1], labels=[-1, 1, 1, -1], class_names=["no", "yes"])
    with pytest.raises(ValueError, match="labels are -1 and 1"):
        zoo.NodeClassifier(zoo.encoders.GCN([4]), 2).fit(graph)
