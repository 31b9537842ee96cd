import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.serving.asking import built
from tests.tasks.cases import communities
from tfgnn_zoo.encoders import GCN, Lookup
from tfgnn_zoo.preprocessing import Degree, EdgeDropout, OneHotId, VirtualNode

GRAPH = communities()


def test_inside_a_users_model_it_gives_the_tasks_vectors_trains_and_saves(tmp_path):
    graph = GRAPH.with_features(pd.DataFrame({"size": GRAPH.features[:, 0], "kind": list("abc") * 20}))
    steps = [Degree(), VirtualNode(), EdgeDropout(0.2)]
    task = built(zoo.NodeClassifier(GCN([5]), 3, preprocessing=steps), graph)
    columns = {"size": keras.Input(()), "kind": keras.Input((), dtype="string")}
    inputs = [columns, keras.Input((None,), sparse=True)]
    model = keras.Model(inputs, zoo.Backbone.of(task)(inputs))
    before = task.embed(graph)
    np.testing.assert_allclose(model.predict(graph.as_dataset(), verbose=0), before, atol=1e-6)

    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(graph.as_dataset(), shuffle=False, verbose=0)
    assert (task.embed(graph) != before).any()
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(loaded.predict(graph.as_dataset(), verbose=0), task.embed(graph), atol=1e-6)


@pytest.mark.parametrize(
    ("encoder", "steps"), [(lambda: Lookup(4), list), (lambda: GCN([4]), lambda: [OneHotId()])]
)
def test_a_table_of_nodes_takes_no_other_graph(encoder, steps):
    task = built(zoo.NodeClassifier(encoder(), 3, preprocessing=steps()), GRAPH)
    backbone, part = zoo.Backbone.of(task), GRAPH.subgraph(np.arange(30, 60))
    np.testing.assert_allclose(backbone([GRAPH.features, GRAPH.adjacency]), task.embed(GRAPH), atol=1e-6)
    with pytest.raises(tf.errors.InvalidArgumentError, match="60, but this graph has"):
        backbone([part.features, part.adjacency])


def test_an_encoder_that_is_untrained_or_reads_labels_is_refused():
    task = zoo.NodeClassifier(GCN([4]), 3, known_labels=True)
    with pytest.raises(ValueError, match="no weights yet"):
        zoo.Backbone.of(task)
    with pytest.raises(ValueError, match="4 columns of known labels"):
        zoo.Backbone.of(built(task, GRAPH))
