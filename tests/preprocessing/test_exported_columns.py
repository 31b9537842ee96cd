import numpy as np
import pandas as pd
import tensorflow as tf

import tfgnn_zoo as zoo


def test_an_export_keeps_datetimes_vectors_and_large_targets(tmp_path):
    rng, seconds = np.random.default_rng(0), 1_700_000_000.0 + np.arange(30)
    vectors = rng.normal(size=(30, 3))
    columns = {"time": pd.to_datetime(seconds, unit="s"), "seconds": seconds, "vector": list(vectors)}
    graph = zoo.Graph.from_edges(
        [0], [1], features=pd.DataFrame(columns | {"age": range(30)}), labels=seconds
    )
    model = zoo.NodeRegressor(zoo.encoders.GraphSAGE([8]))
    model.fit(graph, epochs=3, verbose=0)

    signature = tf.saved_model.load(str(model.export(tmp_path / "export"))).signatures["serving_default"]
    actual = signature(
        num_nodes=tf.constant([30], tf.int64),
        source=tf.constant([0], tf.int64),
        target=tf.constant([1], tf.int64),
        time=tf.constant(seconds),
        seconds=tf.constant(seconds),
        vector=tf.constant(vectors, tf.float32),
        age=tf.range(30.0),
    )["values"].numpy()
    np.testing.assert_allclose(actual, model.predict(graph), rtol=0, atol=1e-3)
    assert len(np.unique(actual)) == 30
