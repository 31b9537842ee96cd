"""TF Serving's gRPC API. Its message classes are optional and import TensorFlow, so they load late."""

import json
from typing import TYPE_CHECKING, Any

from tfgnn_zoo.client.base import INITIAL_BACKOFF_SECONDS, MAX_ATTEMPTS, Client, ModelMetadata
from tfgnn_zoo.client.signatures import Signature, Tensors, read_signatures

if TYPE_CHECKING:
    import grpc

_RETRY_POLICY = {
    "maxAttempts": MAX_ATTEMPTS,
    "initialBackoff": f"{INITIAL_BACKOFF_SECONDS}s",
    "maxBackoff": "5s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_ERROR_TYPES = {"INVALID_ARGUMENT": ValueError, "NOT_FOUND": FileNotFoundError}


class GrpcClient(Client):
    """`GrpcClient("sage_mean_debian").predict(graph)`. It needs the package's `grpc` extra.

    Args:
        server: A host and port, or a `grpc.Channel` of your own, made with `GrpcClient.CHANNEL_OPTIONS`.
        credentials: For TLS to a host and port, such as `grpc.ssl_channel_credentials()`.
        model, **options: As in `Client`.
    """

    CHANNEL_OPTIONS = (
        ("grpc.max_receive_message_length", -1),  # The default of 4 MB refuses a modest graph's response.
        ("grpc.per_rpc_retry_buffer_size", 2**31 - 1),  # By default, a request over 256 kB is not retried.
        ("grpc.service_config", json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRY_POLICY}]})),
    )

    def __init__(
        self,
        model: str,
        server: "str | grpc.Channel" = "localhost:8500",
        credentials: "grpc.ChannelCredentials | None" = None,
        **options: Any,
    ) -> None:
        super().__init__(model, **options)
        try:
            import grpc
            from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                "gRPC needs an extra. In a clone, run `pip install '.[grpc]'`."
            ) from error
        if not isinstance(server, str):
            if credentials is not None:
                raise ValueError("credentials need a host and port as server. A grpc.Channel has its own.")
            channel = server
        elif credentials is None:
            channel = grpc.insecure_channel(server, self.CHANNEL_OPTIONS)
        else:
            channel = grpc.secure_channel(server, credentials, self.CHANNEL_OPTIONS)
        self._stub = PredictionServiceStub(channel)

    def _fetch_metadata(self) -> ModelMetadata:
        from google.protobuf.json_format import MessageToDict
        from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap

        request = GetModelMetadataRequest(metadata_field=["signature_def"])
        response = self._call(self._stub.GetModelMetadata, self.version, request)
        definitions = SignatureDefMap.FromString(response.metadata["signature_def"].value)
        return ModelMetadata(
            response.model_spec.version.value if response.model_spec.HasField("version") else None,
            read_signatures(MessageToDict(definitions, preserving_proto_field_name=True)["signature_def"]),
        )

    def _exchange(self, version: int | None, signature: Signature, inputs: Tensors) -> Tensors:
        import tensorflow as tf
        from tensorflow_serving.apis.predict_pb2 import PredictRequest

        request = PredictRequest(
            model_spec={"signature_name": signature.name},
            inputs={name: tf.make_tensor_proto(values) for name, values in inputs.items()},
        )
        outputs = self._call(self._stub.Predict, version, request).outputs
        return signature.check_row_errors(
            {
                name: spec.cast(name, tf.make_ndarray(outputs[name]))
                for name, spec in signature.outputs.items()
            }
        )

    def _call(self, method: Any, version: int | None, request: Any) -> Any:
        import grpc

        request.model_spec.name = self.model
        if version is not None:
            request.model_spec.version.value = version
        elif self.label is not None:
            request.model_spec.version_label = self.label
        try:
            return method(request, timeout=self.timeout)
        except grpc.RpcError as error:
            error_type = _ERROR_TYPES.get(error.code().name, OSError)
            raise error_type(f"{self.model} answered {error.code().name}: {error.details()}") from None
