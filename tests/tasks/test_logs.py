"""Metrics whose results are arrays or dicts."""

import keras
import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_score

import tfgnn_zoo as zoo
from tests.tasks import cases
from tfgnn_zoo.tasks.logs import format_logs

GRAPH = cases.communities()
GRAPH = GRAPH.with_labels(GRAPH.features[:, :3] > 0.3)
THRESHOLDS = [0.3, 0.5]


class LabelCounts(keras.Metric):
    def __init__(self):
        super().__init__(name="label_counts")
        self.counts = self.add_variable((3,), "zeros")

    def update_state(self, y_true, y_pred, sample_weight=None):
        weights = 1.0 if sample_weight is None else keras.ops.reshape(sample_weight, (-1, 1))
        self.counts.assign_add(keras.ops.sum(keras.ops.cast(y_true, "float32") * weights, axis=0))

    def result(self):
        return {
            "total": keras.ops.sum(self.counts),
            "nested": {"counts": keras.ops.cast(self.counts, "int32")},
        }


def create_model():
    """Its learning rate is zero, so the training logs describe the final weights too."""
    keras.utils.set_random_seed(0)
    model = zoo.NodeClassifier(zoo.encoders.GCN([8]), 3, multi_label=True)
    metrics = [keras.metrics.F1Score(threshold=0.5), keras.metrics.Precision(THRESHOLDS, name="precision")]
    model.compile(keras.optimizers.SGD(0.0), metrics=[*metrics, LabelCounts()])
    return model


def compute_expected_logs(probabilities, split):
    labels, probabilities = GRAPH.labels[GRAPH.split[split]], probabilities[GRAPH.split[split]]
    return {
        "f1_score": f1_score(labels, probabilities > 0.5, average=None, zero_division=0),
        "precision": [precision_score(labels, probabilities > cut, average="micro") for cut in THRESHOLDS],
        "total": labels.sum(),
        "counts": labels.sum(axis=0),
    }


def assert_logs_equal(actual, expected, prefix=""):
    for name, value in expected.items():
        assert np.shape(actual[prefix + name]) == np.shape(value)
        np.testing.assert_allclose(actual[prefix + name], value, atol=1e-5, err_msg=name)


@pytest.mark.parametrize(("options", "verbose"), [({}, 1), ({"batch_size": 7}, 2)])
def test_fit_and_evaluate_return_array_and_dict_metrics(options, verbose, capsys):
    model = create_model()
    history = model.fit(GRAPH, epochs=2, verbose=verbose, **options).history
    logs, probabilities = {name: values[-1] for name, values in history.items()}, model.predict(GRAPH)
    assert_logs_equal(logs, compute_expected_logs(probabilities, "train"))
    assert_logs_equal(logs, compute_expected_logs(probabilities, "validation"), prefix="val_")

    scores = model.evaluate(GRAPH, return_dict=True, verbose=1, **options)
    assert_logs_equal(scores, compute_expected_logs(probabilities, "test"))
    assert (type(scores["total"]), scores["counts"].dtype) == (float, np.int32)
    assert f"f1_score [{scores['f1_score'][0]:.4f} " in capsys.readouterr().out


def test_long_arrays_are_abbreviated_on_one_line():
    text = format_logs({"loss": 0.5, "matrix": np.eye(2, dtype=int), "f1": np.ones(100)})
    assert text == "loss 0.5000  matrix [[1 0] [0 1]]  f1 [1.0000 1.0000 1.0000 ... 1.0000 1.0000 1.0000]"
