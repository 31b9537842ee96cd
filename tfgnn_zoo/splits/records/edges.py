"""The edges that a link predictor or an embedder trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tfgnn_zoo import splits
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.splits import EdgeSplit, edge_split
from tfgnn_zoo.splits.records import hashing
from tfgnn_zoo.splits.records.identity import RowIdentity
from tfgnn_zoo.splits.records.overlap import (
    MAX_OVERLAP_FRACTION,
    UNRELATED_HINT,
    TrainingOverlapError,
    check_overlap,
)

MAX_EDGE_HASHES = 2**22
_ARRAY_FIELDS = ("id_hashes", "fingerprints", "edge_hashes")
_DEFAULT_FRACTIONS = {"validation": 0.05, "test": 0.1}


@dataclass(frozen=True, eq=False)
class TrainedEdges:
    """The training edges of one fit on one graph.

    Where the edges are not listed, every pair that may have been one counts as trained on, except the
    held-out edges of the recorded split.

    Attributes:
        checksum: The split's or, if `split` is `None`, `compute_edge_checksum` of the graph.
        split: The arguments of `splits.edges`, or `None` for an embedder.
        by_time: Whether the split was by time, which its arguments do not reproduce.
        id_hashes, fingerprints: Of every node. A format-1 model has neither.
        edge_hashes: Of the training edges, sorted, or `None` for more than `MAX_EDGE_HASHES`.
        graph_digest: Of the whole graph's edges, by id.
    """

    checksum: str
    split: Mapping[str, Any] | None = None
    by_time: bool = False
    id_hashes: np.ndarray | None = None
    fingerprints: np.ndarray | None = None
    edge_hashes: np.ndarray | None = None
    graph_digest: int | None = None

    @classmethod
    def from_data(cls, data: Graph | EdgeSplit) -> Self:
        """Records the training edges of a split, or every edge of a graph."""
        graph, train_graph = (data, data) if isinstance(data, Graph) else (data.graph, data.train_graph)
        identity, edge_hashes = _identify_nodes(graph), None
        id_hashes = identity.id_hashes
        if train_graph.num_edges <= MAX_EDGE_HASHES:
            source, target, _ = train_graph.edges()
            hashes = [hashing.hash_pairs(id_hashes[source], id_hashes[target])]
            # In a renamed copy, nodes with equal fingerprints are all matched to one of them.
            for ids in identity.list_representative_ids():
                changed = (ids != id_hashes)[source] | (ids != id_hashes)[target]
                hashes.append(hashing.hash_pairs(ids[source[changed]], ids[target[changed]]))
            edge_hashes = np.sort(np.concatenate(hashes))
        fields = id_hashes, identity.fingerprints.ravel(), edge_hashes, hashing.digest_edges(graph, id_hashes)
        if isinstance(data, Graph):
            return cls(compute_edge_checksum(graph), None, False, *fields)
        return cls(data.checksum, dict(data.settings), data.by_time, *fields)

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for repeated fits on the same edges."""
        node_digest = None if self.fingerprints is None else hashing.sum_hashes(self.fingerprints)
        return "edges", self.checksum, self.graph_digest, node_digest

    def find_pairs(self, identity: RowIdentity, pairs: np.ndarray) -> np.ndarray:
        """Returns a mask of the `[count, 2]` pairs that were training edges, by id or by fingerprint."""
        if self.id_hashes is None or self.fingerprints is None:
            return np.ones(len(pairs), bool)
        recorded_ids, _ = identity.match_fingerprints(self.id_hashes, self.fingerprints)
        trained = np.zeros(len(pairs), bool)
        for ids in _list_distinct_arrays(identity.id_hashes, recorded_ids):
            if self.edge_hashes is None:
                trained |= np.isin(ids, self.id_hashes)[pairs].all(axis=1)
            else:
                trained |= hashing.find_hashes(self.edge_hashes, hashing.hash_pairs(*ids[pairs].T))
        return trained

    def holds_out(self, split: EdgeSplit) -> bool:
        """Whether this fit trained on exactly the training edges of `split`."""
        return self.checksum == (split.checksum if self.split else compute_edge_checksum(split.train_graph))

    def reproduce_split(self, graph: Graph) -> EdgeSplit | None:
        """Returns the recorded split of `graph`, or `None` if its arguments no longer give it."""
        if self.split is None or self.by_time or not (self.split["validation"] or self.split["test"]):
            return None
        # By row as well as by id, for a graph whose nodes were renamed but kept their order.
        by_id, by_row = edge_split.id_places(graph), np.arange(graph.num_nodes)
        for order in _list_distinct_arrays(by_id, by_row):
            split = edge_split.split_in_order(graph, order, **self.split)
            if split.checksum == self.checksum:
                return split
        return None

    def get_config(self) -> dict[str, Any]:
        return hashing.encode_fields(self)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        arrays = {
            name: hashing.decode_hashes(config[name]) for name in _ARRAY_FIELDS if config[name] is not None
        }
        return cls(**{**config, **arrays})


def compute_edge_checksum(graph: Graph) -> str:
    """Returns a checksum of the edges, with the nodes in the order of their ids."""
    order = edge_split.id_places(graph)
    keys = (
        order[target] * graph.num_nodes + order[source] for source, target in hashing.iterate_edges(graph)
    )
    return f"{sum(int(pd.util.hash_array(chunk).sum()) for chunk in keys) % 2**64:016x}"


