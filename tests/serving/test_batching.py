"""Requests from several clients in one batch, under the batching parameters that each export ships."""

import functools

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.serving.asking import Export, built, named
from tests.serving.loader.batcher import run_batched
from tests.serving.loader.c_api import INVALID_ARGUMENT, StatusError
from tests.serving.own_requests import curl_answers
from tests.serving.servers import read_batching_parameters, read_flags, serving
from tests.small_graphs import communities
from tfgnn_zoo.client import RestClient, graph_inputs, row_inputs
from tfgnn_zoo.serving import checks
from tfgnn_zoo.serving.readme import signatures_of

NODE_COUNT, MAX_K = 30, 12
GRAPH = communities(NODE_COUNT, ids=named(NODE_COUNT))
TABLE = pd.DataFrame({"words": ["audio player", "video player", "mail"] * 10, "size": range(NODE_COUNT)})


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    linker = built(zoo.LinkPredictor(zoo.encoders.GCN([8])), GRAPH)
    graph = GRAPH.with_features(TABLE)
    classifier = built(zoo.NodeClassifier(zoo.encoders.GraphSAGE([8]), 3), graph)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(checks, "MAX_NEIGHBORS", 6)  # So that rows exceed it, alone and together.
        return {
            "linker": Export(linker, tmp_path_factory.mktemp("a") / "linker", graph=GRAPH, max_k=MAX_K),
            "classifier": Export(
                classifier, tmp_path_factory.mktemp("b") / "classifier", graph=graph, weighted=True
            ),
        }


def run_signature(export, signature, inputs):
    try:
        return export(signature, **inputs)
    except tf.errors.InvalidArgumentError as error:
        raise StatusError(INVALID_ARGUMENT, error.message) from error


def draw_row(rng, client_name):
    """Returns values for every input, about one in ten of them invalid."""

    def draw(valid, *invalid):
        return valid if rng.random() > 0.1 else invalid[rng.integers(len(invalid))]

    def draw_id():
        return draw(rng.choice(GRAPH.ids), f"unknown-{client_name}")

    neighbors = [draw_id() for _ in range(draw(rng.integers(4), 9))]
    return {name: draw_id() for name in ("ids", "source", "target")} | {
        "k": draw(rng.integers(1, MAX_K + 1), 0, -1, MAX_K + 1, 2**40),
        "neighbors": neighbors,
        "weight": [draw(1.5, 2.0, 0.0, -1.0, np.nan, 3e38) for _ in neighbors],
        "features": rng.normal(size=6) * draw(1, 1e30),
        "words": rng.choice(["audio", "mail player", ""]),
        "size": draw(rng.normal(), np.nan, 1e30),
    }


def draw_request(rng, signature, client_name):
    rows = [draw_row(rng, client_name) for _ in range(rng.choice([1, 1, 2, 7]))]
    inputs = row_inputs(signature, [{name: row[name] for name in signature.inputs} for row in rows])
    for name in inputs.keys() & {"size", "features"}:  # Values that the client would not send.
        inputs[name][0] *= rng.choice([1, 1, 1, 1, np.inf, np.nan])
    return inputs


def assert_same_outputs(actual, expected):
    assert isinstance(actual, dict), actual
    for name, values in expected.items():
        assert actual[name].shape == values.shape
        if values.dtype.kind == "f":
            assert np.isfinite(actual[name]).all()
            np.testing.assert_allclose(actual[name], values, rtol=1e-4, atol=1e-5)
        else:
            assert actual[name].tolist() == values.tolist()


@pytest.mark.parametrize(
    ("model", "name"),
    [("linker", name) for name in ("lookup", "score", "recommend", "new_nodes")]
    + [("classifier", "lookup"), ("classifier", "new_nodes")],
)
def test_a_response_is_the_same_alone_and_in_any_batch(exports, model, name):
    export, rng = exports[model], np.random.default_rng(0)
    run, signature = functools.partial(run_signature, export, name), signatures_of(export.folder)[name]
    # Enough rows for several batches, so that some requests are split between two.
    requests = [draw_request(rng, signature, f"client{index}.") for index in range(120)]
    expected = list(map(run, requests))
    is_refused = np.concatenate([outputs["errors"] != "" for outputs in expected])
    assert len(is_refused) > 256 and 0.02 < is_refused.mean() < 0.7
    for _ in range(3):
        order = rng.permutation(len(requests))
        results = run_batched(run, [requests[i] for i in order], read_batching_parameters(export.folder))
        for index, actual in zip(order, results, strict=True):
            assert_same_outputs(actual, expected[index])
            assert all(f"client{index}." in message for message in actual["errors"] if "unknown-" in message)


