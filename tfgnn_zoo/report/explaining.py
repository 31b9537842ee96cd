"""Finds the neighbours behind one node's prediction."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
from scipy.special import expit, softmax

from tfgnn_zoo import arguments
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.report.attention import gat_layers, record_attention_logits
from tfgnn_zoo.report.gating import GatedField
from tfgnn_zoo.report.link_ranking import MAX_GRADIENT_EDGES, LinkRanker
from tfgnn_zoo.report.receptive_field import FieldBuilder
from tfgnn_zoo.tasks import NodeClassifier, NodeRegressor, Task

# Pairs of the edges recomputed by all tries together, and the most links to try within that budget.
_EDGE_BUDGETS = (5_000_000, 512), (32_000_000, 64)
_MIN_LIMIT = 10
_MAX_WHOLE_GRAPH_EDGES = 2**19
NodeModel = NodeClassifier | NodeRegressor


@dataclass(frozen=True)
class Explanation:
    """What `explain` found.

    Attributes:
        node: The node's id.
        output: The class, label or target that is explained.
        is_probability: Whether `value`, `alone` and the effects are probabilities, or in a label's units.
        value: What the model gives the node for `output`.
        alone: What it gives without the links to any neighbour.
        degree: The number of neighbours, of which `neighbors` lists those whose link was tried.
        neighbors: By id, strongest first: `effect`, which is `value` less the value without the link to
            that neighbour, and the model's `prediction` for the neighbour.
        attention: By id, for the node and then every neighbour, a column for each `(layer, head)` of the
            GAT layers, counted from 1. It has no columns for other models.
    """

    node: Any
    output: str
    is_probability: bool
    value: float
    alone: float
    degree: int
    neighbors: pd.DataFrame
    attention: pd.DataFrame

    def text(self, value: float, signed: bool = False) -> str:
        """Writes a value or, with `signed`, an effect. Effects on a probability are in percentage points."""
        if self.is_probability and not signed:
            return f"{value:.1%}"
        return format(100 * value if self.is_probability else value, "+.3g" if signed else ".6g")


def explain(
    model: Task, graph: Graph, node: Any, *, output: str | None = None, limit: int | None = None
) -> Explanation:
    """Removes the node's links one at a time, and measures how its prediction changes.

    Each effect is what `predict` would show on the graph without that link. In a directed graph, the
    neighbours are the nodes with an edge to this one.

    Args:
        model: A `NodeClassifier` or `NodeRegressor`, with any encoder.
        node: The node's id.
        output: The name of a class, label or target. By default the likeliest, or a regressor's first.
        limit: The most links to try. Of more, gradients choose those likeliest to matter. By default
            it is 512, and falls to 10 where each try is costly.
    """
    if not isinstance(model, NodeModel):
        raise ValueError(f"explain takes a node classifier or regressor, not a {type(model).__name__}.")
    inputs = model.inputs_of(graph)
    row = int(graph.rows([node])[0])
    neighbors = np.setdiff1d(graph.adjacency[[row]].indices, row)
    names, count = _output_names(model, graph), len(neighbors)
    is_classifier = isinstance(model, NodeClassifier)
    column = 0 if output is None else names.index(arguments.one_of("The output to explain", output, names))

    features, block = model.preprocess(*inputs)
    builder = FieldBuilder(block, row, neighbors, graph.directed, model.hops_needed(training=False))
    field = builder.build_exact()
    attention = _attention(model, features, field, graph.ids[np.append(row, neighbors)])
    if model.edge_readers(augments=False):
        # Degrees, PageRank and the like change with each link, so they are computed again.
        recomputed = FieldBuilder(inputs[1], row, neighbors, graph.directed, hops=None).build_exact()
        run = _bound(model, _from_raw_inputs, (inputs[0], *inputs[2:]), recomputed)
    else:
        recomputed, run = field, _bound(model, _from_preprocessed, field.features_of(features), field)
    intact_logits = run(tf.ones(count))
    if output is None and is_classifier:
        column = int(np.argmax(model.activate(intact_logits)))
    limit = _get_default_limit(recomputed.num_edges) if limit is None else arguments.positive("limit", limit)
    tried = np.arange(count)
    if count > limit:
        tried = _select_links(model, features, builder, field, column, limit)
    trials = chain([np.zeros(count)], (np.arange(count) != link for link in tried))
    logits = tf.concat([intact_logits, *(run(tf.constant(gates.astype(np.float32))) for gates in trials)], 0)
    values = scores = _score(model, logits, column).numpy().astype(np.float64)
    if is_classifier:
        # Near 1, a probability would round small effects away. Its distance from 1 does not.
        values, scores = expit(scores), -expit(-scores) if scores[0] > 0 else expit(scores)
    (value, alone), effects = values[:2].tolist(), scores[0] - scores[2:]

    rows = neighbors[tried]
    predictions = _predict_rows(model, graph, rows)
    said = model.table_columns(predictions)["prediction"] if is_classifier else predictions[:, column]
    table = pd.DataFrame({"effect": effects, "prediction": said}, pd.Index(graph.ids[rows], name="id"))
    table = table.sort_values("effect", key=abs, ascending=False, kind="stable")
    return Explanation(graph.ids[row], names[column], is_classifier, value, alone, count, table, attention)


def _get_default_limit(edge_count: int) -> int:
    """Returns the number of links to try, given the number of edges that each try recomputes."""
    return max(_MIN_LIMIT, *(min(budget // max(edge_count, 1), limit) for budget, limit in _EDGE_BUDGETS))


def _select_links(
    model: NodeModel, features: Any, builder: FieldBuilder, field: GatedField, column: int, limit: int
) -> np.ndarray:
    """Returns the indices of the `limit` links that are likeliest to matter."""

    def compute_score(features: Any, field: GatedField, gates: tf.Tensor) -> tf.Tensor:
        return _score(model, _from_preprocessed(model, features, field, gates), column)

    ranker, link_count = LinkRanker(model.encoder, features, compute_score), len(field.inward)
    if field.num_edges <= MAX_GRADIENT_EDGES or not model.accepts_any_order:
        return ranker.rank(field, np.arange(link_count))[:limit]
    return ranker.select_in_chunks(builder, link_count, limit)


def _predict_rows(model: NodeModel, graph: Graph, rows: np.ndarray) -> np.ndarray:
    """Returns `predict(graph)[rows]`. In a large graph, it computes only their receptive fields."""
    if not len(rows):
        return np.empty((0, model.num_outputs), np.float32)
    if graph.adjacency.nnz > _MAX_WHOLE_GRAPH_EDGES and model.hops_needed(training=False):
        return model.predict(graph, nodes=rows)
    return model.predict(graph)[rows]


def _output_names(model: NodeModel, graph: Graph) -> list[str]:
    """Returns the model's names. An only target has none, so it takes that of the table's label column."""
    if isinstance(model, NodeClassifier) or model.target_names or model.num_targets > 1:
        return model.names
    column = graph.table_options.get("label")
    return [column if isinstance(column, str) else "value"]


def _from_preprocessed(model: NodeModel, features: Any, field: GatedField, gates: tf.Tensor) -> tf.Tensor:
    return model.logits(tf.gather(model.encode(features, field.gated(gates)), [field.place]))


def _from_raw_inputs(model: NodeModel, inputs: Any, field: GatedField, gates: tf.Tensor) -> tf.Tensor:
    vectors = model.node_vectors((inputs[0], field.gated(gates), *inputs[1:]))
    return model.logits(tf.gather(vectors, [field.place]))


def _bound(model: NodeModel, logits: Callable, inputs: Any, field: GatedField) -> Callable[[Any], tf.Tensor]:
    """Returns a function from gates to the node's logits, which does the work that they share once."""
    traced = model.traced(logits.__name__, lambda fixed, gates: logits(model, *fixed, gates))
    return traced.bind((inputs, field))


