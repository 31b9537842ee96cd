"""The clients against a mock server on loopback whose versions and availability change."""

import json
import threading
import time
from http.server import ThreadingHTTPServer

import grpc
import numpy as np
import pytest

from tests.serving.loader.rest_front import Handler
from tests.serving.servers import serve_grpc
from tfgnn_zoo.client import GrpcClient, RestClient
from tfgnn_zoo.client.base import MAX_ATTEMPTS

VECTOR = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": "-1"}]}}


class MockServable:
    """Repeats its input under the name `output_name`, which a REST response leaves out."""

    def __init__(self, output_name, input_name="x", copies=1, delay_seconds=0):
        self.definitions = {"f": {"inputs": {input_name: VECTOR}, "outputs": {output_name: VECTOR}}}
        self.input_name, self.copies, self.delay_seconds = input_name, copies, delay_seconds

    def predict(self, body):
        time.sleep(self.delay_seconds)
        return json.dumps({"outputs": json.loads(body)["inputs"][self.input_name] * self.copies})


class MockHandler(Handler):
    def find_servable(self, action):
        if action == ":predict":
            self.server.predict_count += 1
            self.server.before_predict()
            if self.server.predict_count <= self.server.unavailable_count:
                self.reply(503, json.dumps({"error": "The batch scheduling queue is full"}))
                return None, None
        return super().find_servable(action)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHandler) as server:
        server.models, server.labels = {"m": {1: MockServable("first")}}, {}
        server.predict_count, server.unavailable_count, server.before_predict = 0, 0, lambda: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["rest", "grpc"])
def create_client(request, server):
    rest = f"http://127.0.0.1:{server.server_port}"
    with serve_grpc(rest) as address:
        client_type, address = (RestClient, rest) if request.param == "rest" else (GrpcClient, address)
        yield lambda **options: client_type("m", address, **options)


def get_output_name(client, input_name="x"):
    (name,) = client.send({input_name: [1.0]}, "f")
    return name


def test_a_client_follows_the_latest_version_or_its_label(server, create_client):
    server.labels["stable"] = 1
    latest, labelled, pinned = create_client(), create_client(label="stable"), create_client(version=1)
    assert list(map(get_output_name, (latest, labelled, pinned))) == ["first"] * 3
    server.models["m"][2] = MockServable("second", input_name="y")
    assert [get_output_name(latest, "y"), get_output_name(labelled)] == ["second", "first"]
    server.labels["stable"] = 2
    assert [get_output_name(labelled, "y"), get_output_name(pinned)] == ["second", "first"]
    del server.models["m"][1]
    with pytest.raises(OSError, match="not found"):
        get_output_name(pinned)


def test_a_version_that_is_replaced_during_a_call_is_followed(server, create_client):
    server.before_predict = lambda: server.models.update(m={2: MockServable("second")})
    assert get_output_name(create_client()) == "second"


def test_an_unavailable_server_is_retried_even_with_a_large_request(server, create_client):
    server.unavailable_count, values = 2, np.arange(100_000, dtype="float32")
    np.testing.assert_array_equal(create_client().send({"x": values}, "f")["first"], values)
    assert server.predict_count == 3


def test_retries_end_with_the_servers_message(server, create_client):
    server.unavailable_count = 100
    with pytest.raises(OSError, match="queue is full"):
        get_output_name(create_client())
    assert server.predict_count == MAX_ATTEMPTS


def test_a_timeout_is_not_retried(server, create_client):
    server.models["m"][1] = MockServable("first", delay_seconds=2)
    client = create_client(version=1)
    assert "f" in client.signatures
    client.timeout = 1
    with pytest.raises(OSError, match="timed out|DEADLINE_EXCEEDED"):
        get_output_name(client)
    assert server.predict_count <= 1


def test_a_grpc_response_may_exceed_4_megabytes(server):
    server.models["m"][1] = MockServable("first", copies=1_100_000)
    with (
        serve_grpc(f"http://127.0.0.1:{server.server_port}") as address,
        grpc.insecure_channel(address, GrpcClient.CHANNEL_OPTIONS) as channel,
    ):
        for each in (address, channel):
            assert GrpcClient("m", each).send({"x": [1.0]}, "f")["first"].nbytes > 2**22


@pytest.mark.parametrize("options", [{"version": 1, "label": "stable"}, {"version": "stable"}])
def test_a_version_and_a_label_are_not_confused(options):
    with pytest.raises(ValueError, match="label='stable'"):
        RestClient("m", **options)
