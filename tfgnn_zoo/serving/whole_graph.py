"""`serving_default`, `embed` and `sparse`: the signatures whose request holds the graph."""

from typing import Any

import numpy as np
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.encoders import Lookup, Stack
from tfgnn_zoo.ops.checks import first_of_repeats
from tfgnn_zoo.serving import checks
from tfgnn_zoo.serving.features import Entries, Form, dense_within_limit, usual_form
from tfgnn_zoo.serving.padding import Padded
from tfgnn_zoo.serving.signature import Signature, Specs, Tensors, lists
from tfgnn_zoo.serving.stages import Stages
from tfgnn_zoo.tasks.joined import checked_graph_index

_PAIRS = ("pair_source", "pair_target")
_MAX_EXAMPLE_VALUES = 2**17


def whole_graph_signatures(stages: Stages, padded: Padded | None, notes: list[str]) -> dict[str, Signature]:
    usual = _Route(stages, usual_form(stages), padded)
    signatures = {"serving_default": Signature(usual.all_specs, usual.answer, usual.examples())}
    if len(usual.embeddings) == 1:
        signatures["embed"] = Signature(usual.graph_specs, usual.embed, usual.examples()[:1])
    else:
        notes.append("There is no embed signature, because the model has several outputs.")
    if stages.columns:
        notes.append("There is no sparse signature, because the model reads raw columns and not a matrix.")
    else:
        sparse = _Route(stages, Entries(stages.width), padded)
        signatures["sparse"] = Signature(sparse.all_specs, sparse.answer, sparse.examples())
    return signatures


def request_specs(stages: Stages, form: Form) -> Specs:
    """Describes a request whose features are in this form."""
    task = stages.task
    return (
        form.specs
        | lists(tf.int64, "num_nodes", "source", "target")
        | (lists(tf.float32, "weight") if stages.weighted else {})
        | (task.id_specs() | task.request_specs() if task else {})
    )


def without_pairs(specs: Specs) -> Specs:
    return {name: spec for name, spec in specs.items() if name not in _PAIRS}