def _score(model: NodeModel, logits: tf.Tensor, column: int) -> tf.Tensor:
    """Returns a regressor's values, or a classifier's log-odds, which do not saturate."""
    if isinstance(model, NodeRegressor):
        return model.activate(logits)[:, column]
    logits = model.tempered(tf.cast(logits, tf.float64))
    others = tf.concat([logits[:, :column], logits[:, column + 1 :]], 1)
    return logits[:, column] - (0 if model.multi_label else tf.reduce_logsumexp(others, 1))


def _attention(model: NodeModel, features: Any, field: GatedField, ids: np.ndarray) -> pd.DataFrame:
    def compute_attention(inputs: tuple[Any, GatedField], _: Any) -> Any:
        features, field = inputs
        with record_attention_logits(model.encoder, field.place) as records:
            model.encode(features, field.gated(tf.ones_like(field.inward)))
        return [(tf.gather(field.source_gates, sources), logits) for sources, logits in records]

    run = model.traced("attention", compute_attention)
    layers = run((field.features_of(features), field)) if gat_layers(model.encoder) else []
    columns: dict[tuple[int, int], np.ndarray] = {}
    count = len(ids) - 1
    for layer, (gate_indices, logits) in enumerate(layers, 1):
        table = np.zeros((logits.shape[1], count + 2), np.float32)
        table[:, gate_indices.numpy()] = softmax(logits.numpy().T.astype(np.float64), axis=1)
        columns |= {(layer, head): np.roll(row[:-1], 1) for head, row in enumerate(table, 1)}
    return pd.DataFrame(columns, pd.Index(ids, name="id"))
