"""A model's answers beside the true ones, on data that it was not trained on."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import tensorflow as tf

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.splits import EdgeSplit
from tfgnn_zoo.tasks import LinkPredictor, NodeClassifier, NodeRegressor, Task

MAX_ROWS = 20_000


@dataclass(frozen=True)
class Outcomes:
    """What the plots of a model's answers are drawn from. `outcomes` makes it.

    Attributes:
        kind: One class for each row, any number of labels, links, or values.
        truth: `[rows, columns]`: 1 where a row has the class, label or link and 0 elsewhere, or the values.
            An unknown cell is NaN.
        predictions: Probabilities or values, in the same shape.
        names: The name of each column.
        split: The part that the rows are from, or `None` if the graph has no split.
        total: The number of rows in that part, of which at most `MAX_ROWS` are sampled.
    """

    kind: Literal["classes", "labels", "links", "values"]
    truth: np.ndarray
    predictions: np.ndarray
    names: list[str]
    split: str | None
    total: int

    @property
    def is_binary(self) -> bool:
        return self.kind == "classes" and len(self.names) == 2

    @property
    def is_known(self) -> np.ndarray:
        """A mask of the cells of `truth` that are known."""
        return ~np.isnan(self.truth)

    @property
    def rarest(self) -> int:
        """The column with the fewest rows; of equal ones, the last."""
        return len(self.names) - 1 - int(np.nansum(self.truth, axis=0)[::-1].argmin())

    @property
    def chosen(self) -> np.ndarray:
        """A mask of the classes or labels that the model gives each row."""
        if self.kind == "classes":
            return self.predictions.argmax(axis=1)[:, None] == np.arange(len(self.names))
        return self.predictions > 0.5

    def claims(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns whether each of the model's claims is true, and the probability that it gave.

        It claims the rarer class of two, its chosen class of more, or every known label and link.
        """
        if self.kind == "values":
            raise ValueError("A regressor gives no probabilities. Draw its answers with plot_values.")
        made: Any = (
            np.s_[:, self.rarest]
            if self.is_binary
            else self.chosen
            if self.kind == "classes"
            else self.is_known
        )
        return self.truth[made].ravel() == 1, self.predictions[made].ravel()


def outcomes(
    model: Task, data: Graph | EdgeSplit, split: str | None = None, vectors: np.ndarray | None = None
) -> Outcomes:
    """Returns a node classifier's, node regressor's or link predictor's answers beside the true ones.

    Args:
        split: By default the first of test, validation and train that has any answers.
        vectors: `model.embed(data)`, if it is at hand.
    """
    if isinstance(model, LinkPredictor):
        edges, split = model.select_evaluation_data(data, split)
        positives, negatives = edges.positives(split), edges.negatives(split)
        kept = sample(len(positives), MAX_ROWS // 2)
        scores = model.predict(edges.train_graph, pairs=np.vstack([positives[kept], negatives[kept]]))
        truth = np.repeat([1, 0], len(kept))
        return Outcomes("links", truth[:, None], scores[:, None], ["linked"], split, 2 * len(positives))
    if not (isinstance(model, NodeClassifier | NodeRegressor) and isinstance(data, Graph)):
        raise ValueError(
            "outcomes takes a LinkPredictor, or a NodeClassifier or NodeRegressor with a Graph, not a "
            f"{type(model).__name__} with a {type(data).__name__}."
        )
    split = split or next(iter(answered_parts(data)), None)
    rows = data.labelled_rows(split)
    if split in ("validation", "test") and len(rows):  # Leaves out or refuses the rows that were trained on.
        rows = model.select_evaluation_data(data, split, unrelated=False)[0].labelled_rows(split)
    if not len(rows):
        raise ValueError(f"No {split or 'graph'} node has a label to compare with.")
    total, rows = len(rows), rows[sample(len(rows), MAX_ROWS)]
    vectors = model.embed(data) if vectors is None else vectors
    truth, scores = model.labels_of(data, rows), model.predictions(tf.constant(vectors[rows])).numpy()
    if isinstance(model, NodeRegressor):
        return Outcomes("values", truth, scores, model.names, split, total)
    if model.multi_label:
        return Outcomes("labels", truth, scores, model.names, split, total)
    return Outcomes(
        "classes", truth[:, None] == np.arange(model.num_classes), scores, model.names, split, total
    )


def answered_parts(data: Graph | EdgeSplit) -> dict[str, int]:
    """Counts the labelled nodes or held-out edges of each part that has any, the least seen part first."""
    if isinstance(data, EdgeSplit):
        counts = {"test": len(data.test), "validation": len(data.validation)}
    else:
        parts = () if data.labels is None else ("test", "validation", "train")
        counts = {part: len(data.labelled_rows(part)) for part in parts if part in data.split}
    return {part: count for part, count in counts.items() if count}


def sample(count: int, limit: int) -> np.ndarray:
    """Returns up to `limit` numbers below `count`, in a shuffled order that is the same every time."""
    return np.random.default_rng(0).choice(count, min(count, limit), replace=False)
