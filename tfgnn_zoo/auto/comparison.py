"""Scores the baselines that need no training, and tests whether a model differs from a baseline."""

from dataclasses import dataclass

import numpy as np

from tfgnn_zoo import baselines
from tfgnn_zoo.auto.evaluation import Evaluation, Scores
from tfgnn_zoo.auto.uncertainty import SIGNIFICANCE_LEVEL
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.presets.recipes import merit
from tfgnn_zoo.splits import EdgeSplit
from tfgnn_zoo.tasks.supervised import SupervisedTask

LABEL_PROPAGATION = "Label propagation"
_ALPHAS = (0.9, 0.5, 0.99)
_CHEAP_STEP = 5_000_000  # Stored edges times label columns.
_COST_PER_SECOND = 15_000_000  # In the same unit, so as to use about a tenth of the time.


@dataclass(frozen=True)
class Propagation:
    """Label propagation at the `alpha` that is best on validation."""

    settings: dict[str, float]
    validation: Scores
    test: Evaluation


@dataclass(frozen=True)
class PairedTest:
    """`gain` is the model's score less the baseline's, signed so that more is better."""

    gain: float
    p_value: float

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL

    @property
    def favors_model(self) -> bool:
        return self.is_significant and self.gain > 0


def evaluate_propagation(task: SupervisedTask, graph: Graph, metric: str, seconds_left: float) -> Propagation:
    """`task` gives the metrics, and need not be trained. A large graph gets fewer steps."""
    cost = max(graph.adjacency.nnz, graph.num_nodes) * (task.num_outputs + 1)
    steps = int(np.clip(max(seconds_left, 10) * _COST_PER_SECOND / cost, 3, 50))

    def evaluate_alpha(alpha: float) -> Propagation:
        predictions = baselines.label_propagation(graph, alpha, steps)
        validation, test = (_evaluate_rows(task, graph, part, predictions) for part in ("validation", "test"))
        return Propagation({"alpha": alpha, "steps": steps}, validation.scores, test)

    results = map(evaluate_alpha, _ALPHAS if cost < _CHEAP_STEP else _ALPHAS[:1])
    return max(results, key=lambda result: merit(metric, result.validation[metric]))


def evaluate_mean_label(task: SupervisedTask, graph: Graph) -> Evaluation:
    """Scores the mean training label, the best prediction from neither features nor edges."""
    labels = task.labels_of(graph, graph.labelled_rows("train"))
    if labels.ndim == 1:
        mean = (np.bincount(labels, minlength=task.num_outputs) / len(labels)).astype(np.float32)
    else:
        mean = np.ma.masked_invalid(labels).mean(axis=0).filled(0)
    return _evaluate_rows(task, graph, "test", np.broadcast_to(mean, (graph.num_nodes, task.num_outputs)))


def evaluate_link_baselines(split: EdgeSplit) -> dict[str, Evaluation]:
    graph, parts = split.train_graph, (split.positives("test"), split.negatives("test"))
    degrees = np.bincount(split.train.ravel(), minlength=graph.num_nodes)
    adamic_adar = np.split(baselines.adamic_adar(graph, np.vstack(parts)), 2)
    return {
        "Adamic–Adar": Evaluation.from_link_scores(*adamic_adar),
        "Product of degrees": Evaluation.from_link_scores(*(degrees[pairs].prod(axis=1) for pairs in parts)),
    }


def run_paired_test(model: Evaluation, baseline: Evaluation, metric: str) -> PairedTest:
    gain = merit(metric, model.scores[metric] - baseline.scores[metric])
    return PairedTest(gain, model.row_scores[metric].compute_p_value(baseline.row_scores[metric]))


def describe_graph_effect(
    model: Evaluation, no_graph: list[Evaluation], metric: str, is_undertrained: bool = False
) -> str:
    """Returns whether the edges helped: the model must beat every one of the `no_graph` baselines.

    `is_undertrained` says that the baselines were stopped too early for a loss of theirs to count.
    """
    tests = [(run_paired_test(model, baseline, metric), baseline) for baseline in no_graph]
    test, baseline = min(tests, key=lambda pair: (pair[0].favors_model, pair[0].gain))
    figures = (
        f"test {metric} is {model.scores[metric]:.3f} with it and {baseline.scores[metric]:.3f} without "
        f"({_format_p_value(test)})"
    )
    if not test.is_significant:
        return f"Whether the graph helps is inconclusive: {figures}."
    if not test.favors_model:
        return f"The graph did not help: {figures}."
    if is_undertrained:
        return f"Whether the graph helps is inconclusive: {figures}, but the baseline was cut short."
    return f"The graph helped: {figures}."


def describe_baseline(name: str, model: Evaluation, baseline: Evaluation, metric: str) -> list[str]:
    """Returns a sentence on a baseline that needs no training, unless the model is significantly better."""
    test = run_paired_test(model, baseline, metric)
    if test.favors_model:
        return []
    outcome = "does better" if test.is_significant else "is not significantly different"
    figures = f"{metric} {baseline.scores[metric]:.3f} ({_format_p_value(test)})"
    return [f"{name}, which needs no training, {outcome} on the test set: {figures}."]


def _format_p_value(test: PairedTest) -> str:
    return "paired test, " + ("p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}")


def _evaluate_rows(task: SupervisedTask, graph: Graph, part: str, predictions: np.ndarray) -> Evaluation:
    rows = graph.labelled_rows(part)
    labels = task.labels_of(graph, rows)
    return Evaluation.from_predictions(task, labels, predictions[rows].reshape(len(rows), -1))
