import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, roc_auc_score

from tfgnn_zoo import metrics


@pytest.mark.parametrize("levels", [1, 4, 10_000])
def test_auc_and_average_precision_match_scikit_learn(levels):
    rng = np.random.default_rng(levels)
    scores, truth = rng.integers(levels, size=200).astype(np.float32), rng.random(200) < 0.3
    parts = scores[truth], scores[~truth]
    assert metrics.auc(*parts) == pytest.approx(roc_auc_score(truth, scores))
    assert metrics.average_precision(*parts) == pytest.approx(average_precision_score(truth, scores))


def test_hits_by_hand():
    positive, negative = [9, 5, 4, 0], [7, 5, 5, 1]  # Ranks 1, 3 (the mean of 2 to 4), 4 and 5.
    assert [metrics.hits_at_k(positive, negative, k) for k in range(1, 6)] == [0.25, 0.25, 0.5, 0.75, 1]


def test_link_scores_have_no_hits_among_too_few_negatives():
    assert list(metrics.link_scores([0], np.ones(99))) == ["auc", "average_precision"]
    assert metrics.link_scores([0], np.ones(100))["hits@100"] == 0


def test_mrr_by_hand():
    negative = [[1, 2, 3], [5, 5, 5]]
    assert metrics.mrr([2.5, 5], negative) == pytest.approx((1 / 2 + 1 / 2.5) / 2)
    assert metrics.mrr([9, 0, 3], negative, [1, 0, 0]) == pytest.approx((1 + 1 / 4 + 1 / 1.5) / 3)


def test_mrr_matches_scipys_mean_ranks():
    scores = np.random.default_rng(0).integers(5, size=(5000, 8))
    expected = np.mean(1 / rankdata(-scores, axis=1)[:, 0])
    assert metrics.mrr(scores[:, 0], scores[:, 1:]) == pytest.approx(expected)


@pytest.mark.parametrize("metric", [metrics.auc, metrics.average_precision, metrics.hits_at_k, metrics.mrr])
def test_scores_that_cannot_be_ranked_are_refused(metric):
    with pytest.raises(ValueError, match="positive scores hold NaN"):
        metric([np.nan], [[1]])
    with pytest.raises(ValueError, match="no negative scores"):
        metric([1], [[]])


def test_mrr_refuses_a_shared_pool():
    with pytest.raises(ValueError, match="needs a row of negative scores"):
        metrics.mrr([1, 2], [1, 2])
