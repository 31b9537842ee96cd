import numpy as np
import pandas as pd
import pytest

import tfgnn_zoo as zoo
from tfgnn_zoo.auto.encoded_table import EncodedTable
from tfgnn_zoo.preprocessing import ColumnEncoder


def create_text_graph(node_count=90):
    rng, labels = np.random.default_rng(0), np.arange(node_count) % 3
    text = [f"about topic{label} and word{rng.integers(30)} word{rng.integers(30)}" for label in labels]
    frame = pd.DataFrame({"text": pd.array(text, "string"), "size": rng.normal(size=node_count)})
    return zoo.Graph.from_edges(*rng.integers(node_count, size=(2, 300)), features=frame, labels=labels)


def test_train_tokenises_once_and_returns_a_model_of_the_columns(monkeypatch, tmp_path):
    graph, calls, call = create_text_graph(), [], ColumnEncoder.call
    with monkeypatch.context() as patch:
        patch.setattr(ColumnEncoder, "call", lambda self, columns: calls.append(1) or call(self, columns))
        zoo.train(graph, time_limit=0.1, verbose=0).save_to_preset(tmp_path / "model")
    assert len(calls) == 1
    model = zoo.NodeClassifier.from_preset(tmp_path / "model")
    assert list(model.columns.kinds) == ["text", "size"]
    with pytest.warns(UserWarning, match="before the refit"):
        assert model.evaluate(graph, return_dict=True) == zoo.presets.scores(tmp_path / "model")["test"]


def test_a_copy_with_columns_predicts_the_same_and_records_the_table():
    table = EncodedTable.from_graph(create_text_graph())
    split, pairs = zoo.splits.edges(table.search_graph), [[0, 1], [5, 70]]
    model = zoo.LinkPredictor(zoo.encoders.Lookup(4, zoo.encoders.GCN([4])))
    model.fit(split, epochs=2, verbose=0)
    copy = table.attach_columns(model, split)
    expected = model.predict(table.search_graph, pairs=pairs)
    np.testing.assert_allclose(copy.predict(table.graph, pairs=pairs), expected, atol=1e-6)
    with pytest.raises(ValueError, match="was trained on"):
        copy.evaluate(zoo.splits.edges(table.graph, seed=1))
