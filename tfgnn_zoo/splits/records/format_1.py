"""Migrates the task config of format 1, which recorded nodes as `seen` and edge splits as `trained_on`."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.splits.records import hashing
from tfgnn_zoo.splits.records.edges import TrainedEdges
from tfgnn_zoo.splits.records.rows import TrainedRows


def migrate_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a task config of format 2, given one of format 1 or 2."""
    migrated = dict(config)
    seen, trained_on = migrated.pop("seen", None), migrated.pop("trained_on", ())
    if trained_on:
        migrated["training_record"] = {
            "edges": [_migrate_split(record).get_config() for record in trained_on]
        }
    if seen:
        train = np.union1d(_decode_array(seen["train"]), _decode_array(seen["earlier"]))
        rows = TrainedRows(train, validation_hashes=np.sort(_decode_array(seen["validation"])))
        migrated["training_record"] = {"rows": [rows.get_config()]}
    if seen and migrated.get("known_labels"):
        migrated["stored_labels"] = {name: seen[name] for name in ("train", "landmarks", "labels")}
    return migrated


@dataclass(frozen=True, eq=False)
class StoredLabels:
    """The training labels that a format-1 model with known labels holds.

    Attributes:
        config: The saved form.
        id_hashes, labels: Of the training nodes.
        edges: `[count, 2]` id hashes of the ends of up to 1,024 edges of the training graph.
    """

    config: Mapping[str, Any]
    id_hashes: np.ndarray
    labels: np.ndarray
    edges: np.ndarray

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        return cls(config, *(_decode_array(config[name]) for name in ("train", "labels", "landmarks")))

    def find_rows(self, graph: Graph) -> np.ndarray | None:
        """Returns the row of each label, or `None` unless `graph` has every recorded node and edge."""
        nodes = pd.Index(hashing.hash_text(graph.ids))
        if not nodes.is_unique:  # Several graphs, joined.
            return None
        rows, ends = nodes.get_indexer(self.id_hashes), nodes.get_indexer(self.edges.ravel()).reshape(-1, 2)
        if (rows < 0).any() or (ends < 0).any():
            return None
        return rows if not len(ends) or graph.adjacency[ends[:, 1], ends[:, 0]].all() else None


def _migrate_split(record: Mapping[str, Any]) -> TrainedEdges:
    if len(record["checksum"]) == 16:  # An embedder's checksum of every edge, not a split's SHA-256.
        return TrainedEdges(record["checksum"])
    arguments = {name: record[name] for name in ("validation", "test", "seed")}
    return TrainedEdges(record["checksum"], arguments, record["by_time"])


def _decode_array(config: Mapping[str, Any]) -> np.ndarray:
    return np.frombuffer(base64.b64decode(config["base64"]), config["type"]).reshape(-1, *config["row"])