def select_untrained_edges(
    data: Graph | EdgeSplit, part: str | None, records: Sequence[TrainedEdges], unrelated: bool = False
) -> EdgeSplit:
    """Returns a split whose `part`, or else whose `get_default_part`, holds no trained edge.

    A graph is split as a record says, else by the defaults, else so that its untrained edges are held out.
    """
    if part not in (None, *edge_split.HELD_OUT):
        raise ValueError(f"Edges are evaluated on 'validation' or 'test', not {part!r}.")
    graph = data if isinstance(data, Graph) else data.graph
    search = _TrainedEdgeSearch(graph, records, unrelated)
    split = search.create_split(part or "test", _DEFAULT_FRACTIONS) if isinstance(data, Graph) else data
    if split is None:
        raise TrainingOverlapError(
            f"No edge of this graph is known to be untrained, so none can be scored. {search.get_advice()} "
            + UNRELATED_HINT
        )
    return search.remove_trained_edges(split, part or get_default_part(split))


def get_default_part(split: EdgeSplit) -> str:
    return "validation" if len(split.validation) and not len(split.test) else "test"


def create_training_split(graph: Graph, records: Sequence[TrainedEdges], unrelated: bool) -> EdgeSplit:
    """Returns the split for `fit(graph)`: a recorded one, or else one that validates on untrained edges."""
    search = _TrainedEdgeSearch(graph, records, unrelated)
    split = search.create_split("validation", _DEFAULT_FRACTIONS | {"test": 0.0})
    return split or splits.edges(graph, validation=0, test=0)


def has_trained_edges(graph: Graph, records: Sequence[TrainedEdges], unrelated: bool) -> bool:
    """Whether enough of the edges were trained on to make a score over all of them a training score."""
    search = _TrainedEdgeSearch(graph, records, unrelated)
    if not search.records:
        return False
    chunks = (search.find_pairs(np.column_stack(ends)).sum() for ends in hashing.iterate_edges(graph))
    return bool(sum(chunks) >= MAX_OVERLAP_FRACTION * graph.adjacency.nnz)


class _TrainedEdgeSearch:
    """Looks up the edges of one graph in a model's records."""

    def __init__(self, graph: Graph, records: Sequence[TrainedEdges], unrelated: bool) -> None:
        self.graph, self.identity, self.records = graph, _identify_nodes(graph), list(records)
        if unrelated and records:
            digest = hashing.digest_edges(graph, self.identity.id_hashes)
            self.records = [
                record
                for record in records
                if record.graph_digest == digest
                or (record.graph_digest is None and record.reproduce_split(graph))
            ]

    def find_pairs(self, pairs: np.ndarray, split: EdgeSplit | None = None) -> np.ndarray:
        """Returns a mask of the trained `pairs`, which are held-out edges of `split` if that is given."""
        trained = np.zeros(len(pairs), bool)
        for record in self.records:
            if not (split and record.holds_out(split)):
                trained |= record.find_pairs(self.identity, pairs)
        return trained

    def create_split(self, part: str, fractions: Mapping[str, Any]) -> EdgeSplit | None:
        """Returns a split of the graph with few trained edges in `part`, or `None` if there is none."""
        for record in reversed(self.records):
            split = record.reproduce_split(self.graph)
            if split and not self.find_pairs(np.vstack([split.validation, split.test]), split).any():
                return split
        split = splits.edges(self.graph, **fractions)
        if self.find_pairs(getattr(split, part), split).mean() < MAX_OVERLAP_FRACTION:
            return split
        if any(record.by_time for record in self.records):
            return None  # A random choice among the untrained edges would send messages from the future.
        source, target, _ = self.graph.edges()
        untrained = ~self.find_pairs(np.column_stack([source, target])) & (source != target)
        link_keys = np.maximum(source, target) * self.graph.num_nodes + np.minimum(source, target)
        link_count = len(np.unique(link_keys[source != target]))
        fraction = min(len(np.unique(link_keys[untrained])) / link_count, fractions[part])
        if not fraction:
            return None
        # The untrained edges are the newest, so they are the ones that are held out.
        arguments: dict[str, Any] = {"validation": 0.0, "test": 0.0, part: fraction}
        split = splits.edges(self.graph, **arguments, time=(source, target, untrained.astype(np.int8)))
        return replace(split, by_time=False)

    def remove_trained_edges(self, split: EdgeSplit, part: str) -> EdgeSplit:
        if not self.records:
            return split
        pairs = split.positives(part)
        trained = self.find_pairs(pairs, split)
        check_overlap(int(trained.sum()), len(pairs), f"{part} edges", self.get_advice())
        if not trained.any():
            return split
        return (
            replace(split, test=pairs[~trained])
            if part == "test"
            else replace(split, validation=pairs[~trained])
        )

    def get_advice(self) -> str:
        record = self.records[-1]
        if record.split is None or any(other.split is None for other in self.records[:-1]):
            advice = (
                "An embedder learns from every edge: make the split first, and fit it on split.train_graph."
            )
        else:
            arguments = ", ".join(f"{name}={value}" for name, value in record.split.items())
            advice = f"Its own split is splits.edges(graph, {arguments}{', time=...' * record.by_time})."
        if record.id_hashes is None:
            advice += (
                " A format-1 model records only that split, so it counts every other edge as trained on."
            )
        return advice


def _list_distinct_arrays(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    return [first] if np.array_equal(first, second) else [first, second]


def _identify_nodes(graph: Graph) -> RowIdentity:
    return RowIdentity(graph, np.arange(graph.num_nodes))
