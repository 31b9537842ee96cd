"""The short list of recipes for each task, fitted to a graph's size and features."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.graph.columns import get_vector_width
from tfgnn_zoo.presets import brier
from tfgnn_zoo.presets.recipes import Recipe
from tfgnn_zoo.tasks.links.supervision import MAX_SUPERVISED

NO_GRAPH = "No graph"
NO_GRAPH_LINEAR = "No graph, linear"
# A binary label whose rarer class is under this share is judged by AUC: accuracy would reward ignoring it.
_IMBALANCED = 1 / 3
_LARGE = 3_000_000  # Nodes plus stored edges.
_SMALL = 100_000  # Stored edges.
_CHEAP_CYCLES = 5_000_000  # Steps of counting triangles.
_FEW_LABELS = 0.1  # The training nodes' share of all nodes.
_WIDE = 64  # Numeric columns.
_MAX_LINEAR_OUTPUTS = 128  # A linear model aggregates at the width of its output.
_MAX_NEIGHBOR_LOOKUPS = 2**21  # For the common neighbours of the edges of one step or one held-out split.
_MIN_LINK_ROWS = 500
_MAX_VALIDATION_EDGES = 25_000  # Twice as many are tested.


@dataclass(frozen=True)
class Candidate:
    """A recipe, its name in the report, and whether its model is inductive and passes messages."""

    name: str
    recipe: Recipe
    scores_unseen: bool = True
    uses_edges: bool = True


def label_kind(graph: Graph) -> str:
    """Returns one of `tables.LABEL_KINDS`."""
    labels = np.asarray(graph.labels)[graph.labelled_rows()]
    if labels.dtype.kind == "i":
        return "classes"
    is_binary = np.isin(labels[~np.isnan(labels)], (0, 1)).all()
    return "multilabel" if labels.ndim == 2 and is_binary else "regression"


def count_outputs(graph: Graph) -> int:
    labels = np.asarray(graph.labels)
    return graph.count_classes() if labels.dtype.kind == "i" else labels[0].size


def node_metric(graph: Graph) -> str:
    """Returns the score to report and to compare recipes by. No test label is read."""
    kind = label_kind(graph)
    if kind != "classes":
        return "f1" if kind == "multilabel" else "rmse"
    train, validation = (np.asarray(graph.labels)[graph.split[part]] for part in ("train", "validation"))
    binary = graph.count_classes() == 2
    rare = binary and min(train.mean(), 1 - train.mean()) < _IMBALANCED
    return "auc" if rare and np.ptp(validation) else "accuracy"


def for_nodes(graph: Graph, shared: dict[str, Any]) -> list[Candidate]:
    """Returns the recipes for a split graph, the most widely useful first. `shared` are recipe fields."""
    width, structure = _width(graph), _structure(graph)
    perceptron = {"class": "APPNP", "units": [width, width], "hops": 0, "activate_output": True}
    smoothing = {"class": "APPNP", "units": [width, 32], "hops": 6, "teleport": 0.15}
    sage = {"class": "GraphSAGE", "units": [width, width], "activate_output": True}
    sage |= {"norm": "layer", "skip": "residual"}

    def candidate(name: str, encoder: dict[str, Any], layers: Any = (), known: bool = False) -> Candidate:
        recipe = Recipe(
            task=_node_task(graph) | ({"known_labels": True} if known else {}),
            encoder=encoder,
            preprocessing=list(layers),
            # A refit keeps its last epoch, which the average makes stable. It copies every weight each step.
            weight_averaging=None if is_large(graph) else 0.9,
            **_node_settings(graph) | shared,
        )
        uses_edges = bool(layers) or encoder.get("hops") != 0
        return Candidate(
            name + " with known labels" * known, recipe, encoder["class"] != "Lookup", uses_edges
        )

    linear = [candidate("Linear", {"class": "GraphSAGE"}, structure, known=True)]
    if graph.features is not None:
        linear.insert(0, candidate(NO_GRAPH_LINEAR, {"class": "APPNP", "hops": 0}))
    linear = [_make_linear(graph, item) for item in linear if count_outputs(graph) <= _MAX_LINEAR_OUTPUTS]

    if _is_wide(graph):
        # The fewer the labels, the more easily many features fit them by chance.
        decay = {"dropout": 0.5, "l2": round(min(0.25 / len(graph.split["train"]), 0.002), 6)}
        gentle = _has_few_numbers(graph)  # Each of those may be needed, so they must not be dropped.
        smoothing |= decay | {"input_dropout": 0.6}
        perceptron |= decay | {"units": [width], "input_dropout": 0 if gentle else 0.5}
        sage |= {"dropout": 0.5, "input_dropout": 0 if gentle else 0.3}
        thinned = [{"class": "EdgeDropout", "rate": 0.3}] if graph.adjacency.nnz < _SMALL else []
        return [
            candidate("APPNP", smoothing),
            candidate(NO_GRAPH, perceptron),
            *_with_consistency(graph, candidate("APPNP", smoothing)),
            candidate("GraphSAGE", sage, structure, known=True),
            candidate("APPNP", smoothing, thinned, known=True),
            *linear,
        ]
    perceptron, smoothing, sage = (encoder | {"dropout": 0.2} for encoder in (perceptron, smoothing, sage))
    plain, informed = (candidate("GraphSAGE", sage, structure, known) for known in (False, True))
    spreading = candidate("APPNP", smoothing, known=True)
    if graph.features is not None:
        return [plain, candidate(NO_GRAPH, perceptron), informed, spreading, *linear]
    lookup = {"class": "Lookup", "units": width, "encoder": smoothing | {"input_dropout": 0.5}}
    return [
        informed,
        candidate("Structural features alone", perceptron, structure),
        plain,
        spreading,
        *linear,
        candidate("APPNP on node embeddings", lookup, structure),
    ]


def _make_linear(graph: Graph, candidate: Candidate) -> Candidate:
    """Returns it as one layer with a unit Gaussian prior on each weight: logistic or ridge regression."""
    recipe, output_count = candidate.recipe, count_outputs(graph)
    # The loss is a mean over the rows and, except for classes, over the outputs.
    term_count = len(graph.split["train"]) * (1 if label_kind(graph) == "classes" else output_count)
    encoder = recipe.encoder | {"units": [output_count], "l2": 0.5 / term_count}
    # Calibration after selection by AUC moves the bias of a head.
    task = recipe.task | ({} if recipe.monitor == "auc" else {"head": None})
    return replace(candidate, recipe=replace(recipe, task=task, encoder=encoder, learning_rate=0.05))


def _with_consistency(graph: Graph, plain: Candidate) -> list[Candidate]:
    """Returns a recipe that also learns from the unlabelled nodes, if they are most of a small graph."""
    few = len(graph.split["train"]) < _FEW_LABELS * graph.num_nodes
    if not few or label_kind(graph) != "classes" or graph.adjacency.nnz >= _SMALL:
        return []
    settings = {"views": 1, "loss": "cross_entropy", "temperature": 0.3, "confidence": 0.6, "warmup": 100}
    recipe = replace(
        plain.recipe,
        encoder=plain.recipe.encoder | {"units": [32], "activate_output": True},
        preprocessing=[{"class": "NodeDropout", "rate": 0.5}],
        fit={"consistency": settings | {"balance": 0.5}},
        monitor=node_metric(graph),  # Sharpened targets make it overconfident, which Brier would penalise.
        weight_averaging=0.95,
        patience=100,
    )
    return [Candidate(f"{plain.name} with consistency", recipe)]


def propagating(graph: Graph, spread: dict[str, Any], shared: dict[str, Any]) -> Candidate:
    """Returns the label propagation baseline as a model. `spread` holds its arguments."""
    kind = label_kind(graph)
    encoder = {
        "class": "LabelPropagation",
        "units": count_outputs(graph),
        "link": {"classes": "log", "multilabel": "logit", "regression": "identity"}[kind],
        "symmetrize": False,
        "use_features": graph.features is not None,
        **spread,
    }
    task = _node_task(graph) | {"known_labels": True, "head": None}
    epochs = 1 if is_large(graph) else 30
    settings: dict[str, Any] = {**_node_settings(graph), "epochs": epochs, "patience": 5, **shared}
    return Candidate("Propagated labels", Recipe(task=task, encoder=encoder, **settings), scores_unseen=False)


def choose_edge_fractions(graph: Graph) -> dict[str, float]:
    """Returns the fractions of the edges to validate and test on."""
    edge_count = max(graph.num_edges, 1)
    fraction = min(0.05, min(_MAX_VALIDATION_EDGES, _count_affordable_edges(graph)) / edge_count)
    return {"validation": 0.1 if edge_count < 2000 else fraction, "test": 2 * fraction}


def _count_affordable_edges(graph: Graph) -> int:
    """Scoring an edge looks up each neighbour of its lower-degree end, so a dense graph affords few."""
    return max(int(_MAX_NEIGHBOR_LOOKUPS * graph.num_edges / max(_count_lookups(graph), 1)), _MIN_LINK_ROWS)


def for_links(graph: Graph, shared: dict[str, Any]) -> list[Candidate]:
    fraction = _count_affordable_edges(graph) / max(graph.num_edges, 1)
    is_dense = fraction < min(1 / 3, MAX_SUPERVISED / max(graph.num_edges, 1))
    width, degree = _width(graph), _structure(graph)[:1]
    linear = {"class": "APPNP", "units": [2 * width], "hops": 3, "teleport": 0.2, "use_bias": False}
    sage = {"class": "GraphSAGE", "units": [width, width], "norm": "layer"}

    def recipe(encoder: dict[str, Any], preprocessing: Any = (), decoder: str = "common_neighbors") -> Recipe:
        return Recipe(
            task={"class": "LinkPredictor", "decoder": decoder},
            encoder=encoder,
            preprocessing=list(preprocessing),
            epochs=300,
            monitor="auc",
            patience=30,
            watch_loss=True,
            fit={"supervised_share": fraction} if is_dense else {},
            **shared,
        )

    lookup = {"class": "Lookup", "units": width, "encoder": linear | {"units": [width]}}
    embeddings = Candidate("APPNP on node embeddings", recipe(lookup, degree), scores_unseen=False)
    inductive = Candidate("GraphSAGE", recipe(sage, degree))
    if graph.features is None:
        return [embeddings, inductive]
    perceptron = {"class": "APPNP", "units": [width, width], "hops": 0}
    no_graph = Candidate(NO_GRAPH, recipe(perceptron, (), "mlp"), uses_edges=False)
    if _is_wide(graph):
        return [Candidate("APPNP", recipe(linear)), no_graph, embeddings]
    return [embeddings, no_graph, inductive]


def for_embedding(graph: Graph, shared: dict[str, Any]) -> list[Candidate]:
    """Returns one recipe: with no labels there is nothing to choose by."""
    linear = {"class": "APPNP", "units": [64], "hops": 3, "teleport": 0.2, "use_bias": False}
    wide = _is_wide(graph)  # A few columns cannot tell nodes apart.
    recipe = Recipe(
        task={"class": "NodeEmbedder"},
        encoder=linear if wide else {"class": "Lookup", "units": 64, "encoder": linear},
        monitor=None,
        **shared,
    )
    return [Candidate("APPNP" if wide else "APPNP on node embeddings", recipe, scores_unseen=wide)]


def _node_task(graph: Graph) -> dict[str, Any]:
    regression = label_kind(graph) == "regression"
    return {"class": "NodeRegressor" if regression else "NodeClassifier"}


def _node_settings(graph: Graph) -> dict[str, Any]:
    metric = node_metric(graph)
    return {
        "epochs": 400,
        "monitor": brier.NAME if metric == "accuracy" else metric,
        "patience": 30,
        "watch_loss": True,
    }


def is_large(graph: Graph) -> bool:
    return graph.num_nodes + graph.adjacency.nnz > _LARGE


def _width(graph: Graph) -> int:
    return 32 if is_large(graph) else 64


def _is_wide(graph: Graph) -> bool:
    """Whether the features are many and each says little, as words do. Those want strong dropout."""
    features = graph.features
    if isinstance(features, pd.DataFrame):
        if sum(get_vector_width(column) or 1 for _, column in features.items()) > _WIDE:
            return True
        words = (column for _, column in features.items() if _holds_strings(column))
        return sum(column.head(10_000).nunique() for column in words) > 4 * _WIDE
    return features is not None and features.shape[1] > _WIDE


def _holds_strings(column: pd.Series) -> bool:
    return column.dtype.kind in "OSU" and not get_vector_width(column)


def _has_few_numbers(graph: Graph) -> bool:
    table = graph.features
    return isinstance(table, pd.DataFrame) and 0 < table.select_dtypes(["number", "bool"]).shape[1] <= _WIDE


def _structure(graph: Graph) -> list[dict[str, Any]]:
    """Returns the layers that describe a node's role, as far as the graph's size allows."""
    layers: list[dict[str, Any]] = [{"class": "Degree", "direction": "both" if graph.directed else "in"}]
    if _count_lookups(graph) < _CHEAP_CYCLES:
        layers += [{"class": "ClusteringCoefficient"}]
        layers += [{"class": "PageRank"}, {"class": "CycleCounts"}] if graph.features is None else []
    return layers


def _count_lookups(graph: Graph) -> int:
    """Returns the steps of finding every edge's common neighbours: the sum of its ends' lower degree."""
    degrees = np.diff(graph.adjacency.indptr)
    source, target, _ = graph.edges()
    degrees = degrees + np.bincount(source, minlength=graph.num_nodes) if graph.directed else degrees
    return int(np.minimum(degrees[source], degrees[target]).sum())
