"""Every kind of raw column, through each client to the server's loader."""

import numpy as np
import pandas as pd
import pytest
import requests

import tfgnn_zoo as zoo
from tests.serving.asking import built, named
from tests.serving.served import check_served
from tests.serving.servers import serving
from tests.small_graphs import communities
from tfgnn_zoo.client import GrpcClient, RestClient, request_body, row_inputs

NODE_COUNT, OFFSET = 30, 1e12
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "serial": OFFSET + RNG.normal(size=NODE_COUNT),  # One value in float32.
        "Created At": pd.date_range("2024-01-01", periods=NODE_COUNT, freq="s", tz="UTC"),
        "embedding": [None, *RNG.normal(size=(NODE_COUNT - 1, 3)).tolist()],
        "age": RNG.normal(size=NODE_COUNT),
        "tier": ["gold", "silver", "bronze"] * 10,
    }
)
GRAPH = communities(NODE_COUNT, ids=named(NODE_COUNT)).with_features(TABLE)
ROW = {
    "serial": OFFSET + 0.5,
    "Created At": "2024-01-01T01:00:07+01:00",
    "embedding": [0.5, -1, 2],
    "age": None,
    "tier": "\u3000silver\u00a0",
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    model = built(zoo.NodeClassifier(zoo.encoders.GraphSAGE([8]), 3), GRAPH)
    return model, model.export(tmp_path_factory.mktemp("kinds") / "m", graph=GRAPH)


@pytest.fixture(scope="module")
def server(exported):
    with serving({"m": exported[1]}) as server:
        yield server


def test_every_signature_warmup_request_and_curl_line_matches_the_model(exported):
    check_served(*exported, [GRAPH], GRAPH)
    readme = " ".join((exported[1] / "README.md").read_text().split())
    assert '"serial" float64 [any]' in readme and '"embedding" float32 [any, 3]' in readme
    assert "Send created_at as Unix seconds" in readme


def test_a_row_of_raw_cells_is_read_as_the_model_reads_it(exported, server):
    clean = ROW | {"Created At": TABLE["Created At"][7], "tier": "silver", "age": np.nan}
    expected = exported[0].predict(zoo.Graph.from_edges([], [], features=pd.DataFrame([clean])))
    for client in RestClient("m", server.rest), GrpcClient("m", server.grpc):
        for changes in {}, {"Created At": 1704067207, "embedding": "[0.5, -1, 2]"}:
            actual = client.predict([ROW | changes | {"neighbors": []}], "new_nodes")
            np.testing.assert_allclose(actual["probabilities"], expected, atol=1e-5)
    # The client trims text, so the export's own trimming needs a request without it.
    inputs = row_inputs(client.signatures["new_nodes"], [ROW | {"neighbors": []}])
    actual = client.send(inputs | {"tier": [ROW["tier"]]}, "new_nodes")
    np.testing.assert_allclose(actual["probabilities"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"embedding": [[1.0, 2.0]]}, "embedding must have width 3"),
        ({"embedding": [[1.0, 2.0, np.inf]]}, "infinite value: embedding"),
        ({"serial": [np.inf]}, "infinite value: serial"),
    ],
)
def test_an_invalid_cell_is_refused(server, changes, message):
    signature = RestClient("m", server.rest).signatures["new_nodes"]
    inputs = signature.checked(row_inputs(signature, [ROW | {"neighbors": []}]) | changes)
    response = requests.post(f"{server.rest}/v1/models/m:predict", request_body("new_nodes", inputs))
    assert message in response.text


def test_targets_with_a_large_offset_keep_their_precision(tmp_path):
    graph = GRAPH.with_labels(OFFSET + np.arange(NODE_COUNT) / 10)
    model = zoo.NodeRegressor(zoo.encoders.GCN([4]), known_labels=True)
    model.fit(graph, epochs=1, verbose=0)
    assert 0 < np.ptp(model.predict(graph)) < 100
    version = model.export(tmp_path / "m", graph=graph, target="gpu", sizes=[(64, 512)])
    with serving({"m": version}) as server:
        client = RestClient("m", server.rest)
        whole = client.predict(graph, known_labels=model.known_labels_of(graph))
        for outputs in whole, client.send({"ids": graph.ids}, "lookup"):
            np.testing.assert_allclose(outputs["values"] - OFFSET, model.predict(graph) - OFFSET, atol=1e-3)
