"""Working with TF-GNN: its `GraphTensor`, its TFRecords and its Apache Beam sampler.

The package imports without the `tensorflow-gnn` extra; its functions need it.
"""

from tfgnn_zoo.interop.graph_tensors import from_graph_tensor, to_graph_tensor
from tfgnn_zoo.interop.records import read_records, write_records
from tfgnn_zoo.interop.sampler import run_sampler, write_sampler_input
from tfgnn_zoo.interop.subgraphs import Subgraphs
from tfgnn_zoo.tasks.streams import predict_batches

__all__ = [
    "Subgraphs",
    "from_graph_tensor",
    "predict_batches",
    "read_records",
    "run_sampler",
    "to_graph_tensor",
    "write_records",
    "write_sampler_input",
]
