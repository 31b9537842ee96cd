"""Serves exports on loopback, with `tensorflow_model_server` if it is on PATH, or else its C++ loader."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import grpc
import numpy as np
import pytest
import requests
import tensorflow as tf
from google.protobuf.json_format import MessageToDict, ParseDict
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis import get_model_metadata_pb2, predict_pb2, prediction_service_pb2_grpc
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from tfgnn_zoo.client import read_signatures, request_body
from tfgnn_zoo.client.rest_api import model_url

ROOT = Path(__file__).parents[2]
LIBRARIES = ROOT / ".venv-libtensorflow" / "lib"
MODEL_SERVER = shutil.which("tensorflow_model_server")


class Server(NamedTuple):
    rest: str
    grpc: str


@contextmanager
def serving(versions, flags=None, labels=None):
    """Serves `{model: version's directory, or several}`, and yields the addresses.

    `flags` are by default those in each export's flags file. `labels` maps each label to a version number.
    """
    versions = {name: each if isinstance(each, list) else [each] for name, each in versions.items()}
    if flags is None:
        flags = sorted({flag for each in versions.values() for path in each for flag in read_flags(path)})
    with (_model_server if MODEL_SERVER else _loader)(versions, flags, labels or {}) as server:
        yield server


def read_flags(version, file_name="server_flags.txt"):
    return (version / file_name).read_text().split()


def read_batching_parameters(version):
    """Returns the scalar fields of `batching_params.pbtxt`, or None if the export has none."""
    if not (path := version / "batching_params.pbtxt").exists():
        return None
    fields = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    matches = [re.fullmatch(r"(\w+)(?: \{ value: (\w+) \}|: (\w+))", line) for line in fields]
    return {match[1]: json.loads(match[2] or match[3]) for match in matches}


def read_warmup_requests(version):
    records = tf.data.TFRecordDataset(str(version / "assets.extra" / "tf_serving_warmup_requests"))
    return [PredictionLog.FromString(record).predict_log.request for record in records.as_numpy_iterator()]


def encode_as_json(request, signature):
    """Returns the REST body for a `PredictRequest`, given its `Signature`."""
    inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
    if any(inputs[name].dtype != spec.dtype for name, spec in signature.inputs.items()):
        raise ValueError("Unlike JSON, a TensorProto must have the signature's own dtype.")
    return request_body(signature.name, signature.checked(inputs))


def signature_defs(version):
    (graph,) = SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs
    return get_model_metadata_pb2.SignatureDefMap(signature_def=graph.signature_def)


def definitions(version):
    return MessageToDict(signature_defs(version), preserving_proto_field_name=True)["signature_def"]


@contextmanager
def loader_process(module, job):
    """Runs a module of `loader/`, which has no Python TensorFlow, and yields the line that it prints."""
    if not (LIBRARIES / "libtensorflow.so.2").exists():
        stop = pytest.fail if os.environ.get("CI") and not MODEL_SERVER else pytest.skip
        stop("TF Serving's loader is not installed: see docs/serving.md")
    command = [sys.executable, "-m", f"tests.serving.loader.{module}"]
    environment = os.environ | {"LD_LIBRARY_PATH": str(LIBRARIES)}
    with _running(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as (process, log):
        print(json.dumps(job), file=process.stdin, flush=True)
        line = process.stdout.readline()
        assert line, log()
        yield json.loads(line)


@contextmanager
def _running(command, **options):
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, cwd=ROOT, stderr=log, text=True, **options) as process,
    ):
        try:
            yield process, lambda: Path(log.name).read_text(errors="replace")[-4000:]
        finally:
            process.terminate()


def describe_version(version):
    """Returns what the loader's process needs from an export, which it has no protobuf classes to read."""
    signatures = read_signatures(definitions(version))
    return {
        "directory": str(version),
        "definitions": definitions(version),
        "batching_parameters": read_batching_parameters(version),
        "warmup_bodies": [
            encode_as_json(request, signatures[request.model_spec.signature_name])
            for request in read_warmup_requests(version)
        ],
    }


