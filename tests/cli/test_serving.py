import json

import numpy as np
import pandas as pd
import pytest
import requests

import tfgnn_zoo as zoo
from tests.cli.test_commands import run
from tests.serving.servers import serving

EDGES = "source,target\na,b\nb,c\nc,d\nd,a\na,e\n"
# Two of the names are known to an export only by their position, and the zip code must keep its zeros.
NODES = pd.DataFrame(
    {
        "id": list("abcde"),
        "年": [1, 5, None, 2, 9],
        "月": [7, 3, 4, 8, 1],
        "Zip Code": ["007", "007", "010", "", "010"],
        "label": list("xyxyx"),
    }
)


@pytest.fixture
def tables(tmp_path):
    (tmp_path / "edges.csv").write_text(EDGES)
    NODES.to_csv(tmp_path / "nodes.csv", index=False)
    graph = zoo.read_tables(tmp_path / "edges.csv", tmp_path / "nodes.csv")
    NODES.iloc[:, [0, 3, 2, 1, 4]].to_csv(tmp_path / "nodes.csv", index=False)
    return graph, ("--edges", tmp_path / "edges.csv", "--nodes", tmp_path / "nodes.csv")


def test_the_printed_request_gets_predicts_answer_from_an_export_that_says_what_it_holds(tables, tmp_path):
    (graph, options), preset = tables, tmp_path / "preset"
    model = zoo.NodeClassifier(zoo.encoders.GCN([4]), 2, known_labels=True)
    model.fit(graph, epochs=1, verbose=0)
    model.save_to_preset(preset)
    said = run("export", preset, tmp_path / "mine", *options)
    assert "contains your graph" in said and "Send the column 'Zip Code' as zip_code." in said
    with serving({"mine": tmp_path / "mine" / "1"}) as server:
        answer = requests.post(
            f"{server.rest}/v1/models/mine:predict", run("request", preset, *options)
        ).json()
    np.testing.assert_allclose(answer["outputs"]["probabilities"], model.predict(graph), atol=1e-5)


def test_an_export_holds_no_graph_unless_one_is_named(tmp_path):
    said = run("export", "sage_mean_debian", tmp_path, "--bfloat16")
    assert "bfloat16" in said and "your graph" not in said
    assert "lookup" not in (tmp_path / "1" / "README.md").read_text()


def test_a_link_models_request_holds_the_pairs_as_rows(dataset, tmp_path):
    ids = dataset("debian").ids
    pd.DataFrame({"source": ids[[5, 2]], "target": ids[[0, 9]]}).to_csv(tmp_path / "pairs.csv", index=False)
    inputs = json.loads(run("request", "sage_mean_link_debian", "--pairs", tmp_path / "pairs.csv"))["inputs"]
    assert (inputs["pair_source"], inputs["pair_target"], inputs["num_nodes"]) == ([5, 2], [0, 9], [len(ids)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["request", "sage_mean_link_debian"], "--pairs is needed"),
        (["request", "sage_mean_debian", "--signature", "lookup"], "signature .*embed"),
        (["request", "sage_mean_debian", "--dataset", "cora"], "named columns"),
        (["export", "sage_mean_debian", "unwritten", "--target", "fpga"], "target .*tpu"),
    ],
)
def test_a_wrong_option_is_named(arguments, message, dataset):
    dataset("cora")
    with pytest.raises(ValueError, match=message):
        run(*arguments)
