import keras
import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.small_graphs import communities


def test_validation_and_the_result_are_the_average_while_training_goes_on_unchanged():
    graph = communities()
    model = zoo.NodeClassifier(zoo.encoders.GCN([4, 4], norm="batch"), 3)
    model.compile(keras.optimizers.SGD(0.5))
    model.adapt(graph)
    start, steps = model.get_weights(), []
    record = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: steps.append(model.get_weights()))
    plain = model.fit(graph, epochs=5, verbose=0, callbacks=[record]).history

    def average(count):
        shares = 0.6 ** np.arange(count)[::-1]
        return [np.average(values, 0, shares) for values in zip(*steps[:count], strict=True)]

    model.set_weights(start)
    history = model.fit(graph, epochs=5, verbose=0, validation_freq=3, callbacks=[zoo.WeightAveraging(0.6)])
    assert history.history["loss"] == pytest.approx(plain["loss"])
    for found, expected in zip(model.get_weights(), average(5), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    model.set_weights(average(3))
    assert history.history["val_loss"] == pytest.approx([model.evaluate(graph, "validation")[0]], rel=1e-4)
    assert history.history["val_loss"] != pytest.approx([plain["val_loss"][2]], rel=1e-3)


def test_a_momentum_of_one_is_refused():
    with pytest.raises(ValueError, match="momentum"):
        zoo.WeightAveraging(1)
