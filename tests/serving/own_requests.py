"""Reads and sends the requests that an export holds: its warm-up records and its README's `curl` lines."""

import json
import re
import subprocess

import grpc
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from tests.serving.servers import read_warmup_requests


def replay_warmup(version, server):
    """Returns the signatures that were warmed. A row with an error would not warm the model."""
    requests = read_warmup_requests(version)
    with grpc.insecure_channel(server.grpc, [("grpc.max_receive_message_length", -1)]) as channel:
        for request in requests:
            request.model_spec.name = version.parent.name
            outputs = PredictionServiceStub(channel).Predict(request, timeout=120).outputs
            assert "errors" not in outputs or not any(outputs["errors"].string_val), outputs["errors"]
    return {request.model_spec.signature_name for request in requests}


def curl_answers(version, server):
    lines = re.findall(r"^    (curl .*)", (version / "README.md").read_text(), re.MULTILINE)
    commands = [line.replace("http://localhost:8501", server.rest) for line in lines]
    return [json.loads(subprocess.check_output(command, shell=True, cwd=version)) for command in commands]
