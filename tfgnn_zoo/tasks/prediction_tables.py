"""Assembles the prediction table of a node or graph task."""

import numpy as np
import pandas as pd

from tfgnn_zoo.tasks.classification import Classification
from tfgnn_zoo.tasks.supervised import SupervisedTask


def get_probability_columns(model: SupervisedTask, probabilities: bool) -> list[str]:
    """Returns the name of each class's probability column, or no names unless `probabilities` is true."""
    if not probabilities:
        return []
    if not isinstance(model, Classification):
        raise ValueError(f"probabilities=True requires a classifier, but this is a {type(model).__name__}.")
    return [f"probability_{name}" for name in model.names]


def build_prediction_table(
    model: SupervisedTask, keys: pd.DataFrame, predictions: np.ndarray, probability_columns: list[str]
) -> pd.DataFrame:
    """Returns the key columns, then the model's prediction columns, then any `probability_columns`."""
    parts = [keys, pd.DataFrame(model.table_columns(predictions))]
    if probability_columns:
        parts.append(pd.DataFrame(predictions, columns=probability_columns))
    return pd.concat(parts, axis=1)
