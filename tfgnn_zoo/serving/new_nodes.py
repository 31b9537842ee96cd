"""Runs the model on new nodes alone, with what their stored neighbours send at each hop frozen."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.encoders import Stack
from tfgnn_zoo.ops.checks import REPEATED_EDGE
from tfgnn_zoo.ops.edges import kept
from tfgnn_zoo.serving import checks
from tfgnn_zoo.serving.arrivals import Arrivals, Rule, rule_for
from tfgnn_zoo.serving.row_errors import UNKNOWN_ID, RowErrors
from tfgnn_zoo.serving.signature import Tensors
from tfgnn_zoo.serving.sparse_rows import SparseRows
from tfgnn_zoo.serving.stages import Stages
from tfgnn_zoo.serving.store import Store


def obstacle(stages: Stages) -> str | None:
    """Returns why the model cannot score an unseen node, if it cannot."""
    if stages.lookup:
        return "the model learns a vector for each id"
    if not isinstance(stages.encoder, Stack):
        return "the encoder is not a stack of graph layers. To make it one, subclass zoo.encoders.Stack"
    if unknown := [layer for layer in stages.transforms if rule_for(layer) is None]:
        return f"{type(unknown[0]).__name__} needs the whole graph"
    return None


def compute_and_freeze(
    stages: Stages, features: ops.Features, block: ops.Block, known: tf.Tensor | None
) -> tuple[Tensors, dict[str, Any]]:
    """Returns a whole graph's results, and all that `compute_new_nodes` needs to know of it."""
    statistics, sent = [], []
    for layer, rule in _rules(stages):
        statistics.append(rule.freeze(layer, block))
        features, block = layer(features, block)

    def record(states: ops.Features) -> ops.Features:
        sent.append(SparseRows.of(states) if isinstance(states, tf.SparseTensor) else states)
        return states

    with ops.relaying(record):
        results = stages.compute(stages.with_labels(features, known), block)
    return results, {"statistics": statistics, "sent": sent, "degrees": block.degrees, "loops": block.loops}


def read_neighbors(request: Tensors, store: Store, errors: RowErrors) -> Arrivals:
    """Reads `neighbors` and any `weight`. A repeated neighbour counts once, and an invalid one is dropped."""
    names = request["neighbors"]
    weight = request.get("weight", tf.ones_like(names, tf.float32))
    if "weight" in request:
        same_shape = ops.require(tf.shape(weight) == tf.shape(names), "weight must have neighbors' shape.")
        names, weight = checks.after([same_shape], (names, weight))
    indices = tf.where(names != "")
    target, ids, weight = indices[:, 0], tf.gather_nd(names, indices), tf.gather_nd(weight, indices)
    source, has_valid_weight = store.find_rows(ids), checks.is_valid_weight(weight)
    errors.add_for_entries(target, source < 0, f"neighbors {UNKNOWN_ID}", ids)
    errors.add_for_entries(target, ~has_valid_weight, checks.INVALID_WEIGHT)
    target, source, weight = kept((source >= 0) & has_valid_weight, target, source, weight)

    keys, key_indices = tf.unique(target * store.num_nodes + source)
    merged = tf.math.unsorted_segment_max(weight, key_indices, tf.size(keys))
    errors.add_for_entries(target, tf.gather(merged, key_indices) != weight, REPEATED_EDGE)
    keys, merged = kept(merged != 0, keys, merged)
    new = Arrivals(tf.shape(names, tf.int64)[0], keys // store.num_nodes, keys % store.num_nodes, merged)
    errors.add(~checks.is_valid_degree(new.totals(new.weights)), checks.INVALID_WEIGHT)
    return new


def compute_new_nodes(
    stages: Stages,
    store: Store,
    read_features: Callable[[tf.Tensor], ops.Features],
    new: Arrivals,
    errors: RowErrors,
) -> Tensors:
    """Returns `stages.answers` for each new node, in chunks of rows that are within the limits together.

    Memory is bounded by the limits, and only a row that exceeds them by itself gets an error.
    `read_features` returns the features from a given row on.
    """
    frozen = store.read("frozen")

    def append_chunk(is_too_large: tf.Tensor, answers: Tensors) -> tuple[tf.Tensor, Tensors]:
        with tf.device("/CPU:0"):
            start = tf.size(is_too_large, tf.int64)
            results, count = _compute_chunk(stages, frozen, read_features(start), new.drop_first_nodes(start))
            step = tf.maximum(count, 1)
            return tf.concat([is_too_large, tf.fill([step], count == 0)], 0), {
                name: tf.concat([answers[name], values[:step]], 0)
                for name, values in stages.answers(results).items()
            }

    initial = tf.zeros([0], tf.bool), {name: values[:0] for name, values in store.read("answers").items()}
    is_too_large, answers = tf.while_loop(
        lambda is_too_large, _: tf.size(is_too_large, tf.int64) < new.count,
        append_chunk,
        initial,
        tf.nest.map_structure(lambda values: tf.TensorShape([None, *values.shape[1:]]), initial),
        parallel_iterations=1,
    )
    errors.add(
        is_too_large,
        f"The limit is {checks.MAX_NEIGHBORS:,} neighbours for a new node, virtual ones included, and "
        f"{checks.MAX_ENTRIES:,} stored feature entries or edges of those neighbours.",
    )
    return answers


def _compute_chunk(
    stages: Stages, frozen: dict[str, Any], features: ops.Features, new: Arrivals
) -> tuple[Tensors, tf.Tensor]:
    """Returns a result for each node, and the number of leading nodes whose edges were all used."""
    complete_counts = []

    def limit_edges(new: Arrivals, stored: Any) -> Arrivals:
        new, count = new.truncate_edges(tf.ones_like(new.source), checks.MAX_NEIGHBORS)
        complete_counts.append(count)
        for matrix in (item for item in stored if isinstance(item, SparseRows)):
            new, count = new.truncate_edges(matrix.count_entries(new.source), checks.MAX_ENTRIES)
            complete_counts.append(count)
        return new

    for (layer, rule), statistics in zip(_rules(stages), frozen["statistics"], strict=True):
        if isinstance(statistics, SparseRows):
            new = limit_edges(new, [statistics])
        features, new = rule.apply(layer, statistics, features, new, stages.directed)
    new = limit_edges(new, frozen["sent"])
    source, size = new.source, tf.size(new.source, tf.int64)
    # The sources are the new nodes, and then a stored node for each edge.
    indices = tf.stack([new.target, new.count + tf.range(size)], 1)
    padding = [[new.count, 0]]
    block = ops.Block(
        tf.SparseTensor(indices, new.weights, tf.stack([new.count, new.count + size])),
        rows=tf.pad(tf.cast(source, tf.int32), padding),
        degrees=tf.concat([new.totals(new.weights), tf.gather(frozen["degrees"], source)], 0),
        loops=tf.pad(tf.gather(frozen["loops"], source), padding),
    )
    sent = iter(frozen["sent"])

    def replay(own: ops.Features) -> ops.Features:
        stored = next(sent)
        if isinstance(stored, SparseRows):
            return stored.below(own, source)
        return tf.concat([ops.dense(own), tf.cast(tf.gather(stored, source), own.dtype)], 0)

    with ops.relaying(replay):
        return stages.compute(stages.with_labels(features, None), block), tf.reduce_min(complete_counts)


def _rules(stages: Stages) -> list[tuple[Any, Rule]]:
    return [(layer, rule) for layer in stages.transforms if (rule := rule_for(layer))]
