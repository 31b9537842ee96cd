"""Identifies rows by id and by content, so that a renamed or reordered copy of a graph is recognised."""

from functools import cached_property

import numpy as np
import pandas as pd

from tfgnn_zoo.graph import Graph, GraphCollection
from tfgnn_zoo.splits.records import hashing

# Above this many stored edges plus nodes, neighbourhoods are not hashed, to save three passes over them.
MAX_NEIGHBORHOOD_SIZE = 2**23
_MAX_COPY_COUNT = 3
# The fraction of rows that may be in pairs of equal hashes. It estimates how often a different row has a
# recorded hash by chance. For content it is large, because duplicated records are common.
_MAX_PAIRED_CONTENT, _MAX_PAIRED_NEIGHBORHOODS = 0.3, 0.05
NO_FINGERPRINT = np.uint64(0)


class RowIdentity:
    """The hashes of some nodes of a graph, or of some graphs of a collection. Each is computed on demand.

    Args:
        data: The graph or collection.
        rows: The rows to identify. Every array here has an entry for each.
    """

    def __init__(self, data: Graph | GraphCollection, rows: np.ndarray) -> None:
        self.data, self.rows = data, rows

    @cached_property
    def has_explicit_ids(self) -> bool:
        """False if the ids are row numbers, which unrelated graphs share."""
        if isinstance(self.data, GraphCollection):
            return False
        ids = self.data.ids
        return ids.dtype.kind not in "iu" or not np.array_equal(ids, np.arange(len(ids)))

    @cached_property
    def id_hashes(self) -> np.ndarray:
        return hashing.hash_text(self.data.ids[self.rows] if isinstance(self.data, Graph) else self.rows)

    @cached_property
    def content_hashes(self) -> np.ndarray:
        """Hashes a node's features, or a whole graph's features and edges."""
        if isinstance(self.data, Graph):
            return hashing.hash_features(self.data, self.rows)
        return self._hash_all_rows(use_features=True)[self.rows]

    @cached_property
    def neighborhood_hashes(self) -> np.ndarray:
        return self._hash_all_rows(use_features=True)[self.rows] if self._is_small else self.content_hashes

    @cached_property
    def position_hashes(self) -> np.ndarray:
        """Hashes each row's position in the edges alone. Only an isomorphic graph has the same hashes."""
        if not self._is_small:
            return np.zeros(len(self.rows), np.uint64)
        colors = self._hash_all_rows(use_features=False)
        return hashing.combine_hashes(colors[self.rows], colors.sum(keepdims=True))

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """`[rows, 2]` hashes that identify a row under any id, or `NO_FINGERPRINT` where many rows share one.

        The first is of the content, or else of the neighbourhood. The second is of the position.
        """
        content = _keep_distinctive(self.content_hashes, _MAX_PAIRED_CONTENT)
        if not content.all():
            neighborhoods = _keep_distinctive(self.neighborhood_hashes, _MAX_PAIRED_NEIGHBORHOODS)
            content = np.where(content, content, neighborhoods)
        return np.column_stack([content, _keep_distinctive(self.position_hashes, 1.0)])

    @cached_property
    def label_hashes(self) -> np.ndarray:
        """Hashes each id with its label. Only sums of them are saved, from which no label can be read."""
        return hashing.combine_hashes(self.id_hashes, hashing.hash_labels(self.data, self.rows))

    def list_representative_ids(self) -> list[np.ndarray]:
        """Returns, for each kind of fingerprint, the id hash of the first row that shares each row's."""
        indices = (_find_indices(column, column) for column in self.fingerprints.T)
        return [np.where(first >= 0, self.id_hashes[first], self.id_hashes) for first in indices]

    def match_fingerprints(self, id_hashes: np.ndarray, fingerprints: np.ndarray) -> tuple[np.ndarray, bool]:
        """Finds recorded rows by their fingerprints.

        Returns:
            For each row here, the id hash that it was recorded under, or else its own id hash.
            Whether any recorded row has both its id and its fingerprint here.
        """
        content, positions = fingerprints.reshape(-1, 2).T
        content_matches = _find_indices(content, self.content_hashes)
        if len(np.unique(content_matches[content_matches >= 0])) < len(np.unique(content[content > 0])):
            neighborhood_matches = _find_indices(content, self.neighborhood_hashes)
            content_matches = np.where(content_matches >= 0, content_matches, neighborhood_matches)
        recorded_ids, has_unchanged_row = self.id_hashes, False
        for matches in _find_indices(positions, self.position_hashes), content_matches:
            matched_ids = np.append(id_hashes, NO_FINGERPRINT)[matches]
            unchanged = matched_ids == self.id_hashes
            # Beside a recorded row that kept its id, another row with the same hash is a different row.
            renamed = (matches >= 0) & ~np.isin(matches, matches[unchanged])
            recorded_ids = np.where(renamed, matched_ids, recorded_ids)
            has_unchanged_row |= bool(unchanged.any())
        return recorded_ids, has_unchanged_row

    @property
    def _is_small(self) -> bool:
        graph = self.data if isinstance(self.data, Graph) else self.data.graph
        return graph.adjacency.nnz + graph.num_nodes <= MAX_NEIGHBORHOOD_SIZE

    def _hash_all_rows(self, use_features: bool) -> np.ndarray:
        if isinstance(self.data, Graph):
            return hashing.hash_neighborhoods(self.data, use_features)
        return hashing.sum_by_row(
            hashing.hash_neighborhoods(self.data.graph, use_features), self.data.offsets
        )


def _find_indices(fingerprints: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Returns the first index of each of `hashes` in `fingerprints`, or -1."""
    values, first_indices = np.unique(fingerprints, return_index=True)
    indices = np.append(first_indices, -1)[pd.Index(values).get_indexer(hashes)]
    return np.where(hashes == NO_FINGERPRINT, -1, indices)


def _keep_distinctive(hashes: np.ndarray, max_paired_fraction: float) -> np.ndarray:
    """Returns `hashes` with `NO_FINGERPRINT` for each that a different row may have by chance."""
    _, inverse, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    counts = counts[inverse]
    # Features with few values, such as some categorical columns, identify no row, however rare one is.
    if np.sum(counts == 2) > max_paired_fraction * len(counts) or 4 * np.sum(counts == 1) < len(counts):
        return np.zeros_like(hashes)
    return np.where(counts <= _MAX_COPY_COUNT, hashes, NO_FINGERPRINT)
