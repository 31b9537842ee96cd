"""Every release must open the models in format_1/. If a test here fails, mend the code and not the files."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tfgnn_zoo as zoo
from tests.cli.test_commands import run
from tests.compatibility import made_up

FOLDER = Path(__file__).parent / "format_1"
MODELS = sorted(path.parent for path in FOLDER.glob("*/config.json"))


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: folder.name)
def test_a_saved_model_predicts_as_it_did(folder):
    assert json.loads((folder / "config.json").read_text())["format_version"] == 1
    model, saved = zoo.tasks.Task.from_preset(folder), expected(folder)
    assert np.ptp(saved["predictions"], axis=0).min() > 1e-3
    found = made_up.predictions(model, made_up.DATA[saved["data"]]())
    np.testing.assert_allclose(found, saved["predictions"], atol=2e-5, rtol=1e-6)


def test_the_command_line_reads_new_tables_by_a_saved_recipe(tmp_path):
    folder, edges, nodes = FOLDER / "gcn_table", tmp_path / "edges.csv", tmp_path / "nodes.csv"
    made_up.EDGE_TABLE.to_csv(edges, index=False)
    made_up.NODE_TABLE.drop(columns="colour").iloc[:, ::-1].to_csv(nodes, index=False)
    table = pd.read_csv(io.StringIO(run("predict", folder, "--edges", edges, "--nodes", nodes)))
    chances = np.array(expected(folder)["predictions"])
    np.testing.assert_allclose(table["confidence"], chances.max(axis=1), atol=1e-4)
    assert table["prediction"].tolist() == [("blue", "green", "red")[best] for best in chances.argmax(axis=1)]


def test_every_task_encoder_and_preprocessing_layer_is_in_a_saved_model():
    configs = "".join((folder / "config.json").read_text() for folder in MODELS)
    offered = {*zoo.tasks.__all__, *zoo.encoders.__all__, *zoo.preprocessing.__all__}
    never_saved = {"Task", "Stack", "GraphTransform", "NodeFeatures", "sampled_dataset"}
    assert offered - set(re.findall(r"tfgnn_zoo>(\w+)", configs)) == never_saved


def test_stored_labels_serve_only_their_own_graph_and_survive_a_save(tmp_path):
    zoo.NodeClassifier.from_preset(FOLDER / "label_propagation").save_to_preset(tmp_path / "copy")
    model, graph = zoo.NodeClassifier.from_preset(tmp_path / "copy"), made_up.DATA["classes"]()
    predictions = expected(FOLDER / "label_propagation")["predictions"]
    np.testing.assert_allclose(model.predict(graph.with_labels(None)), predictions, atol=2e-5)
    for seed in range(100):
        other = graph.with_edges(*np.random.default_rng(seed).integers(24, size=(2, 60)))
        other = other.with_labels(np.zeros(24, int), graph.class_names).with_split(train=[23])
        assert model.known_labels_of(other).tolist() == [-1] * 23 + [0]
    model.fit(graph, epochs=0, verbose=0)
    assert model.get_config()["stored_labels"] is None


def test_recorded_nodes_are_migrated():
    model, graph = zoo.NodeClassifier.from_preset(FOLDER / "label_propagation"), made_up.DATA["classes"]()
    assert model.evaluate(graph.with_split(), return_dict=True)["row_count"] == len(made_up.SPLIT["test"])
    with pytest.raises(ValueError, match="trained on 5 of the 5 test nodes"):
        model.evaluate(graph.with_split(test=np.arange(5)))


def test_recorded_edge_splits_are_migrated():
    model, graph = zoo.LinkPredictor.from_preset(FOLDER / "gatv2_mlp_links"), made_up.DATA["undirected"]()
    split, subgraph = zoo.splits.edges(graph, test=0), graph.subgraph(np.arange(20))
    np.testing.assert_array_equal(model.select_evaluation_data(graph, None)[0].validation, split.validation)
    with pytest.raises(ValueError, match="format-1 model.*unrelated=True"):
        model.evaluate(subgraph)
    assert len(model.select_evaluation_data(subgraph, None, unrelated=True)[0].test)
    with pytest.raises(ValueError, match="An embedder learns from every edge"):
        zoo.LinkPredictor.around_preset(FOLDER / "lookup_embedder").evaluate(made_up.DATA["featureless"]())
