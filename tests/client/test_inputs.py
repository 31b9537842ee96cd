import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import tfgnn_zoo as zoo
from tfgnn_zoo.client import Signature, Spec, graph_inputs, read_answer, request_body, row_inputs
from tfgnn_zoo.client.inputs import SPARSE_FEATURES

INDEX, NUMBER, TEXT = (Spec(np.dtype(dtype), (-1,)) for dtype in ("int64", "float32", object))
MATRIX, LISTS = NUMBER._replace(shape=(-1, -1)), TEXT._replace(shape=(-1, -1))
EDGES = dict.fromkeys(("num_nodes", "source", "target"), INDEX)
FEATURES = np.array([[0, 2], [0, 0], [3, 0]], "float32")


def takes(**inputs):
    return Signature("f", inputs, {})


def graph(features=FEATURES, **options):
    return zoo.Graph.from_edges([0], [2], num_nodes=3, features=features, **options)


def listed(inputs):
    return json.loads(request_body("f", inputs))["inputs"]


def test_a_directed_edge_goes_from_source_to_target_with_its_weight():
    signature = takes(**EDGES, features=MATRIX, weight=NUMBER, ids=TEXT, pair_source=INDEX, pair_target=INDEX)
    inputs = graph_inputs(
        signature, graph(sp.csr_array(FEATURES), directed=True, weight=[0.5]), pairs=[[1, 2]]
    )
    assert listed(inputs) == {
        "num_nodes": [3],
        "source": [0],
        "target": [2],
        "weight": [0.5],
        "ids": ["0", "1", "2"],
        "features": FEATURES.tolist(),
        "pair_source": [1],
        "pair_target": [2],
    }


def test_an_undirected_edge_is_sent_both_ways_and_no_features_as_ones():
    inputs = listed(graph_inputs(takes(**EDGES, features=MATRIX), graph(None)))
    assert sorted(zip(inputs["source"], inputs["target"], strict=True)) == [(0, 2), (2, 0)]
    assert inputs["features"] == [[1], [1], [1]]


def test_sparse_features_are_rows_columns_and_values():
    specs = dict(zip(SPARSE_FEATURES, (INDEX, INDEX, NUMBER), strict=True))
    inputs = listed(graph_inputs(takes(**EDGES, **specs), graph()))
    assert [inputs[name] for name in SPARSE_FEATURES] == [[0, 2], [1, 0], [2, 3]]


def test_a_collection_says_which_graph_each_node_is_in():
    graphs = zoo.GraphCollection.from_graphs([graph(directed=True)] * 2, [0, 1])
    inputs = listed(graph_inputs(takes(**EDGES, features=MATRIX, graph_index=INDEX), graphs))
    assert (inputs["graph_index"], inputs["source"]) == ([0, 0, 0, 1, 1, 1], [0, 3])


def test_columns_are_found_under_their_input_names_and_may_have_blanks():
    table = pd.DataFrame({"weight": ["70", None, "yes"], "Home City": ["a", None, " b"], "spare": 1})
    inputs = graph_inputs(takes(**EDGES, column_weight=NUMBER, home_city=TEXT), graph(table))
    assert '"column_weight":[70.0,NaN,1.0],"home_city":["a","","b"]' in request_body("f", inputs)


@pytest.mark.parametrize("form", [list, pd.DataFrame])
def test_rows_become_columns_and_lists_of_ids_are_padded(form):
    rows = [
        {"ids": 7, "k": 2, "neighbors": ["a", 5], "weight": [1, 2]},
        {"ids": " b", "k": 3, "neighbors": [], "weight": []},
    ]
    inputs = row_inputs(takes(ids=TEXT, k=INDEX, neighbors=LISTS, weight=MATRIX), form(rows))
    assert listed(inputs) == {
        "ids": ["7", " b"],
        "k": [2, 3],
        "neighbors": [["", "a", "5"], ["", "", ""]],
        "weight": [[0, 1, 2], [0, 0, 0]],
    }


@pytest.mark.parametrize(
    ("signature", "data", "message"),
    [
        (takes(**EDGES, features=MATRIX), graph(weight=[2]), "takes none"),
        (takes(**EDGES, features=MATRIX, pair_source=INDEX), graph(), "needs pairs"),
        (takes(**EDGES, city=TEXT), graph(), "takes .*city"),
        (takes(**EDGES, zip=TEXT), graph(pd.DataFrame({"zip": [1, 2, 3]})), "spelling"),
        (takes(**EDGES), zoo.GraphCollection.from_graphs([graph()], [0]), "one graph at a time"),
        (takes(age=NUMBER), [{"age": 1, "Age": 2}], "could both be"),
        (takes(column_0=NUMBER, column_1=NUMBER), [{"年": 1, "月": 2}], "needs .*column_0"),
        (
            takes(neighbors=LISTS, weight=MATRIX),
            [{"neighbors": ["a", "b"], "weight": [1]}],
            "one number for each",
        ),
        (takes(ids=TEXT), graph(), "takes rows"),
        (takes(**EDGES), [{"ids": "a"}], "takes a graph"),
        (takes(ids=TEXT, k=INDEX), [{"ids": "a"}], "needs .*k"),
        (takes(k=INDEX), [{"k": 1.5}], "takes int64"),
        (takes(age=NUMBER), [{"age": 1}, {"age": "old"}], "row 1: 'old' is not a finite number"),
        (takes(neighbors=LISTS), [{"neighbors": "abc"}], "expected a list"),
        (takes(features=MATRIX), [{"features": [1]}, {"features": [1, 2]}], "one length"),
    ],
)
def test_what_cannot_be_sent_faithfully_is_refused(signature, data, message):
    with pytest.raises(ValueError, match=message):
        (row_inputs if isinstance(data, list) else graph_inputs)(signature, data)


def test_an_only_output_gets_its_name_back():
    answer = read_answer(Signature("f", {}, {"embeddings": MATRIX}), '{"outputs": [[1.0, 3e-05]]}')
    np.testing.assert_array_equal(answer["embeddings"], np.float32([[1, 3e-5]]), strict=True)


def test_the_rest_client_needs_no_tensorflow():
    code = "import sys, tfgnn_zoo as zoo; zoo.client.RestClient('m'); assert 'tensorflow' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
