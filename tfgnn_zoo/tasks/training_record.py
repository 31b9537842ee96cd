"""What a model was trained on, over all its fits and those of the layers that it shares."""

import json
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import h5py
import keras
import numpy as np

from tfgnn_zoo import datasets, splits
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.splits.records.edges import TrainedEdges
from tfgnn_zoo.splits.records.rows import TrainedRows


@dataclass(frozen=True, eq=False)
class TrainedDataset:
    """A fit on a named dataset. It is hashed on first use, so that a preset holds nothing of public data.

    Attributes:
        name: The dataset's.
        target: `"rows"` for the labels of its train split, or `"edges"`.
        edge_split: The arguments of `splits.edges`, or `None` if every edge was trained on.
    """

    name: str
    target: str
    edge_split: Mapping[str, Any] | None = None

    @property
    def key(self) -> tuple[Any, ...]:
        return "dataset", self.name, self.target, repr(self.edge_split)

    @cached_property
    def entry(self) -> TrainedRows | TrainedEdges | None:
        """The hashes, or `None` if the dataset is not on this machine. It is never downloaded."""
        try:
            data = datasets.load(self.name, download=False)
        except FileNotFoundError:
            warnings.warn(
                f"The model was trained on the dataset {self.name!r}, which is not downloaded, so this data "
                f"cannot be checked against it. Call zoo.datasets.load({self.name!r}) once.",
                stacklevel=2,
            )
            return None
        if self.target == "rows":
            return TrainedRows.from_data(data, data.labelled_rows("train"))
        return TrainedEdges.from_data(
            data if self.edge_split is None else splits.edges(data, **self.edge_split)
        )

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "target": self.target, "edge_split": self.edge_split}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        return cls(**config)


Entry = TrainedRows | TrainedEdges | TrainedDataset
_ENTRY_TYPES: dict[str, type[Entry]] = {
    "rows": TrainedRows,
    "edges": TrainedEdges,
    "datasets": TrainedDataset,
}
_HDF5_KEY = "training_record"
# Entries belong to the weights, so an encoder takes its own to another task.
_ENTRIES_BY_LAYER: WeakKeyDictionary[keras.Layer, dict[Any, Entry]] = WeakKeyDictionary()


class TrainingRecord:
    """A view of the entries of some layers."""

    def __init__(self, layers: Sequence[keras.Layer]) -> None:
        self._layers = layers

    @property
    def entries(self) -> list[Entry]:
        merged: dict[Any, Entry] = {}
        for layer in self._layers:
            merged |= _ENTRIES_BY_LAYER.get(layer, {})
        return list(merged.values())

    @property
    def rows(self) -> list[TrainedRows]:
        return self._resolve_entries("rows")

    @property
    def edges(self) -> list[TrainedEdges]:
        return self._resolve_entries("edges")

    def add(self, entries: Iterable[Entry], include_frozen: bool = False) -> None:
        """Records `entries` for the layers that training can change, or with `include_frozen` for all."""
        keyed = {entry.key: entry for entry in entries}
        for layer in self._layers:
            if include_frozen or layer.trainable_weights:
                _ENTRIES_BY_LAYER.setdefault(layer, {}).update(keyed)

    def clear(self) -> None:
        for layer in self._layers:
            _ENTRIES_BY_LAYER.pop(layer, None)

    def get_config(self) -> dict[str, Any]:
        return {
            name: [entry.get_config() for entry in self.entries if isinstance(entry, entry_type)]
            for name, entry_type in _ENTRY_TYPES.items()
        }

    def load_config(self, config: Mapping[str, Any]) -> None:
        entries = [_ENTRY_TYPES[name].from_config(entry) for name in config for entry in config[name]]
        self.add(entries, include_frozen=True)

    def save_in_weights_file(self, path: PathLike) -> None:
        with h5py.File(path, "a") as file:
            file[_HDF5_KEY] = np.frombuffer(json.dumps(self.get_config()).encode(), np.uint8)

    def load_from_weights_file(self, path: PathLike) -> None:
        with h5py.File(path, "r") as file:
            if _HDF5_KEY in file:
                self.load_config(json.loads(file[_HDF5_KEY][()].tobytes()))

    def _resolve_entries(self, target: str) -> list[Any]:
        entries = [
            entry.entry if isinstance(entry, TrainedDataset) and entry.target == target else entry
            for entry in self.entries
        ]
        return [entry for entry in entries if isinstance(entry, _ENTRY_TYPES[target])]
