import keras
import numpy as np
import pytest
import scipy.sparse as sp

import tfgnn_zoo as zoo
from tests.tasks.cases import communities, request_for, served
from tfgnn_zoo import preprocessing


def every_kind():
    return [
        preprocessing.RowNormalize(),
        preprocessing.Constant(),
        preprocessing.Degree("both"),
        preprocessing.ClusteringCoefficient(),
        preprocessing.CycleCounts(),
        preprocessing.VirtualEdges(),
        preprocessing.VirtualNode(),
        preprocessing.PageRank(),
    ]


@pytest.mark.parametrize("sparse", [False, True])
def test_a_preset_and_an_export_predict_as_the_model_does_on_other_graphs(sparse, tmp_path):
    keras.utils.set_random_seed(0)
    store = (
        (lambda graph: graph.with_features(sp.csr_array(graph.features))) if sparse else lambda graph: graph
    )
    # Edge dropout makes a step use the whole graph, so the two cases also cover both ways to train.
    layers = every_kind() + [preprocessing.EdgeDropout(0.2)] * sparse
    model = zoo.NodeClassifier(zoo.encoders.GraphSAGE([16]), 3, preprocessing=layers)
    model.compile(keras.optimizers.Adam(0.05), jit_compile=sparse)
    model.fit(store(communities()), epochs=100, verbose=0)
    assert model.evaluate(store(communities()), return_dict=True)["accuracy"] > 0.8

    model.save_to_preset(tmp_path / "preset")
    loaded = zoo.NodeClassifier.from_preset(tmp_path / "preset")
    ask = served(loaded, tmp_path / "export")
    for graph in communities(25, seed=1), zoo.Graph.from_edges([], [], features=np.ones((1, 4))):
        expected = model.predict(store(graph))
        assert expected.shape == (graph.num_nodes, 3)
        np.testing.assert_allclose(loaded.predict(store(graph)), expected, atol=1e-6, equal_nan=False)
        np.testing.assert_allclose(ask(request_for(graph))["probabilities"], expected, atol=1e-5)
