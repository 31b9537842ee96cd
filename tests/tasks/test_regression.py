import keras
import numpy as np
import pytest
from sklearn import metrics

import tfgnn_zoo as zoo
from tests.tasks.cases import communities
from tfgnn_zoo.encoders import GraphSAGE

GRAPH = communities()
VALUES = np.column_stack([GRAPH.features[:, 0], GRAPH.labels]).astype(np.float64)
NAMES = ["price", "age"]


def fitted(labels, names=None, epochs=10):
    keras.utils.set_random_seed(0)
    model = zoo.NodeRegressor(GraphSAGE([8]), num_targets=np.shape(labels)[1])
    model.fit(GRAPH.with_labels(labels, names), epochs=epochs, verbose=0)
    return model


@pytest.fixture(scope="module")
def model():
    return fitted(VALUES, NAMES)


def test_other_units_give_the_same_model_in_those_units(model):
    scale, shift = np.array([1e6, 1e-4]), np.array([-3e7, 1e-3])
    predictions = fitted(VALUES * scale + shift).predict(GRAPH)
    np.testing.assert_allclose((predictions - shift) / scale, model.predict(GRAPH), atol=2e-3)


def test_scores_match_scikit_learn(model):
    train, test = GRAPH.split["train"], GRAPH.split["test"]
    truth, predictions = VALUES[test], model.predict(GRAPH)[test]
    assert model.evaluate(GRAPH.with_labels(VALUES), return_dict=True) == pytest.approx(
        {
            "loss": np.mean(np.square(truth - predictions) / VALUES[train].var(axis=0)),
            "mae": metrics.mean_absolute_error(truth, predictions),
            "rmse": metrics.mean_squared_error(truth, predictions) ** 0.5,
            "r2": metrics.r2_score(truth, predictions),
            "row_count": len(test),
        },
        rel=1e-4,
    )


def test_held_out_labels_do_not_reach_the_model(model):
    labels = VALUES.copy()
    labels[GRAPH.split["validation"]], labels[GRAPH.split["test"]] = 1e6, np.nan
    np.testing.assert_array_equal(fitted(labels).predict(GRAPH), model.predict(GRAPH))


def test_a_later_fit_keeps_the_scale(model, tmp_path):
    model.save_to_preset(tmp_path / "preset")
    loaded = zoo.NodeRegressor.from_preset(tmp_path / "preset")
    loaded.fit(GRAPH.with_labels(VALUES + 100), epochs=0, verbose=0)
    np.testing.assert_allclose(loaded.predict(GRAPH), model.predict(GRAPH), atol=1e-6)


def test_targets_are_matched_by_name(model):
    swapped = GRAPH.with_labels(VALUES[:, ::-1], NAMES[::-1])
    assert model.evaluate(swapped) == model.evaluate(GRAPH.with_labels(VALUES, NAMES))
    assert list(model.prediction_table(GRAPH)) == ["id", "prediction_price", "prediction_age"]


def test_a_constant_target_is_learned():
    np.testing.assert_allclose(fitted(np.full((60, 1), 7.0), epochs=150).predict(GRAPH), 7, atol=0.1)


@pytest.mark.parametrize(
    ("labels", "names", "options", "message"),
    [
        (GRAPH.labels, ["a", "b", "c"], {}, "Use a classifier"),
        (VALUES[:, 0], None, {}, "num_targets=1"),
        (VALUES, ["price", "size"], {}, "but the labels are .'price', 'size'"),
        (VALUES, None, {"class_weight": "balanced"}, "takes no class_weight"),
    ],
)
def test_unsuitable_labels_are_refused(model, labels, names, options, message):
    with pytest.raises(ValueError, match=message):
        model.fit(GRAPH.with_labels(labels, names), **options)


@pytest.mark.parametrize("offset", [1.7e9, -1.7e12])
def test_targets_with_a_large_offset_keep_their_precision(model, offset, tmp_path):
    shifted, graph = fitted(VALUES + offset, NAMES), GRAPH.with_labels(VALUES + offset, NAMES)
    expected = model.predict(GRAPH)
    assert expected.dtype == np.float32
    expected_scores = model.evaluate(GRAPH.with_labels(VALUES, NAMES), return_dict=True)
    assert shifted.evaluate(graph, return_dict=True) == pytest.approx(expected_scores, abs=2e-3)
    shifted.save_to_preset(tmp_path / "preset")
    table = zoo.NodeRegressor.from_preset(tmp_path / "preset").prediction_table(graph)
    np.testing.assert_allclose(table.iloc[:, 1:] - offset, expected, atol=2e-3)
    np.testing.assert_allclose(shifted.predict(graph, batch_size=16) - offset, expected, atol=2e-3)


def test_a_relative_loss_is_not_centred():
    labels = 1e8 * (2 + VALUES[:, 1:])
    model = zoo.NodeRegressor(GraphSAGE([8]))
    model.compile(loss="mean_absolute_percentage_error")
    model.fit(graph := GRAPH.with_labels(labels), epochs=1, verbose=0)
    test = GRAPH.split["test"]
    expected = 100 * metrics.mean_absolute_percentage_error(labels[test], model.predict(graph)[test])
    assert model.evaluate(graph, return_dict=True)["loss"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("values", [[-1, 0, 5], [-1, 1]])
def test_integer_targets_of_minus_one_are_not_dropped(values):
    graph = zoo.splits.nodes(GRAPH.with_labels(np.resize(values, 60)))
    with pytest.raises(ValueError, match="include -1.*pass floats"):
        zoo.NodeRegressor(GraphSAGE([8])).fit(graph)
