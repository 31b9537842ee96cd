"""Confidence intervals and paired tests for test scores.

Accuracy uses the Wilson interval and McNemar's exact test. Every other metric is written as the mean of one
pseudo-value per row, its first-order expansion (DeLong's method, for AUC), to which the t interval and the
paired t-test apply. Rows count as independent.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from tfgnn_zoo.tasks.classification import THRESHOLD

CONFIDENCE_LEVEL = 0.95
SIGNIFICANCE_LEVEL = 0.05

Interval = tuple[float, float]


@dataclass(frozen=True)
class RowScores:
    """One metric of one model, row by row.

    Attributes:
        metric: `"accuracy"`, `"auc"`, `"f1"`, `"mae"` or `"rmse"`.
        values: Their mean is the score or, for `"rmse"`, its square.
        trial_count: The sample size of the Wilson interval: the rows of the rarer class for `"auc"`.
    """

    metric: str
    values: np.ndarray
    trial_count: int

    @classmethod
    def from_predictions(cls, metric: str, labels: np.ndarray, predictions: np.ndarray) -> Self | None:
        """Returns `None` for any other metric. NaN cells of `labels` are unknown, and are left out."""
        if metric == "accuracy":
            return cls(metric, predictions.argmax(axis=1) == labels, len(labels))
        if metric == "auc":
            is_positive = labels == 1
            values = _compute_auc_pseudo_values(is_positive, predictions[:, -1])
            return cls(metric, values, int(min(is_positive.sum(), (~is_positive).sum())))
        if metric not in ("f1", "mae", "rmse"):
            return None
        is_known = ~np.isnan(labels)
        if metric == "f1":
            is_true, is_predicted = labels == 1, is_known & (predictions > THRESHOLD)
            numerators = 2 * (is_true & is_predicted).sum(axis=1)
            denominators = is_true.sum(axis=1) + is_predicted.sum(axis=1)
        else:
            errors = np.abs(np.subtract(labels, predictions, dtype=np.float64))
            numerators = np.nansum(errors**2 if metric == "rmse" else errors, axis=1)
            denominators = is_known.sum(axis=1)
        return cls(metric, _compute_ratio_pseudo_values(numerators, denominators), len(labels))

    def compute_interval(self) -> Interval | None:
        """Returns the confidence interval, or `None` for an error metric on one row."""
        mean, is_error = float(self.values.mean()), self.metric in ("mae", "rmse")
        is_constant = _is_constant(self.values)
        if self.metric == "accuracy" or (is_constant and not is_error):
            # A perfect AUC or F1 has no sample variance, but a finite sample does not make it certain.
            test = stats.binomtest(round(mean * self.trial_count), self.trial_count)
            low, high = test.proportion_ci(CONFIDENCE_LEVEL, method="wilson")
        elif len(self.values) < 2:
            return None
        elif is_constant:
            low = high = mean
        else:
            low, high = stats.ttest_1samp(self.values, 0).confidence_interval(CONFIDENCE_LEVEL)
        bounds = np.clip([low, high], 0, None if is_error else 1) ** (0.5 if self.metric == "rmse" else 1)
        return float(bounds[0]), float(bounds[1])

    def compute_p_value(self, other: "RowScores") -> float:
        """Returns the two-sided p-value that two models, scored on the same rows, score the same."""
        differences = np.subtract(self.values, other.values, dtype=np.float64)
        if self.metric != "accuracy" and not _is_constant(differences):
            return float(stats.ttest_1samp(differences, 0).pvalue)
        # The sign test, which for accuracy is McNemar's. It also needs no variance.
        trial_count = min(np.count_nonzero(differences), self.trial_count)
        win_count = min(np.count_nonzero(differences > 0), trial_count)
        return float(stats.binomtest(win_count, trial_count).pvalue) if trial_count else 1.0


def _compute_auc_pseudo_values(is_positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    ranks, placements, class_fractions = stats.rankdata(scores), np.empty(len(scores)), np.empty(len(scores))
    for members in (is_positive, ~is_positive):
        # The fraction of the other class that each row outranks. Ties count half.
        placements[members] = (ranks[members] - stats.rankdata(scores[members])) / (~members).sum()
        class_fractions[members] = members.mean()
    placements[~is_positive] = 1 - placements[~is_positive]
    auc = placements[is_positive].mean()
    return auc + (placements - auc) / class_fractions


def _compute_ratio_pseudo_values(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    if not denominators.any():
        return np.zeros(len(numerators))
    ratio = numerators.sum() / denominators.sum()
    return ratio + (numerators - ratio * denominators) / denominators.mean()


def _is_constant(values: np.ndarray) -> bool:
    return bool(np.allclose(values, values[0], rtol=1e-9, atol=0))
