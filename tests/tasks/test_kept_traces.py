import numpy as np
import pandas as pd

import tfgnn_zoo as zoo
from tests.serving.asking import built
from tests.tasks.cases import communities


def test_a_table_that_is_given_repeatedly_follows_the_weights():
    table = pd.DataFrame({"size": range(60), "words": [f"some {row % 7} words {row}" for row in range(60)]})
    graph = communities().with_features(table)
    model = built(zoo.NodeClassifier(zoo.encoders.GCN([4]), 3), graph)
    first = model.predict(graph)
    np.testing.assert_allclose(model.predict(graph), first, atol=1e-6)
    model.encoder.set_weights([2 * weight for weight in model.encoder.get_weights()])
    again = model.predict(graph)
    assert np.abs(again - first).max() > 1e-3
    np.testing.assert_allclose(again, model.predict(graph.with_features(table)), atol=1e-6)
