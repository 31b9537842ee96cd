"""Adds to a written SavedModel what `tf.saved_model.save` cannot express."""

from pathlib import Path

from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from tfgnn_zoo.client import Tensors
from tfgnn_zoo.client.signatures import RAGGED_INPUTS

SAVED_MODEL_FILE = "saved_model.pb"
# The name of each variable that the compiled functions read, and that a server may place on a GPU.
ACCELERATOR_VARIABLE = "accelerator_weight"


def read_saved_model(version: Path) -> SavedModel:
    return SavedModel.FromString((version / SAVED_MODEL_FILE).read_bytes())


def annotate_meta_graph(version: Path, examples: dict[str, list[Tensors]]) -> None:
    """Pins variables to the CPU, and declares the width of each input that has a fixed one."""
    saved_model = read_saved_model(version)
    (meta_graph,) = saved_model.meta_graphs
    # Reads run on the variable's device, so a server with a GPU would copy the stored states back on each
    # request. `SaveOptions` saves the devices of all variables or of none.
    for node in meta_graph.graph_def.node:
        if node.op == "VarHandleOp" and not node.name.startswith(ACCELERATOR_VARIABLE):
            node.device = "/device:CPU:0"
    # Only in the metadata, for clients. With the width in the graph, TensorFlow optimises its check away.
    for signature, requests in examples.items():
        for name, values in requests[0].items() if requests else ():
            if values.ndim == 2 and name not in RAGGED_INPUTS:
                meta_graph.signature_def[signature].inputs[name].tensor_shape.dim[1].size = values.shape[1]
    (version / SAVED_MODEL_FILE).write_bytes(saved_model.SerializeToString(deterministic=True))
    (version / "fingerprint.pb").unlink(missing_ok=True)  # Optional, and its hashes no longer match.
