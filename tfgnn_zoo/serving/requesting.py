"""The request that sends a graph to a task's export, made from the task, with no export or server."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfgnn_zoo import arguments
from tfgnn_zoo.client import Signature, Spec, Tensors, graph_inputs
from tfgnn_zoo.input_names import input_names
from tfgnn_zoo.serving.features import Entries, usual_form
from tfgnn_zoo.serving.stages import Stages
from tfgnn_zoo.serving.whole_graph import request_specs, without_pairs
from tfgnn_zoo.tasks import Task


def signature_for(model: Task, name: str) -> Signature:
    """Describes the inputs of a signature whose request holds the graph."""
    stages = Stages(model)
    usual = request_specs(stages, usual_form(stages))
    offered = {"serving_default": usual, "embed": without_pairs(usual)}
    if not model.columns:
        offered["sparse"] = request_specs(stages, Entries(stages.width))
    inputs = {
        key: Spec(np.dtype(spec.dtype.as_numpy_dtype), (-1,) * spec.shape.rank)
        for key, spec in offered[arguments.one_of("The signature", name, offered)].items()
    }
    return Signature(name, inputs, {})


def inputs_for(model: Task, signature: Signature, data: Any, pairs: ArrayLike | None = None) -> Tensors:
    """`graph_inputs`, with what only the model knows: its known labels, and how it reads each column."""
    features, *rest = model.inputs_of(data)  # Which also refuses a graph that the model cannot read.
    names = input_names(model.columns.kinds) if model.columns else {}
    own = {name: features[column].numpy() for column, name in names.items()}
    if "known_labels" in signature.inputs:
        own["known_labels"] = rest[-1].numpy()
    return graph_inputs(signature, data, pairs, **own)
