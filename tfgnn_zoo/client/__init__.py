"""Asks TF Serving for an export's answers. Only the gRPC client imports TensorFlow."""

from tfgnn_zoo.client.base import Client
from tfgnn_zoo.client.grpc_api import GrpcClient
from tfgnn_zoo.client.inputs import graph_inputs, row_inputs
from tfgnn_zoo.client.rest_api import RestClient, read_answer, request_body
from tfgnn_zoo.client.signatures import Signature, Spec, Tensors, read_signatures

__all__ = [
    "Client",
    "GrpcClient",
    "RestClient",
    "Signature",
    "Spec",
    "Tensors",
    "graph_inputs",
    "read_answer",
    "read_signatures",
    "request_body",
    "row_inputs",
]
