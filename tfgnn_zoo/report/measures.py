"""Each metric in plain words."""

import math
from typing import NamedTuple


class Measure(NamedTuple):
    title: str
    meaning: str = ""
    is_share: bool = False
    lower_is_better: bool = False

    def text(self, value: float | None) -> str:
        if value is None or not math.isfinite(value):
            return "–"
        if self.is_share:
            return f"{value:.1%}"
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


_MEASURES = {
    "accuracy": Measure("Accuracy", "The share of nodes given the right class.", True),
    "auc": Measure("AUC", "How often a true case is ranked above a false one. Guessing gets 50%.", True),
    "f1": Measure("F1", "High only when most true labels are found and few wrong ones are given.", True),
    "average_precision": Measure(
        "Average precision", "How free of false cases the top of the ranking is.", True
    ),
    "hits@100": Measure("Hits@100", "The share of true links that fewer than 100 false ones outrank.", True),
    "mrr": Measure(
        "MRR", "1 if a true link always comes first among 500 false ones, 0.5 if second, and so on."
    ),
    "walk_auc": Measure(
        "Walk AUC", "How often a nearby node is more alike than a random one. Guessing gets 50%.", True
    ),
    "r2": Measure("R²", "1 is perfect, and 0 is no better than always answering the average."),
    "rmse": Measure(
        "RMSE", "The typical error in the label's units, large errors counting more.", False, True
    ),
    "mae": Measure("MAE", "The average error in the label's units.", False, True),
    "loss": Measure("Loss", "The error that training tries to reduce.", False, True),
}


def measure(metric: str) -> Measure:
    return _MEASURES.get(metric, Measure(metric))
