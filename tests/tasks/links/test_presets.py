import numpy as np
import pytest

import tfgnn_zoo as zoo


def test_the_debian_preset_scores_its_recorded_edges_and_recommends_to_the_hub(dataset):
    graph, model = dataset("debian"), zoo.LinkPredictor.from_preset("sage_mean_link_debian")
    table = model.prediction_table(graph)
    auc = zoo.metrics.auc(table.probability[table.linked], table.probability[~table.linked])
    assert auc == pytest.approx(zoo.presets.scores("sage_mean_link_debian")["test"]["auc"], abs=1e-4)

    (hub,) = graph.rows(["libc6"])
    (rows,), (probabilities,) = model.recommend(graph, [hub], k=5)
    assert not graph.adjacency[[hub]][:, rows].nnz
    np.testing.assert_allclose(
        model.predict(graph, pairs=[[hub, row] for row in rows]), probabilities, atol=1e-5
    )
