"""Writes the requests that TF Serving replays before it calls a version ready."""

from pathlib import Path

import tensorflow as tf

from tfgnn_zoo.client import Tensors

FILE = "tf_serving_warmup_requests"


def write_warmup(examples: dict[str, list[Tensors]], folder: Path) -> None:
    with tf.io.TFRecordWriter(str(folder / FILE)) as writer:
        for signature, requests in examples.items():
            for request in requests:
                writer.write(_prediction_log(signature, request))


def _prediction_log(signature: str, inputs: Tensors) -> bytes:
    """Encodes the message directly: the package with its class would raise the lowest TensorFlow version."""
    request = _field(1, _field(3, signature.encode()))  # PredictRequest.model_spec.signature_name
    for name, values in inputs.items():
        entry = _field(1, name.encode()) + _field(2, tf.make_tensor_proto(values).SerializeToString())
        request += _field(2, entry)  # PredictRequest.inputs
    return _field(6, _field(1, request))  # PredictionLog.predict_log.request


def _field(number: int, content: bytes) -> bytes:
    """Returns a length-delimited protobuf field."""
    header, length = [number << 3 | 2], len(content)
    while length > 127:
        header.append(length & 127 | 128)
        length >>= 7
    return bytes([*header, length]) + content
