"""What a graph and a collection of graphs share: a label per row, and a split of the rows."""

import copy
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from tfgnn_zoo.graph import node_data
from tfgnn_zoo.graph.labels import encode_labels

SPLITS = ("train", "validation", "test")


class Labelled:
    """Immutable rows with labels and a split. A row is a node of a `Graph` or a graph of a collection."""

    labels: np.ndarray | None
    class_names: tuple[str, ...] | None
    _split: dict[str, np.ndarray]
    _num_rows: int
    _row_name: ClassVar[str]

    def __init__(self, num_rows: int, labels: ArrayLike | None, class_names: Sequence[Any] | None) -> None:
        labels, class_names = encode_labels(labels, class_names, num_rows, self._row_name)
        self.__dict__.update(labels=labels, class_names=class_names, _split={}, _num_rows=num_rows)

    @property
    def split(self) -> Mapping[str, np.ndarray]:
        """The rows of `"train"`, `"validation"` and `"test"`, for the parts that are set."""
        return MappingProxyType(self._split)

    def labelled_rows(self, split: str | None = None, partial: bool = True) -> np.ndarray:
        """Returns the rows whose label is known, in one part of the split or among all rows.

        Args:
            split: The name of the part.
            partial: Whether a row of a label matrix counts if only some of its cells are known.
        """
        if self.labels is None:
            raise ValueError("The graph has no labels. Pass labels= when making it, or name a label column.")
        if split is not None and split not in self.split:
            raise ValueError(
                f"The graph has no {split!r} rows; its split has {list(self.split) or 'no parts'}. "
                "Set them with graph.with_split(train=..., validation=..., test=...)."
            )
        rows = np.arange(self._num_rows) if split is None else self.split[split]
        labels = self.labels[rows]
        unknown = np.isnan(labels) if labels.dtype.kind == "f" else labels == -1
        if unknown.ndim == 2:
            unknown = unknown.all(axis=1) if partial else unknown.any(axis=1)
        return rows[~unknown]

    def count_classes(self) -> int:
        """Returns how many outputs a classifier of these labels needs."""
        labels = np.asarray(self.labels)[self.labelled_rows()]
        return len(self.class_names or range(labels.shape[1] if labels.ndim == 2 else int(labels.max()) + 1))

    def with_split(
        self,
        train: ArrayLike | None = None,
        validation: ArrayLike | None = None,
        test: ArrayLike | None = None,
    ) -> Self:
        """Returns a copy with a new split. Each part is a list of rows or a boolean mask."""
        parts = zip(SPLITS, (train, validation, test), strict=True)
        given = {name: rows for name, rows in parts if rows is not None}
        return self._with(_split=node_data.checked_split(given, self._num_rows, self._row_name))

    def with_labels(self, labels: ArrayLike | None, class_names: Sequence[Any] | None = None) -> Self:
        """Returns a copy with other labels."""
        labels, class_names = encode_labels(labels, class_names, self._num_rows, self._row_name)
        return self._with(labels=labels, class_names=class_names)

    def _split_among(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {name: np.isin(rows, part) for name, part in self.split.items()}

    def _split_sizes(self) -> dict[str, int]:
        return {name: len(rows) for name, rows in self.split.items()}

    def _with(self, **fields: Any) -> Self:
        changed = copy.copy(self)
        changed.__dict__.update(fields)
        return changed

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(
            f"A {type(self).__name__} is immutable, so {name} cannot be set. Use its with_ methods."
        )

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)