@contextmanager
def _loader(versions, flags, labels):
    models = {name: list(map(describe_version, each)) for name, each in versions.items()}
    with loader_process("rest_front", {"models": models, "flags": flags, "labels": labels}) as port:
        rest = f"http://127.0.0.1:{port}"
        with serve_grpc(rest) as address:
            yield Server(rest, address)


@contextmanager
def serve_grpc(rest):
    """Yields the address of a gRPC front for a REST server. Like TF Serving, it has no 4 MB limit."""
    front = grpc.server(ThreadPoolExecutor(2), options=[("grpc.max_receive_message_length", -1)])
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(_GrpcFront(rest), front)
    address = f"127.0.0.1:{front.add_insecure_port('127.0.0.1:0')}"
    front.start()
    try:
        yield address
    finally:
        front.stop(None)


class _GrpcFront(prediction_service_pb2_grpc.PredictionServiceServicer):
    """Forwards gRPC requests to the loader's process, which cannot import their message classes."""

    STATUS_CODES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 500: "INTERNAL", 503: "UNAVAILABLE"}

    def __init__(self, rest):
        self.rest = rest

    def GetModelMetadata(self, request, context):
        metadata = self._forward(request, context, "/metadata")
        response = get_model_metadata_pb2.GetModelMetadataResponse()
        ParseDict(metadata["model_spec"], response.model_spec)
        (field,) = request.metadata_field
        signatures = ParseDict(metadata["metadata"][field], get_model_metadata_pb2.SignatureDefMap())
        response.metadata[field].Pack(signatures)
        return response

    def Predict(self, request, context):
        metadata = self._forward(request, context, "/metadata")["metadata"]["signature_def"]
        signature = read_signatures(metadata["signature_def"])[request.model_spec.signature_name]
        outputs = self._forward(request, context, ":predict", encode_as_json(request, signature))["outputs"]
        outputs = outputs if isinstance(outputs, dict) else dict.fromkeys(signature.outputs, outputs)
        return predict_pb2.PredictResponse(
            outputs={
                name: tf.make_tensor_proto(np.array(outputs[name], spec.dtype))
                for name, spec in signature.outputs.items()
            }
        )

    def _forward(self, request, context, suffix, body=None):
        spec = request.model_spec
        version = spec.version.value if spec.HasField("version") else None
        url = model_url(self.rest, spec.name, version, spec.version_label or None) + suffix
        response = requests.request("POST" if body else "GET", url, data=body, timeout=120)
        if not response.ok:
            code = grpc.StatusCode[self.STATUS_CODES[response.status_code]]
            context.abort(code, response.json()["error"][:1000])
        return response.json()


@contextmanager
def _model_server(versions, flags, labels):
    config = ModelServerConfig()
    for name, each in versions.items():
        entry = config.model_config_list.config.add(
            name=name, base_path=str(each[0].parent), model_platform="tensorflow", version_labels=labels
        )
        entry.model_version_policy.specific.versions.extend(int(version.name) for version in each)
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        rest_port, grpc_port = one.getsockname()[1], other.getsockname()[1]
    with tempfile.NamedTemporaryFile("w") as file:
        print(config, file=file, flush=True)
        # Beside the export's own flags: where to listen and what to load, and to exit if a load fails.
        test_flags = f"--port={grpc_port} --rest_api_port={rest_port} --max_num_load_retries=0".split()
        test_flags += ["--allow_version_labels_for_unavailable_models=true"] if labels else []
        command = [MODEL_SERVER, *flags, *test_flags, f"--model_config_file={file.name}"]
        with _running(command) as (process, log):
            server, deadline = (
                Server(f"http://127.0.0.1:{rest_port}", f"127.0.0.1:{grpc_port}"),
                time.time() + 300,
            )
            while not _listens(server.rest):  # It listens once every model is loaded and warm.
                assert process.poll() is None and time.time() < deadline, log()
                time.sleep(0.2)
            yield server


def _listens(url):
    try:
        requests.get(url, timeout=10)
    except requests.ConnectionError:
        return False
    return True
