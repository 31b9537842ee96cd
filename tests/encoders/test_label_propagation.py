import numpy as np
import pytest
import scipy.sparse as sp

import tfgnn_zoo as zoo
from tests.tasks.cases import communities


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_a_saved_model_ignores_dense_and_sparse_features(convert, tmp_path):
    graph = communities().with_features(convert(np.eye(60)))
    graph = graph.with_labels(graph.labels - 1.0)
    model = zoo.NodeRegressor(zoo.encoders.LabelPropagation(1, "identity"), known_labels=True, head=None)
    model.fit(graph, epochs=0, verbose=0)
    model.save_to_preset(tmp_path / "preset")
    actual = zoo.NodeRegressor.from_preset(tmp_path / "preset").predict(graph)
    np.testing.assert_allclose(actual[:, 0], zoo.baselines.label_propagation(graph), atol=1e-4)
