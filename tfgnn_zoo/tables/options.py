"""The options of `read_tables`, validated."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from tfgnn_zoo import arguments
from tfgnn_zoo.tables.kinds import KINDS
from tfgnn_zoo.tables.table import Column, OptionalColumn

LABEL_KINDS = ("classes", "multilabel", "regression")


@dataclass(frozen=True)
class ReadOptions:
    """See `read_tables` for each option. `None` leaves it to the saved schema, or else to inference."""

    label: OptionalColumn | Sequence[Column] = None
    source: Column | None = None
    target: Column | None = None
    weight: OptionalColumn = None
    id: Column | None = None
    split: OptionalColumn = None
    kinds: Mapping[Any, str] | None = None
    ignore: Sequence[Column] = ()
    label_kind: str | None = None
    missing_labels: Sequence[Any] | None = None
    require_label: bool = True
    directed: bool | None = None
    bipartite: bool | None = None
    merge: str | None = None
    keep: str | None = None
    edge_header: bool | None = None
    node_header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        choices = {"decimal": (".", ","), "keep": ("first", "last"), "label_kind": LABEL_KINDS}
        for name, allowed in choices.items():
            if getattr(self, name) is not None:
                arguments.one_of(name, getattr(self, name), allowed)
        for column, kind in (self.kinds or {}).items():
            if kind not in KINDS:
                raise ValueError(f"The kind of {column!r} must be one of {', '.join(KINDS)}, not {kind!r}.")
        if self.delimiter == r"\t":  # As a shell passes it.
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (not self.delimiter or set(self.delimiter) & set('"\r\n\0')):
            raise ValueError(f"delimiter must be text without quotes or line breaks, not {self.delimiter!r}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"encoding must name a text encoding, not {self.encoding!r}.") from None
        if self.date_format is not None:
            if "%" not in self.date_format:
                raise ValueError(
                    f"date_format must be a format such as '%d/%m/%Y', not {self.date_format!r}."
                )
            pd.to_datetime(["0"], format=self.date_format, errors="coerce")  # Raises on a bad directive.

    def to_dict(self) -> dict[str, Any]:
        """Returns the options that were given, as JSON values."""
        given = {
            option.name: value
            for option in fields(self)
            if (value := getattr(self, option.name)) is not option.default and option.name != "require_label"
        }
        return json.loads(json.dumps(given, default=_convert_to_json))


def to_list(values: Any) -> list:
    """Returns an option that takes none, one or several values as a list."""
    if values is None or values is False:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)
