import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from tfgnn_zoo.auto import comparison
from tfgnn_zoo.auto.evaluation import Evaluation
from tfgnn_zoo.auto.uncertainty import RowScores

ORACLES = {
    "accuracy": lambda labels, predictions: metrics.accuracy_score(labels, predictions.argmax(1)),
    "auc": lambda labels, predictions: metrics.roc_auc_score(labels, predictions[:, 1]),
    "f1": lambda labels, predictions: metrics.f1_score(labels, predictions > 0.5, average="micro"),
    "mae": metrics.mean_absolute_error,
    "rmse": lambda labels, predictions: np.sqrt(metrics.mean_squared_error(labels, predictions)),
}


def draw_sample(metric, row_count, rng, noises=(1, 1)):
    """Returns labels, and the predictions of one model for each noise level."""
    shape = (row_count, 1 if metric in ("accuracy", "auc") else 3)
    signal = rng.normal(size=shape)
    outputs = [(signal + noise * rng.normal(size=shape)).round(1) for noise in noises]  # With ties.
    if metric in ("mae", "rmse"):
        return signal, outputs
    if metric == "f1":
        return (signal > 0.5).astype(float), outputs
    return (signal[:, 0] > 0.5).astype(int), [np.hstack([-output, output]) for output in outputs]


def evaluate_sample(metric, labels, predictions):
    row_scores = RowScores.from_predictions(metric, labels, predictions)
    return Evaluation({metric: ORACLES[metric](labels, predictions)}, {metric: row_scores})


@pytest.mark.parametrize("metric", ORACLES)
def test_intervals_cover_the_true_score_and_equal_models_rarely_differ(metric):
    rng = np.random.default_rng(0)
    labels, (predictions, _) = draw_sample(metric, 100_000, rng)
    true_score = ORACLES[metric](labels, predictions)
    mean = RowScores.from_predictions(metric, labels, predictions).values.mean()
    assert mean == pytest.approx(true_score ** (2 if metric == "rmse" else 1))
    is_covered, p_values = [], []
    for _ in range(300):
        labels, outputs = draw_sample(metric, 200, rng)
        first, second = (RowScores.from_predictions(metric, labels, output) for output in outputs)
        low, high = first.compute_interval()
        is_covered.append(low <= true_score <= high)
        p_values.append(first.compute_p_value(second))
    assert 0.91 <= np.mean(is_covered) <= 0.985
    assert 0.01 <= np.mean(np.less(p_values, 0.05)) <= 0.085


@pytest.mark.parametrize("metric", ORACLES)
def test_the_conclusion_follows_the_paired_test(metric):
    labels, outputs = draw_sample(metric, 400, np.random.default_rng(0), noises=(0.3, 0.3, 3))
    good, equal, poor = (evaluate_sample(metric, labels, output) for output in outputs)
    describe = comparison.describe_graph_effect
    assert describe(good, [poor], metric).startswith("The graph helped")
    assert describe(poor, [good], metric).startswith("The graph did not help")
    for baselines in ([equal], [good], [poor, equal]):
        assert "inconclusive" in describe(good, baselines, metric)
    assert "inconclusive" in describe(good, [poor], metric, is_undertrained=True)
    assert comparison.describe_baseline("Baseline", good, poor, metric) == []
    assert "does better" in comparison.describe_baseline("Baseline", poor, good, metric)[0]


def test_accuracy_uses_the_exact_mcnemar_test():
    first, second = (RowScores("accuracy", np.arange(50) < count, 50) for count in (40, 35))
    assert first.compute_p_value(second) == pytest.approx(2 / 2**5)


def test_a_perfect_auc_on_few_edges_is_neither_certain_nor_significant():
    perfect = Evaluation.from_link_scores(np.ones(3), np.zeros(3))
    chance = Evaluation.from_link_scores(np.ones(3), np.ones(3))
    z_squared = stats.norm.ppf(0.975) ** 2
    assert perfect.compute_intervals()["auc"] == pytest.approx((3 / (3 + z_squared), 1))
    assert not comparison.run_paired_test(perfect, chance, "auc").is_significant
    assert "hits@100" not in perfect.scores


@pytest.mark.parametrize("metric", ["f1", "mae", "rmse"])
def test_unknown_cells_are_left_out(metric):
    labels, (predictions, _) = draw_sample(metric, 50, np.random.default_rng(0))
    expected = RowScores.from_predictions(metric, labels[:, :2], predictions[:, :2])
    labels[:, 2] = np.nan
    actual = RowScores.from_predictions(metric, labels, predictions)
    assert actual.compute_interval() == pytest.approx(expected.compute_interval())
