"""Ranking metrics over the scores of positive and negative examples. Ties take the mean rank."""

import numpy as np
from numpy.typing import ArrayLike


def auc(positive: ArrayLike, negative: ArrayLike) -> float:
    """Returns the area under the ROC curve: the chance that a positive outscores a negative."""
    return float(1 - (_ranks(positive, negative).mean() - 1) / np.size(negative))


def average_precision(positive: ArrayLike, negative: ArrayLike) -> float:
    """Returns the mean, over positives, of the precision among the examples that score at least as high."""
    positives, negatives = _sorted(positive, "positive"), _sorted(negative, "negative")
    right = len(positives) - np.searchsorted(positives, positives)
    wrong = len(negatives) - np.searchsorted(negatives, positives)
    return float(np.mean(right / (right + wrong)))


def hits_at_k(positive: ArrayLike, negative: ArrayLike, k: int = 100) -> float:
    """Returns the fraction of positives that rank `k` or better, each among the one pool of negatives.

    Among fewer than `k` negatives every positive is a hit, so `link_scores` then leaves it out.
    """
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}.")
    return float(np.mean(_ranks(positive, negative) <= k))


def link_scores(positive: ArrayLike, negative: ArrayLike) -> dict[str, float]:
    """Returns the metrics of link prediction that need only one pool of negatives, if it is large enough."""
    scores = {"auc": auc(positive, negative), "average_precision": average_precision(positive, negative)}
    if np.size(negative) >= 100:
        scores["hits@100"] = hits_at_k(positive, negative, k=100)
    return scores


def mrr(positive: ArrayLike, negative: ArrayLike, source_index: ArrayLike | None = None) -> float:
    """Returns the mean reciprocal rank of each positive among its own row of negatives.

    Args:
        positive: `[count]` scores.
        negative: `[count, negatives]` scores, or `[sources, negatives]` with `source_index`.
        source_index: `[count]`, each positive's row of `negative`.
    """
    positives, negatives = _checked(positive, "positive").ravel(), _checked(negative, "negative")
    rows = np.arange(len(negatives)) if source_index is None else np.asarray(source_index)
    if negatives.ndim != 2 or rows.shape != positives.shape:
        raise ValueError(
            f"Each of the {len(positives)} positives needs a row of negative scores, but negative has shape "
            f"{negatives.shape}" + ("." if source_index is None else f" and source_index {rows.shape}.")
        )
    ranks = np.ones(len(positives))
    step = 4096  # Shared rows are repeated for this many positives at a time, not for all.
    for start in range(0, len(rows), step):
        chunk = slice(start, start + step)
        rivals, scores = negatives[rows[chunk]], positives[chunk, None]
        ranks[chunk] += ((rivals > scores).sum(axis=1) + (rivals >= scores).sum(axis=1)) / 2
    return float(np.mean(1 / ranks))


def _ranks(positive: ArrayLike, negative: ArrayLike) -> np.ndarray:
    positives, negatives = _sorted(positive, "positive"), _sorted(negative, "negative")
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return 1 + len(negatives) - below / 2


def _sorted(scores: ArrayLike, name: str) -> np.ndarray:
    return np.sort(_checked(scores, name), axis=None)


def _checked(scores: ArrayLike, name: str) -> np.ndarray:
    values = np.asarray(scores)
    if not values.size:
        raise ValueError(f"There are no {name} scores. The metric needs both positive and negative examples.")
    if np.isnan(values).any():
        raise ValueError(f"The {name} scores hold NaN, which cannot be ranked. Training may have diverged.")
    return values