class _Route:
    """The way from a graph with features in one form to its answers."""

    def __init__(self, stages: Stages, form: Form, padded: Padded | None) -> None:
        self._stages, self._form, self._padded = stages, form, padded
        self.all_specs = request_specs(stages, form)
        self.graph_specs = without_pairs(self.all_specs)
        # Traced once for all the signatures that call it.
        self._traced = tf.function(self._results, autograph=False).get_concrete_function(self.graph_specs)
        self.embeddings = ["embeddings"] if stages.task else list(self._traced.structured_outputs[0])

    def answer(self, request: Tensors) -> Tensors:
        results, block = self._run(request)
        if not self._stages.per_pair:
            return checks.require_finite_outputs(self._stages.outputs(results))
        model, pairs = self._stages.model, _read_pairs(request, block.num_targets)
        logits = model.tempered(model.decoder(results["embeddings"], block, pairs))
        return checks.require_finite_outputs({"probabilities": tf.sigmoid(logits)})

    def embed(self, request: Tensors) -> Tensors:
        return checks.require_finite_outputs({"embeddings": self._run(request)[0][self.embeddings[0]]})

    def examples(self) -> list[dict[str, Any]]:
        """Returns a tiny graph, and one for each padded size that is warmed, where the request is small."""
        lookup = self._stages.lookup or self._stages.bare_table
        if lookup and (lookup.ids_are_rows or self._stages.bare_table):
            counts = [len(lookup.known_ids())]
        else:
            # One node: a server that batches refuses inputs of different lengths, even in its warm-up.
            counts = [1, *(self._padded.warmed_node_counts() if self._padded else [])]
        examples = map(self._example, counts)
        return [
            example
            for example in examples
            if sum(np.size(example[name]) for name in self.all_specs) <= _MAX_EXAMPLE_VALUES
        ]

    def _example(self, nodes: int) -> dict[str, Any]:
        lookup, last = self._stages.lookup, min(nodes - 1, 1)
        known = self.all_specs.get("known_labels")
        has_rows = known is not None and known.shape.rank == 2
        return self._form.example(nodes) | {
            "num_nodes": [nodes],
            "source": [0],
            "target": [last],
            "weight": [1.0],
            "pair_source": [0],
            "pair_target": [last],
            "graph_index": np.zeros(nodes),
            "known_labels": np.zeros((nodes, self._stages.model.num_outputs))
            if has_rows
            else np.full(nodes, -1),
            "ids": np.resize(lookup.known_ids().to_numpy(object), nodes) if lookup else [],
        }

    def _run(self, request: Tensors) -> tuple[Tensors, ops.Block]:
        # Ops without a device take their caller's, which would keep the compiled part off the accelerator.
        with tf.device(None if self._padded else "/CPU:0"):
            return self._traced({name: request[name] for name in self.graph_specs})

    def _results(self, request: Tensors) -> tuple[Tensors, ops.Block]:
        stages = self._stages
        with tf.device("/CPU:0"):
            request = checks.after(self._size_checks(request), request)
            count = request["num_nodes"][0]
            features, block = self._form.read(request, count), _read_edges(request, count, stages.directed)
            if stages.lookup:
                block = block._replace(
                    rows=stages.lookup.rows_in_request(request.get("ids"), block.num_targets)
                )
            if isinstance(self._form, Entries) and (self._padded or not _keeps_sparse(stages.encoder)):
                features = dense_within_limit(features)
            known = stages.model.requested_labels(request, block)[0] if "known_labels" in request else None
            graph_index = checked_graph_index(request["graph_index"], block) if stages.per_graph else None
            count = ops.num_graphs(graph_index) if stages.per_graph else block.num_targets
            prepared = stages.preprocess(features, block, known, graph_index)
            results = (self._padded or stages.compute)(*prepared, graph_index, count)
            if stages.task or self._padded:  # Preprocessing and padding add rows.
                results = {name: values[:count] for name, values in results.items()}
            return results, block

    def _size_checks(self, request: Tensors) -> list[tf.Operation]:
        given = request["num_nodes"]
        message = "num_nodes must hold one number: a request is one graph, and graphs cannot be batched."
        # The message omits the values, because a server that batches sends it to every client in the batch.
        count = checks.after([ops.require(tf.size(given) == 1, message)], given)[0]
        limit = self._padded.max_nodes if self._padded else checks.MAX_NODES
        passed = [
            ops.require(
                (count > 0) & (count <= limit), f"num_nodes must be between 1 and {limit:,}, not", count
            ),
            checks.at_most(tf.size(request["source"]), checks.MAX_EDGES, "edges"),
            checks.one_length(
                {name: request[name] for name in ("source", "target", "weight") if name in request}
            ),
        ]
        if rows := self._form.row_counts(request):
            message = f"num_nodes must equal the length of {checks.listed(self._form.specs)}. They are"
            passed.append(ops.require(tf.stack(rows) == count, message, count, tf.stack(rows)))
        return passed


def _read_edges(request: Tensors, num_nodes: tf.Tensor, directed: bool) -> ops.Block:
    """Reads edges as `Graph.from_edges` does."""
    source, target = request["source"], request["target"]
    passed = [ops.require_rows(source, num_nodes, "source"), ops.require_rows(target, num_nodes, "target")]
    if "weight" in request:
        passed.append(ops.require(checks.is_valid_weight(request["weight"]), checks.INVALID_WEIGHT))
    source, target, weight = checks.after(
        passed, (source, target, request.get("weight", tf.ones_like(source, tf.float32)))
    )
    if not directed:
        source, target, weight = (
            tf.concat([source, target], 0),
            tf.concat([target, source], 0),
            tf.tile(weight, [2]),
        )
    adjacency = ops.from_edges(target, source, weight, num_nodes)
    weight, repeats_agree = first_of_repeats(adjacency)
    weight = checks.after([repeats_agree], weight)
    block = ops.whole_graph_block(tf.sparse.retain(adjacency.with_values(weight), weight != 0))
    if "weight" not in request:
        return block
    valid_degrees = ops.require(checks.is_valid_degree(block.degrees + block.loops), checks.INVALID_WEIGHT)
    return checks.after([valid_degrees], block)


def _read_pairs(request: Tensors, num_nodes: tf.Tensor) -> tf.Tensor:
    ends = {name: request[name] for name in _PAIRS}
    passed = [
        checks.one_length(ends),
        checks.at_most(tf.size(ends["pair_source"]), checks.MAX_PAIRS, "pairs"),
        *(ops.require_rows(rows, num_nodes, name) for name, rows in ends.items()),
    ]
    return tf.stack(checks.after(passed, list(ends.values())), 1)


def _keeps_sparse(encoder: Any) -> bool:
    """Whether the encoder is known to take sparse features, and never to make them dense."""
    return isinstance(encoder, Lookup) or (isinstance(encoder, Stack) and encoder.skip != "concat")
