"""The labelled nodes or graphs that a fit trained on."""

import warnings
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import numpy as np

from tfgnn_zoo.graph import Graph, GraphCollection, ranges
from tfgnn_zoo.splits.records import hashing
from tfgnn_zoo.splits.records.identity import RowIdentity
from tfgnn_zoo.splits.records.overlap import UNRELATED_HINT, TrainingOverlapError, check_overlap

LabelledData = Graph | GraphCollection
Data = TypeVar("Data", Graph, GraphCollection)
_NEIGHBOR_SET_COUNT = 256
_MIN_NEIGHBOR_COUNT = 3  # Smaller sets are equal by chance.


def _create_empty_hashes() -> np.ndarray:
    return np.zeros(0, np.uint64)


@dataclass(frozen=True, eq=False)
class TrainedRows:
    """The training rows of one fit on one graph or collection.

    Attributes:
        id_hashes: The ids of the training rows, sorted.
        fingerprints: `RowIdentity.fingerprints` of the same rows, flattened, or empty if only ids are known.
        validation_hashes: The ids of the validation rows, sorted.
        neighbor_sets: Hashes of some nodes' row numbers with their neighbours', sorted.
        label_digest: Of the training rows' ids and labels, or `None` if the labels follow a pattern.
        data_digest: `digest_rows` of the data, or `None` if only ids are known.
    """

    id_hashes: np.ndarray
    fingerprints: np.ndarray = field(default_factory=_create_empty_hashes)
    validation_hashes: np.ndarray = field(default_factory=_create_empty_hashes)
    neighbor_sets: np.ndarray = field(default_factory=_create_empty_hashes)
    label_digest: int | None = None
    data_digest: int | None = None

    @classmethod
    def from_data(cls, data: LabelledData, train_rows: np.ndarray) -> Self:
        identity = identify_labelled_rows(data)
        train = np.flatnonzero(np.isin(identity.rows, train_rows))
        train = train[np.argsort(identity.id_hashes[train])]
        is_validation = np.isin(identity.rows, data.split.get("validation", ()))
        neighbor_sets = _create_empty_hashes()
        if isinstance(data, Graph):
            # The lowest degrees, because those are the likeliest to survive an edit of the edges.
            degrees = np.diff(data.adjacency.indptr)
            candidates = np.flatnonzero(degrees >= _MIN_NEIGHBOR_COUNT)
            nodes = candidates[np.argsort(degrees[candidates], kind="stable")[:_NEIGHBOR_SET_COUNT]]
            neighbor_sets = np.sort(_hash_neighbor_sets(data, nodes))
        return cls(
            id_hashes=identity.id_hashes[train],
            fingerprints=identity.fingerprints[train].ravel(),
            validation_hashes=np.sort(identity.id_hashes[is_validation]),
            neighbor_sets=neighbor_sets,
            label_digest=None
            if _has_label_pattern(identity)
            else hashing.sum_hashes(identity.label_hashes[train]),
            data_digest=digest_rows(identity),
        )

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for repeated fits on the same rows."""
        arrays = self.id_hashes, self.validation_hashes, self.neighbor_sets
        return "rows", self.data_digest, *map(hashing.sum_hashes, arrays)

    def find_rows(self, identity: RowIdentity, ids_always_match: bool) -> tuple[np.ndarray, np.ndarray]:
        """Returns masks of the rows of `identity` that were training rows, and validation rows.

        Explicit ids are taken to name the same rows. Row numbers are too, if one other thing is unchanged:
        a row's fingerprint, a node's neighbours, or all the training labels.
        """
        trained = hashing.find_hashes(self.id_hashes, identity.id_hashes)
        validated = hashing.find_hashes(self.validation_hashes, identity.id_hashes)
        if self.data_digest is None:
            return trained, validated
        recorded_ids, has_unchanged_row = identity.match_fingerprints(self.id_hashes, self.fingerprints)
        renamed = recorded_ids != identity.id_hashes
        ids_match = (
            ids_always_match
            or identity.has_explicit_ids
            or has_unchanged_row
            or hashing.sum_hashes(identity.label_hashes[trained]) == self.label_digest
            or self._shares_neighbor_set(identity.data)
        )
        return renamed | (trained & ids_match), validated & ids_match

    def _shares_neighbor_set(self, data: LabelledData) -> bool:
        if not isinstance(data, Graph) or not len(self.neighbor_sets):
            return False
        neighbor_sets = _hash_neighbor_sets(data, np.arange(data.num_nodes))
        return bool(hashing.find_hashes(self.neighbor_sets, neighbor_sets).any())

    def get_config(self) -> dict[str, Any]:
        return hashing.encode_fields(self)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        arguments: dict[str, Any] = {
            name: hashing.decode_hashes(value) if isinstance(value, str) else value
            for name, value in config.items()
        }
        return cls(**arguments)


def identify_labelled_rows(data: LabelledData) -> RowIdentity:
    return RowIdentity(data, data.labelled_rows())


def digest_rows(identity: RowIdentity) -> int:
    """Returns a digest of the ids, features and labels of the labelled rows, in any order and any split."""
    return hashing.sum_hashes(hashing.combine_hashes(identity.label_hashes, identity.content_hashes))


def find_trained_rows(
    identity: RowIdentity, records: Sequence[TrainedRows], ids_always_match: bool, unrelated: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows that any record trained on, and the other rows that any validated on.

    With `unrelated`, only records of exactly this data count.
    """
    if unrelated and records:
        digest = digest_rows(identity)
        records = [record for record in records if record.data_digest == digest]
    masks = np.zeros((2, len(identity.rows)), bool)
    for record in records:
        masks |= np.stack(record.find_rows(identity, ids_always_match))
    trained, validated = masks
    return identity.rows[trained], identity.rows[validated & ~trained]