def test_one_row_requests_need_no_leading_padding(exports):
    export = exports["classifier"]
    run = functools.partial(run_signature, export, "new_nodes")
    requests = [
        {"words": ["mail"], "size": [1.0], "neighbors": [ids], "weight": [np.arange(1.0, len(ids) + 1)]}
        for ids in (["n1"], ["n2", "n3", "n1"], ["n4", "n5"], [""])
    ]
    requests = list(map(signatures_of(export.folder)["new_nodes"].checked, requests))
    results = run_batched(run, requests, read_batching_parameters(export.folder))
    for request, actual in zip(requests, results, strict=True):
        assert_same_outputs(actual, run(request))
        assert not actual["errors"][0]


def test_the_largest_request_fits_the_batching_parameters(exports):
    parameters = read_batching_parameters(exports["linker"].folder)
    batch_size = parameters["max_execution_batch_size"]
    assert batch_size <= checks.MAX_RANKED_ROWS
    assert checks.MAX_ROWS <= parameters["max_batch_size"] <= batch_size * parameters["max_enqueued_batches"]


@pytest.mark.parametrize("name", ["serving_default", "embed", "sparse"])
def test_a_whole_graph_request_is_refused_or_answered_as_if_alone(exports, name):
    export = exports["linker"]
    run, signature = functools.partial(run_signature, export, name), signatures_of(export.folder)[name]
    options = {} if name == "embed" else {"pairs": [[0, 0]]}
    # Only a graph of one node, one edge and one feature entry has inputs of equal length.
    graphs = [zoo.Graph.from_edges([0], [0], features=np.eye(1, 6, column)) for column in (0, 1)]
    *single_nodes, large = (graph_inputs(signature, graph, **options) for graph in (*graphs, GRAPH))
    parameters = read_batching_parameters(export.folder)
    alone, refused = run_batched(run, [single_nodes[0], large], parameters)
    assert_same_outputs(alone, run(single_nodes[0]))
    assert "equal 0th-dimension" in str(refused)
    assert all("cannot be batched" in str(error) for error in run_batched(run, single_nodes, parameters))


def test_a_server_with_the_batching_flags_loads_and_answers_the_client(exports):
    version = exports["linker"].folder
    flags = read_flags(version, "batching_server_flags.txt")
    assert "--enable_model_warmup=false" not in flags
    with serving({"linker": version}, flags) as server:
        assert all("outputs" in answer for answer in curl_answers(version, server))
        client = RestClient("linker", server.rest)
        expected = exports["linker"]("recommend", ids=["n0"], k=[3])
        assert expected["ids"].shape == (1, MAX_K)
        actual = client.predict([{"ids": "n0", "k": 3}] * 300, "recommend")
        assert set(actual) == {"ids", "scores"}
        assert actual["ids"].tolist() == expected["ids"][:, :3].tolist() * 300
        no_neighbors = {"features": np.ones((1, 6)), "neighbors": [[]], "k": [2]}
        assert client.send(no_neighbors, "new_nodes")["ids"].shape == (1, 2)
        with pytest.raises(ValueError, match="1 of 2 rows: row 1: ids holds an unknown id.*nobody"):
            client.send({"ids": ["n0", "nobody"]}, "lookup")
        with pytest.raises(ValueError, match=r"'features' must have the shape \[any, 6\], not \[1, 7\]"):
            client.send(no_neighbors | {"features": np.ones((1, 7))}, "new_nodes")
        with pytest.raises(ValueError, match="equal 0th-dimension"):
            client.predict(GRAPH, "embed")
