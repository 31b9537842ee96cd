import numpy as np
import pytest

from tests.serving import echo
from tests.serving.servers import serving
from tfgnn_zoo.client import GrpcClient, RestClient


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving({"echo": echo.write(tmp_path_factory.mktemp("echo"))}) as server:
        yield server


@pytest.fixture(params=["rest", "grpc"])
def connect(request, server):
    kind, address = (RestClient, server.rest) if request.param == "rest" else (GrpcClient, server.grpc)
    return lambda model="echo", **options: kind(model, address, **options)


def test_text_and_large_integers_come_back_unchanged(connect):
    rows = [{echo.COLUMN: echo.TEXT, "rows": 2**62 + 1}, {echo.COLUMN: "", "rows": -1}]
    answer = connect(version=1).predict(rows)
    assert {name: values.tolist() for name, values in answer.items()} == {
        "text": [echo.TEXT, ""],
        "rows": [2**62 + 1, -1],
    }


def test_floats_come_back_exactly(connect):
    features = np.random.default_rng(0).normal(size=(3, 400)).astype("float32")
    features[0, :2] = np.nan, 1e-30
    answer = connect().send({"features": features}, "wide")
    np.testing.assert_array_equal(answer["values"], features, strict=True)


def test_a_refusal_is_a_value_error_and_an_unknown_model_an_os_error(connect):
    with pytest.raises(ValueError, match="features must not be empty"):
        connect().send({"features": []}, "wide")
    with pytest.raises(ValueError, match=r"no signature 'embed'. It has \['serving_default', 'wide'\]"):
        connect().send({}, "embed")
    with pytest.raises(OSError, match="not found"):
        connect("absent").send({})


def test_a_label_selects_a_version_of_the_server(tmp_path):
    versions = [echo.write(tmp_path), echo.write(tmp_path)]
    with serving({"echo": versions}, labels={"stable": 1}) as server:
        for client_type, address in (RestClient, server.rest), (GrpcClient, server.grpc):
            assert client_type("echo", address)._get_metadata().version == 2
            assert client_type("echo", address, label="stable")._get_metadata().version == 1
