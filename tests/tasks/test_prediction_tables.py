import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.tasks.cases import communities, small_graphs
from tfgnn_zoo.encoders import GCN


@pytest.mark.parametrize(
    ("task", "data", "key", "options"),
    [
        (zoo.NodeClassifier, communities(), "id", {"nodes": [5, 2]}),
        (zoo.GraphClassifier, small_graphs(), "graph", {}),
    ],
)
def test_probability_columns_follow_prediction_and_confidence(task, data, key, options):
    model = task(GCN([4]), 3, class_names=["z", "y", "x"])
    model.adapt(data)
    table, expected = (
        model.prediction_table(data, probabilities=True, **options),
        model.predict(data, **options),
    )
    assert list(table) == [key, "prediction", "confidence", "probability_z", "probability_y", "probability_x"]
    np.testing.assert_array_equal(table.iloc[:, 3:], expected)
    assert table["prediction"].tolist() == ["zyx"[index] for index in expected.argmax(axis=1)]
    assert model.prediction_table(data, **options).equals(table.iloc[:, :3])


def test_a_regressor_has_no_probabilities():
    with pytest.raises(ValueError, match="probabilities=True requires a classifier"):
        zoo.NodeRegressor(GCN([4])).prediction_table(communities(), probabilities=True)
