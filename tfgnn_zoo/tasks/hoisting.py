"""Splits a traced step in two, so that what depends only on the graph is computed once per `fit`.

Normalising an adjacency, converting and transposing it, and propagating constant input features give the
same result in every epoch. Finding that work in the traced function keeps layers free of caches, and serves
users' own layers too.
"""

from collections.abc import Callable, Collection, Sequence

import tensorflow as tf
from tensorflow.python.ops.handle_data_util import copy_handle_data

FlatFunction = Callable[..., list[tf.Tensor]]


def hoist(
    function: tf.types.experimental.ConcreteFunction, num_fixed: int
) -> tuple[FlatFunction, FlatFunction]:
    """Returns `once` and `each`, such that `each(*once(*fixed), *varying)` is `function(*fixed, *varying)`.

    The arguments and results are flat tensors; the first `num_fixed` inputs are the fixed ones.
    """
    graph = function.graph
    explicit = function.inputs[: len(function.inputs) - len(function.captured_inputs)]
    captured = list(zip(function.inputs[len(explicit) :], function.captured_inputs, strict=True))
    operations = graph.get_operations()

    # Literals depend on no input. Both halves get their own, which keeps shapes known and foldable.
    literal: set[tf.Operation] = set()
    fixed = {tensor.op for tensor in explicit[:num_fixed]}
    for operation in operations:
        if operation.type == "Placeholder" or (operation.op_def.is_stateful and operation.type != "Assert"):
            continue
        parents = {tensor.op for tensor in operation.inputs} - literal
        if parents <= fixed:
            (fixed if parents else literal).add(operation)

    varying = set(operations) - fixed - literal
    used = [tensor for operation in operations if operation in varying for tensor in operation.inputs]
    handed_over = list({t.name: t for t in [*used, *function.outputs] if t.op in fixed}.values())
    effects = graph.control_outputs
    return (
        _part(graph, fixed | literal, explicit[:num_fixed], [], handed_over, effects),
        _part(
            graph,
            varying | literal,
            [*handed_over, *explicit[num_fixed:]],
            captured,
            function.outputs,
            effects,
        ),
    )


def _part(
    graph: tf.Graph,
    operations: Collection[tf.Operation],
    inputs: Sequence[tf.Tensor],
    captured: Sequence[tuple[tf.Tensor, tf.Tensor]],
    outputs: Sequence[tf.Tensor],
    effects: Sequence[tf.Operation],
) -> FlatFunction:
    """Returns a function of only these operations of `graph`."""
    definition = graph.as_graph_def()
    kept = {operation.name for operation in operations} - {tensor.op.name for tensor in inputs}
    names = {tensor.name: f"input/{number}" for number, tensor in enumerate(inputs)}
    nodes = [node for node in definition.node if node.name in kept]
    for node in nodes:
        sources = [names.get(name if ":" in name else f"{name}:0", name) for name in node.input]
        node.input[:] = [name for name in sources if not name.startswith("^") or name[1:] in kept]
        node.attr.pop("_class", None)  # A hint to place it beside a node that may be in the other half.
    part = tf.compat.v1.GraphDef(node=nodes, library=definition.library, versions=definition.versions)
    for tensor in inputs:
        part.node.add(name=names[tensor.name], op="Placeholder").attr[
            "dtype"
        ].type = tensor.dtype.as_datatype_enum
    results = [f"{names[tensor.name]}:0" if tensor.name in names else tensor.name for tensor in outputs]
    must_run = [operation.name for operation in effects if operation.name in kept]

    def run(*arguments: tf.Tensor) -> list[tf.Tensor]:
        feeds = {inner.name: tf.identity(outer) for inner, outer in captured}
        for tensor, argument in zip(inputs, arguments, strict=True):
            copy_handle_data(tensor, argument)  # A CSR matrix's shape, which no TensorSpec carries.
            feeds[f"{names[tensor.name]}:0"] = argument
        imported = tf.graph_util.import_graph_def(part, feeds, [*results, *must_run], name="part")
        with tf.control_dependencies(imported[len(results) :]):
            return [tf.identity(result) for result in imported[: len(results)]]

    wrapped = tf.compat.v1.wrap_function(run, [tf.TensorSpec(t.shape, t.dtype) for t in inputs])
    # Calling it the public way converts every argument again, which is a quarter of a small graph's epoch.
    return lambda *arguments: wrapped._call_flat(list(arguments), wrapped.captured_inputs)
