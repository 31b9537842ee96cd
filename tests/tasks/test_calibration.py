import keras
import numpy as np
import pytest
from scipy.special import expit, logit, softmax

import tfgnn_zoo as zoo
from tests.tasks.cases import TASKS, communities, served
from tfgnn_zoo.tasks.calibration import MAX_TEMPERATURE, fit_temperature


@pytest.mark.parametrize("temperature", [0.4, 1.0, 3.0])
def test_the_temperature_that_drew_the_labels_is_found(temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (10_000, 4))
    classes = (logits / temperature + rng.gumbel(size=logits.shape)).argmax(axis=1)
    answers = rng.random(logits.shape) < expit(logits / temperature)
    assert fit_temperature(classes, logits) == pytest.approx(temperature, rel=0.05)
    assert fit_temperature(answers, logits) == pytest.approx(temperature, rel=0.05)


@pytest.mark.parametrize("count", [1, 4, 50, 1000])
def test_a_set_without_mistakes_leaves_the_doubt_that_its_size_warrants(count):
    confidence = expit(1 / fit_temperature(np.ones(count), np.ones(count)))
    laplace = (count + 1) / (count + 2)
    low, high = sorted([expit(1), laplace])
    assert low < confidence < high


def test_hopeless_outputs_are_bounded_or_refused():
    assert fit_temperature(np.zeros(100), np.full(100, 1e4)) == pytest.approx(MAX_TEMPERATURE, rel=1e-3)
    assert fit_temperature(np.ones(100), np.zeros(100)) == pytest.approx(1, abs=1e-3)
    with pytest.raises(ValueError, match="not finite"):
        fit_temperature(np.ones(2), np.array([0, np.nan]))


@pytest.mark.parametrize("task", ["NodeClassifier", "GraphClassifier", "LinkPredictor"])
def test_every_way_out_gives_calibrated_probabilities_until_the_next_fit(task, tmp_path):
    keras.utils.set_random_seed(0)
    case = TASKS[task]
    data, model = case.data(120), case.make(zoo.encoders.GCN([8]))
    model.fit(data, epochs=5, verbose=0)
    raw, before = case.predict(model, data), model.evaluate(data, "validation", return_dict=True)

    temperature = model.calibrate(data)
    assert abs(np.log(temperature)) > 0.05
    assert model.calibrate(data) == pytest.approx(temperature, rel=1e-3)
    expected = softmax(np.log(raw) / temperature, axis=1) if case.width else expit(logit(raw) / temperature)
    assert model.evaluate(data, "validation", return_dict=True)["loss"] < before["loss"]
    model.save_to_preset(tmp_path / "preset")
    model.save(tmp_path / "model.keras")
    for copy in (
        model,
        model.from_preset(tmp_path / "preset"),
        keras.saving.load_model(tmp_path / "model.keras"),
    ):
        np.testing.assert_allclose(case.predict(copy, data), expected, atol=1e-4)
    answer = served(model, tmp_path / "export")(case.request(data))
    np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-4)
    if not case.width:
        rows, probabilities = model.recommend(data, [0], k=1)
        np.testing.assert_allclose(probabilities[0], model.predict(data, pairs=[[0, rows[0, 0]]]), atol=1e-5)

    with pytest.raises(ValueError, match="class_weight"):
        model.fit(data, class_weight="heavy")
    np.testing.assert_allclose(case.predict(model, data), expected, atol=1e-4)
    model.fit(data, epochs=0, verbose=0)
    np.testing.assert_allclose(case.predict(model, data), raw, atol=1e-6)


def test_several_labels_are_calibrated_on_validation_rows_alone():
    graph = communities()
    labels = np.eye(3)[graph.labels]
    model = zoo.NodeClassifier(zoo.encoders.GCN([3]), 3, multi_label=True, head=None)
    model.adapt(graph)
    raw, rows = model.predict(graph), graph.split["validation"]
    from_keras = model.predict(graph.with_labels(None).as_dataset(), verbose=0)
    others_flipped = 1 - labels
    others_flipped[rows] = labels[rows]

    temperature = model.calibrate(graph.with_labels(others_flipped))
    assert temperature == pytest.approx(fit_temperature(labels[rows], logit(raw[rows])), rel=1e-3)
    again = model.predict(graph.with_labels(None).as_dataset(), verbose=0)
    np.testing.assert_allclose(again, expit(logit(from_keras) / temperature), atol=1e-5)
    with pytest.raises(ValueError, match="no 'validation' rows"):
        model.calibrate(graph.with_labels(labels).with_split(train=rows))


@pytest.mark.parametrize("temperature", [0, -1, float("nan"), "2"])
def test_a_bad_temperature_is_refused(temperature):
    with pytest.raises(ValueError, match="above zero"):
        zoo.NodeClassifier(zoo.encoders.GCN([3]), 3, temperature=temperature)
