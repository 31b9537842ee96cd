import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tfgnn_zoo as zoo
from tests.tasks.links.graphs import untrained
from tfgnn_zoo.cli import app


def predict(*arguments):
    return CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False).stdout


def test_pairs_are_scored_by_id_in_the_order_given(tmp_path):
    edges, pairs, folder = tmp_path / "edges.csv", tmp_path / "pairs.csv", tmp_path / "model"
    edges.write_text("source,target\na,b\nb,c\nc,d\nd,b\ne,a\n")
    pairs.write_text("source,target\ne,d\na,c\ne,d\nb,a\n")
    graph = zoo.read_tables(edges)
    model = untrained(graph)
    model.save_to_preset(folder)

    table = pd.read_csv(io.StringIO(predict(folder, "--edges", edges, "--pairs", pairs)))
    assert list(table) == ["source", "target", "probability"]
    pd.testing.assert_frame_equal(table[["source", "target"]], pd.read_csv(pairs))
    expected = model.predict(graph, pairs=graph.rows(pd.read_csv(pairs)))
    np.testing.assert_allclose(table["probability"], expected, atol=1e-6)
    asked = CliRunner().invoke(app, list(map(str, ["predict", folder, "--edges", edges, "--pairs", pairs])))
    assert "one unlinked pair for each linked pair" in asked.stderr
    with pytest.raises(ValueError, match="needs --pairs"):
        predict(folder, "--edges", edges)

    classifier = zoo.NodeClassifier(zoo.encoders.GCN([4]), 2)
    classifier.adapt(graph)
    classifier.save_to_preset(folder, overwrite=True)
    with pytest.raises(ValueError, match="needs a link model"):
        predict(folder, "--edges", edges, "--pairs", pairs)
