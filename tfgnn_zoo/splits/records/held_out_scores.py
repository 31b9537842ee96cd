"""The test scores of a model from before it was refitted on its test rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.splits.records import hashing
from tfgnn_zoo.splits.records.rows import digest_rows, identify_labelled_rows


@dataclass(frozen=True)
class HeldOutScores:
    """Scores, and digests of the labelled rows and of the edges of the one graph that they describe."""

    scores: Mapping[str, Any]
    row_digest: int
    edge_digest: int

    @classmethod
    def from_graph(cls, graph: Graph, scores: Mapping[str, Any]) -> Self:
        plain_scores = {name: np.asarray(value).tolist() for name, value in scores.items()}
        edge_digest = hashing.digest_edges(graph, hashing.hash_text(graph.ids))
        return cls(plain_scores, digest_rows(identify_labelled_rows(graph)), edge_digest)

    def describes(self, data: Any) -> bool:
        return isinstance(data, Graph) and self == self.from_graph(data, self.scores)
