import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.tasks.cases import communities, small_graphs


@pytest.mark.parametrize(
    ("task", "create_data", "options"),
    [
        (zoo.NodeClassifier, communities, {}),
        (zoo.NodeClassifier, communities, {"batch_size": 100, "fanouts": 100}),
        (zoo.NodeClassifier, communities, {"class_weight": {0: 3.0}}),
        (zoo.GraphClassifier, small_graphs, {"batch_size": 100}),
    ],
)
def test_the_loss_is_the_mean_of_the_weighted_losses_of_the_training_rows(task, create_data, options):
    data, model = create_data(), task(zoo.encoders.GCN([4]), 3)
    model.adapt(data)
    rows, weights = data.split["train"], np.random.default_rng(0).random(len(data.labels))
    losses = -np.log(model.predict(data)[rows, data.labels[rows]]) * weights[rows]
    losses *= [options.get("class_weight", {}).get(label, 1) for label in data.labels[rows]]
    history = model.fit(data, epochs=1, verbose=0, sample_weight=weights, **options).history
    assert history["loss"] == pytest.approx([losses.mean()], rel=1e-4)


@pytest.mark.parametrize(
    ("weights", "message"),
    [(np.ones(7), "each of the 60 rows"), (np.full(60, -1), "is -1.0"), (np.zeros(60), "0 for every")],
)
def test_invalid_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        zoo.NodeClassifier(zoo.encoders.GCN([4]), 3).fit(communities(), sample_weight=weights)
