"""`lookup`, `new_nodes`, `score` and `recommend`. Each row is answered, or refused, on its own.

A server that batches concatenates the rows of several clients, so no value in one row may raise an error, or
change the result or the width of another.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.client.signatures import ERRORS
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.serving import checks, new_nodes
from tfgnn_zoo.serving.arrivals import Arrivals
from tfgnn_zoo.serving.features import Featureless, usual_form
from tfgnn_zoo.serving.row_errors import UNKNOWN_ID, RowErrors, find_invalid_rows
from tfgnn_zoo.serving.signature import Signature, Tensors, lists
from tfgnn_zoo.serving.stages import Stages
from tfgnn_zoo.serving.store import Store
from tfgnn_zoo.tasks.links import neighbors
from tfgnn_zoo.tasks.links.recommending import best_targets

# From a row's number and k to one row of `Recommendations`' fields.
Ranker = Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]


class StoredGraph:
    """A model with a graph of its own."""

    def __init__(self, stages: Stages, graph: Graph, max_k: int) -> None:
        if stages.per_graph:
            raise ValueError("A model of whole graphs has no use for a stored graph. Leave graph= out.")
        if not isinstance(graph, Graph):
            raise ValueError(f"graph must be one Graph, not a {type(graph).__name__}.")
        if stages.per_pair:
            stages.model.require_direction(graph)
        self._stages, self._form = stages, Featureless() if graph.features is None else usual_form(stages)
        self._weighted = stages.weighted or bool((graph.adjacency.data != 1).any())
        self._obstacle = new_nodes.obstacle(stages)
        self._example_ids = pd.Index(graph.ids[[0, -1]]).astype(str).tolist()
        self._max_k = max_k
        self.store = Store(stages, graph, self._derive)
        if ERRORS in self.store.read("answers"):
            raise ValueError(f"The output name {ERRORS!r} is reserved with a stored graph. Rename it.")

    def signatures(self, notes: list[str]) -> dict[str, Signature]:
        first, last = self._example_ids
        example = self._form.example(1) | {"ids": [first], "source": [first], "target": [last]}
        examples = [example | {"k": [min(5, self._max_k)], "neighbors": [["", first]], "weight": [[0, 1]]}]
        ids, k = lists(tf.string, "ids"), lists(tf.int64, "k")
        signatures = {"lookup": Signature(ids, self._lookup, examples)}
        if self._stages.per_pair:
            signatures["score"] = Signature(lists(tf.string, "source", "target"), self._score, examples)
            signatures["recommend"] = Signature(ids | k, self._recommend, examples)
        if self._obstacle:
            notes.append(f"There is no new_nodes signature, because {self._obstacle}.")
            return signatures
        specs = self._form.specs | {"neighbors": tf.TensorSpec([None, None], tf.string)}
        specs |= {"weight": tf.TensorSpec([None, None], tf.float32)} if self._weighted else {}
        specs |= k if self._stages.per_pair else {}
        return signatures | {"new_nodes": Signature(specs, self._new_nodes, examples)}

    def _derive(self, features: ops.Features, block: ops.Block, known: tf.Tensor | None) -> dict[str, Any]:
        stages = self._stages
        states: dict[str, Any] = {}
        if self._obstacle:
            results = stages.compute(*stages.preprocess(features, block, known))
        else:
            results, frozen = new_nodes.compute_and_freeze(stages, features, block, known)
            if len(frozen["sent"]) == stages.encoder.hops:
                states["frozen"] = frozen
            else:
                self._obstacle = "a layer of several hops does not call ops.relayed between them"
        if stages.task:
            results = {name: values[: block.num_targets] for name, values in results.items()}
        states["answers"] = stages.answers(results)
        if stages.per_pair:
            decoder = stages.model.decoder
            states["lists"] = adjacent = decoder.neighbors(block)
            states["nodes"] = decoder.node_states(results["embeddings"], decoder.degrees(block, adjacent))
            states["linked"] = neighbors.outgoing(block) if decoder.directed else adjacent
        return states

    def _find_rows(self, request: Tensors, name: str, errors: RowErrors) -> tf.Tensor:
        """Returns the stored row of each id in an input. An unknown id gets an error, and row 0."""
        rows = self.store.find_rows(request[name])
        errors.add(rows < 0, f"{name} {UNKNOWN_ID}", request[name])
        return tf.maximum(rows, 0)

    def _lookup(self, request: Tensors) -> Tensors:
        request, errors = _start_request(request, checks.MAX_ROWS)
        rows = self._find_rows(request, "ids", errors)
        answers = {name: tf.gather(values, rows) for name, values in self.store.read("answers").items()}
        return errors.attach_to(self._stages.outputs(answers))

    def _score(self, request: Tensors) -> Tensors:
        request, errors = _start_request(request, checks.MAX_ROWS)
        model, store = self._stages.model, self.store
        pairs = tf.stack([self._find_rows(request, end, errors) for end in ("source", "target")], 1)
        logits = model.decoder.score_in_chunks(store.read("nodes"), store.read("lists"), pairs)
        return errors.attach_to({"probabilities": tf.sigmoid(model.tempered(logits))})

    def _recommend(self, request: Tensors) -> Tensors:
        request, errors = _start_request(request, checks.MAX_RANKED_ROWS)
        store, sources = self.store, self._find_rows(request, "ids", errors)
        # A node is never recommended one of its own group: its side, or else itself.
        groups = tf.range(store.num_nodes) if store.sides is None else store.sides.read_value()
        fixed = store.read("nodes"), store.read("lists"), store.read("linked"), groups

        def rank(row: tf.Tensor, k: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            return self._stages.model.best_for(fixed, (sources[row : row + 1], k))

        return self._rank_rows(rank, request["k"], errors)

    def _new_nodes(self, request: Tensors) -> Tensors:
        stages = self._stages
        limit = checks.MAX_RANKED_ROWS if stages.per_pair else checks.MAX_ROWS
        request, errors = _start_request(request, limit)
        new = new_nodes.read_neighbors(request, self.store, errors)
        inputs = {name: self._mask_invalid_values(name, request[name], errors) for name in self._form.specs}

        def read_features(start: tf.Tensor) -> ops.Features:
            remaining = {name: values[start:] for name, values in inputs.items()}
            return self._form.read(remaining, new.count - start)

        answers = new_nodes.compute_new_nodes(stages, self.store, read_features, new, errors)
        if not stages.per_pair:
            return errors.attach_to(stages.outputs(answers))
        vectors = errors.mask_outputs(answers)["embeddings"]
        return self._rank_rows(self._new_ranker(vectors, new, errors), request["k"], errors)

    def _mask_invalid_values(self, name: str, values: tf.Tensor, errors: RowErrors) -> tf.Tensor:
        """Records and replaces the feature values that `Form.read` would raise an error for."""
        if not values.dtype.is_floating:
            return values
        is_invalid, message = self._form.find_invalid_values(name, values)
        errors.add(find_invalid_rows(is_invalid), message)
        return tf.where(is_invalid, tf.zeros_like(values), values)

    def _new_ranker(self, vectors: tf.Tensor, new: Arrivals, errors: RowErrors) -> Ranker:
        decoder, store = self._stages.model.decoder, self.store
        states, adjacent = store.read("nodes"), store.read("lists")
        degrees = tf.stack([new.totals(tf.ones_like(new.weights))] * (1 + decoder.directed), 1)
        new_states = decoder.node_states(vectors, degrees)
        if store.sides is not None:
            sides = store.sides.read_value()
            target_sides = _find_neighbor_sides(new, sides, errors)

        def rank(row: tf.Tensor, k: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            middles = tf.boolean_mask(new.source, new.target == tf.cast(row, tf.int64))
            own_edges = tf.zeros_like(middles), middles
            own = {name: values[row : row + 1] for name, values in new_states.items()}
            logits = decoder.score_all(states, own, adjacent, own_edges)
            allowed = tf.constant(True) if store.sides is None else sides[None] == target_sides[row]
            # In a directed graph its edges run towards it, so it has no target yet.
            linked = (middles[:0], middles[:0]) if decoder.directed else own_edges
            # NaN has no rank, so it is returned as the score instead, which makes the row an error.
            is_nan = tf.math.is_nan(logits)
            logits = self._stages.model.tempered(tf.where(is_nan, 0.0, logits))
            rows, scores = best_targets(logits, linked, allowed, k)
            return rows, tf.where(tf.reduce_any(is_nan), float("nan"), scores)

        return rank

    def _rank_rows(self, rank: Ranker, k: tf.Tensor, errors: RowErrors) -> Tensors:
        """Returns each row's best `k` targets, padded to a fixed width. Memory holds one row at a time."""
        message = f"k must be between 1 and {self._max_k:,}, not "
        errors.add((k < 1) | (k > self._max_k), message, tf.as_string(k))
        width = min(self._max_k, self.store.num_nodes)
        k = tf.cast(tf.clip_by_value(k, 1, width), tf.int32)

        def rank_and_pad(row: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            with tf.device("/CPU:0"):
                rows, scores = rank(row, k[row])
                return ops.padded_rows(rows[0], width, -1), ops.padded_rows(scores[0], width, 0)

        rows, scores = tf.map_fn(
            rank_and_pad,
            tf.range(tf.size(k)),
            fn_output_signature=(tf.int64, tf.float32),
            parallel_iterations=1,
        )
        ids = tf.where(rows >= 0, tf.gather(self.store.ids.read_value(), tf.maximum(rows, 0)), "")
        outputs = errors.attach_to({"ids": ids, "scores": scores})
        return outputs | {name: tf.ensure_shape(outputs[name], [None, width]) for name in ("ids", "scores")}


def _start_request(request: Tensors, limit: int) -> tuple[Tensors, RowErrors]:
    """Returns a request whose inputs all have the same, allowed, number of rows, and no errors yet."""
    rows = tf.shape(next(iter(request.values())))[0]
    passed = [ops.require((rows >= 1) & (rows <= limit), f"A request has 1 to {limit:,} rows, not", rows)]
    passed += [checks.one_length(request)] if len(request) > 1 else []
    request, rows = checks.after(passed, (request, rows))
    return request, RowErrors(rows)


def _find_neighbor_sides(new: Arrivals, sides: tf.Tensor, errors: RowErrors) -> tf.Tensor:
    """Returns the side of each new node's neighbours. A node without any is taken to link to side 1."""
    on_second, total = new.totals(tf.gather(sides, new.source)), new.totals(tf.ones_like(new.source))
    message = "The graph is bipartite, so a new node's neighbors must all be on one side."
    errors.add((on_second != 0) & (on_second != total), message)
    return tf.cast(on_second == total, tf.int64)