def find_held_out_rows(data: LabelledData, records: Sequence[TrainedRows]) -> np.ndarray:
    """Returns the labelled rows that every fit on exactly this data held out, if there was such a fit."""
    identity = identify_labelled_rows(data)
    trained, _ = find_trained_rows(identity, records, ids_always_match=True, unrelated=True)
    return np.setdiff1d(identity.rows, trained) if len(trained) else trained


def select_untrained_rows(
    data: Data, part: str, records: Sequence[TrainedRows], ids_always_match: bool, unrelated: bool
) -> Data:
    """Returns `data` with a split whose `part`, `"validation"` or `"test"`, holds no trained row.

    If `data` lacks that part, the recorded split is used, and every other labelled row is a test row.
    """
    identity, row_name = identify_labelled_rows(data), "nodes" if isinstance(data, Graph) else "graphs"
    trained, validated = find_trained_rows(identity, records, ids_always_match, unrelated)
    if part in data.split:
        rows = data.labelled_rows(part)
        untrained = rows[~np.isin(rows, trained)]
        advice = "Use the split that it was trained with, or data.with_split() to score every other row."
        check_overlap(len(rows) - len(untrained), len(rows), f"{part} {row_name}", advice)
        return data if len(untrained) == len(rows) else data.with_split(**{**data.split, part: untrained})
    if not len(trained):
        # A split without `part` is left for the caller's error, which names its parts.
        return data if data.split or part != "test" else data.with_split(test=identity.rows)
    others = np.setdiff1d(identity.rows, np.concatenate([trained, validated, *data.split.values()]))
    if not len(others if part == "test" else validated):
        raise TrainingOverlapError(
            f"The model was trained on {len(trained):,} of the {len(identity.rows):,} labelled {row_name}, "
            f"and no {part} {row_name} are left to score. Hold some out before fit with zoo.splits.nodes, or "
            f'pass split="train" for the training score. {UNRELATED_HINT}'
        )
    if digest_rows(identity) not in {record.data_digest for record in records}:
        warnings.warn(
            f"The model was trained on {len(trained):,} of the {len(identity.rows):,} labelled {row_name}, "
            f"so those are not scored. {UNRELATED_HINT}",
            stacklevel=2,
        )
    return data.with_split(trained, validated, others)


def _has_label_pattern(identity: RowIdentity) -> bool:
    """Whether the labels are constant, sorted or periodic, as those of an unrelated graph may be too."""
    labels = hashing.hash_labels(identity.data, identity.rows).astype(np.uint8)
    return len(zlib.compress(labels.tobytes(), 1)) < 40 + len(labels) / 50


def _hash_neighbor_sets(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(nodes), np.uint64)
    for chunk in ranges.chunks(np.diff(graph.adjacency.indptr)[nodes] + 1):
        edges = graph.adjacency[nodes[chunk]]
        neighbors = hashing.sum_by_row(hashing.mix_bits(edges.indices.astype(np.uint64) + 1), edges.indptr)
        hashes[chunk] = hashing.combine_hashes(nodes[chunk].astype(np.uint64), neighbors)
    return hashes
