"""Turns a model into the signatures of a SavedModel."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.input_names import input_names
from tfgnn_zoo.remote_files import parse_location
from tfgnn_zoo.serving import checks, server_config
from tfgnn_zoo.serving.padding import Padded
from tfgnn_zoo.serving.stages import Stages
from tfgnn_zoo.serving.stored_graph import StoredGraph
from tfgnn_zoo.serving.versions import check_model_directory, write_version
from tfgnn_zoo.serving.whole_graph import whole_graph_signatures

TARGETS = ("cpu", "gpu", "tpu")


def export(
    model: keras.Model,
    path: PathLike,
    graph: Graph | None = None,
    target: str = "cpu",
    bfloat16: bool = False,
    *,
    sizes: Sequence[tuple[int, int]] | None = None,
    directed: bool | None = None,
    weighted: bool | None = None,
    max_k: int = checks.MAX_K,
) -> Any:
    """Writes `path/1`, or the next free number, for TF Serving. Returns it as a `Path`, or a URL string.

    Args:
        model: A task, or any built Keras model from `[features, adjacency]`. A plain model's result is
            named `outputs`, unless it is a dict.
        path: The model's directory in a model repository: a local path, or a URL for `tf.io.gfile`.
        graph: A graph to put in the export, so that a client can ask about its nodes by id, or add one.
        target: `"cpu"` runs on any machine, on its CPU. `"gpu"` and `"tpu"` compile the encoder and the head
            with XLA, and pad each request to one of a few sizes.
        bfloat16: Whether the encoder multiplies in bfloat16. Inputs, outputs and sums stay float32.
        sizes: For `"gpu"` and `"tpu"`, the `(nodes, edges)` to pad to, smallest first.
        directed: Whether edges are one-way. By default, as a task was trained, or else not.
        weighted: Whether a request has a `weight` per edge. The default is found likewise.
        max_k: For a link model with a stored graph, the largest `k`, and so the width of each ranking.
    """
    arguments.one_of("target", target, TARGETS)
    if sizes is not None and target == "cpu":
        raise ValueError("Only the targets 'gpu' and 'tpu' pad requests, so 'cpu' takes no sizes.")
    if arguments.positive("max_k", max_k) > checks.MAX_K:
        raise ValueError(f"max_k must be at most {checks.MAX_K:,}, not {max_k:,}.")
    check_model_directory(location := parse_location(path))
    stages = Stages(model, directed, weighted)
    _check_finite_weights(model)
    # A bare module, because tracking the Keras model would trace it again with a dense adjacency.
    module = tf.Module()
    with ops.use_backend("csr"), _in_bfloat16(stages.encoder) if bfloat16 else nullcontext():
        stored = None if graph is None else StoredGraph(stages, graph, max_k)
        padded = None if target == "cpu" else Padded(stages, sizes)
        notes = _notes(stages, graph, padded, target, bfloat16)
        signatures = whole_graph_signatures(stages, padded, notes) | (
            stored.signatures(notes) if stored else {}
        )
        functions = {name: signature.traced() for name, signature in signatures.items()}

    readers = [*functions.values(), *([stored.store] if stored else [])]
    module.weights = list({id(weight): weight for reader in readers for weight in reader.variables}.values())
    module.store = stored and stored.store
    module.tables = [
        layer.lookup_table for layer in model._flatten_layers() if hasattr(layer, "lookup_table")
    ]
    aliases = {server_config.TPU_ALIAS: padded.functions} if padded and target == "tpu" else None
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False, function_aliases=aliases)
    examples = {name: signature.requests() for name, signature in signatures.items()}
    config_files = server_config.build_config_files(target, stored is not None, examples)
    return write_version(module, functions, examples, location, options, notes, config_files)


def _check_finite_weights(model: keras.Model) -> None:
    for weight in model.trainable_weights:
        if not np.isfinite(keras.ops.convert_to_numpy(weight)).all():
            raise ValueError(
                f"The weight {weight.path} holds NaN or an infinite value, so the model cannot be exported. "
                "Train it again with a lower learning rate."
            )


def _notes(
    stages: Stages, graph: Graph | None, padded: Padded | None, target: str, bfloat16: bool
) -> list[str]:
    notes = []
    if graph is not None:
        labels = ", and the training labels" if getattr(stages.model, "known_labels", False) else ""
        notes.append(
            f"This export contains your graph: the ids and features of {graph.num_nodes:,} nodes, "
            f"{graph.num_edges:,} edges{labels}. Share it only with those who may see them."
        )
        notes.append(
            'Check the output errors of a request to the stored graph. It is "" for an answered row, and the '
            'cause for a refused one, such as an unknown id. A refused row\'s other outputs are 0 or "".'
        )
    kinds = stages.columns.kinds if stages.columns else {}
    names = input_names(kinds)
    notes += [f"Send the column {column!r} as {name}." for column, name in names.items() if name != column]
    notes += [
        f"Send {name} as Unix seconds, or NaN if it is missing."
        for column, name in names.items()
        if kinds[column] == "datetime"
    ]
    if padded:
        sizes = "; ".join(f"{nodes:,} and {edges:,}" for nodes, edges in padded.sizes)
        notes.append(
            f"XLA compiles the model for these numbers of nodes and edges: {sizes}. More are refused."
        )
    if target == "tpu":
        notes.append(
            "To serve it on a TPU, run Cloud TPU's inference converter with the options in "
            f"{server_config.CONVERTER_OPTIONS_FILE}."
        )
    if bfloat16:
        notes.append("The encoder multiplies in bfloat16, so answers keep about two significant digits.")
    if assumption := getattr(stages.model, "assumption", None):
        notes.append(assumption)
    return notes


@contextmanager
def _in_bfloat16(encoder: keras.Model) -> Iterator[None]:
    policies = [(layer, layer.dtype_policy) for layer in encoder._flatten_layers()]
    try:
        for layer, _ in policies:
            layer.dtype_policy = "mixed_bfloat16"
        yield
    finally:
        for layer, policy in policies:
            layer.dtype_policy = policy
