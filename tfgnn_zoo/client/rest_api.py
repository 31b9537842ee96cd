"""TF Serving's REST API, in the columnar form that a whole graph needs."""

import json
from typing import Any
from urllib.parse import quote

import numpy as np
import requests
from requests.adapters import HTTPAdapter, Retry

from tfgnn_zoo.client.base import INITIAL_BACKOFF_SECONDS, MAX_ATTEMPTS, Client, ModelMetadata
from tfgnn_zoo.client.signatures import Signature, Tensors, read_signatures

LOCAL_SERVER = "http://localhost:8501"
# Inference is idempotent, so POST is retried too. A read timeout is not: the server is still computing.
_RETRY = Retry(
    total=MAX_ATTEMPTS - 1,
    read=False,
    allowed_methods=None,
    status_forcelist=[requests.codes.service_unavailable],
    backoff_factor=INITIAL_BACKOFF_SECONDS,
    backoff_jitter=INITIAL_BACKOFF_SECONDS,
    raise_on_status=False,
)
_ERROR_TYPES = {requests.codes.bad_request: ValueError, requests.codes.not_found: FileNotFoundError}


def model_url(server: str, model: str, version: int | None = None, label: str | None = None) -> str:
    url = f"{server.rstrip('/')}/v1/models/{quote(model, safe='')}"
    if version is not None:
        return f"{url}/versions/{version}"
    return url if label is None else f"{url}/labels/{quote(label, safe='')}"


def request_body(signature: str, inputs: Tensors) -> str:
    """Returns one line of JSON. A missing number is `NaN`, which the server reads, unlike `null`."""
    columns = {name: values.tolist() for name, values in inputs.items()}
    return json.dumps({"signature_name": signature, "inputs": columns}, separators=(",", ":"))


def read_answer(signature: Signature, body: str | bytes) -> Tensors:
    """Returns a response's outputs by name, or raises `ValueError` if a stored graph refused a row."""
    outputs = json.loads(body)["outputs"]
    # The server leaves out the name of a signature's only output.
    named = outputs if isinstance(outputs, dict) else dict.fromkeys(signature.outputs, outputs)
    return signature.check_row_errors(
        {name: np.array(named[name], spec.dtype) for name, spec in signature.outputs.items()}
    )


class RestClient(Client):
    """`RestClient("sage_mean_debian").predict(graph)`. `Client` describes the other arguments."""

    def __init__(self, model: str, server: str = LOCAL_SERVER, **options: Any) -> None:
        super().__init__(model, **options)
        self.server = server

    def _fetch_metadata(self) -> ModelMetadata:
        metadata = json.loads(self._request("GET", self.version, "/metadata"))
        version = metadata.get("model_spec", {}).get("version")
        signatures = read_signatures(metadata["metadata"]["signature_def"]["signature_def"])
        return ModelMetadata(None if version is None else int(version), signatures)

    def _exchange(self, version: int | None, signature: Signature, inputs: Tensors) -> Tensors:
        body = request_body(signature.name, inputs)
        return read_answer(signature, self._request("POST", version, ":predict", body))

    def _request(self, method: str, version: int | None, suffix: str, body: str | None = None) -> bytes:
        url = model_url(self.server, self.model, version, self.label) + suffix
        # A session per request, so that threads and forked processes can share the client.
        with requests.Session() as session:
            for prefix in ("http://", "https://"):
                session.mount(prefix, HTTPAdapter(max_retries=_RETRY))
            response = session.request(method, url, data=body, timeout=self.timeout)
        if response.ok:
            return response.content
        try:
            reason = response.json()["error"]
        except (ValueError, KeyError):  # Not TF Serving's own answer: a proxy's, perhaps.
            reason = response.reason
        error_type = _ERROR_TYPES.get(response.status_code, OSError)
        raise error_type(f"{response.url} answered {response.status_code}: {reason}")
