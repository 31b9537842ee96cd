"""The schema: every decision about how tables become a graph."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from tfgnn_zoo.tables.kinds import KINDS
from tfgnn_zoo.tables.table import abbreviate_names

VERSION = 2


@dataclass(frozen=True)
class ColumnSchema:
    """A column's kind and notation. A field is `None` if it does not apply, or if no cell showed it.

    Attributes:
        kind: One of `KINDS`.
        decimal: A number's decimal mark.
        currency: A number's currency sign.
        date_format: The `strptime` format of dates that are not ISO 8601.
        width: A vector's length.
        percent: `True` if every number had a percent sign.
    """

    kind: str
    decimal: str | None = None
    currency: str | None = None
    date_format: str | None = None
    width: int | None = None
    percent: bool | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS or self.decimal not in (None, ".", ","):
            raise ValueError(f"kind must be one of {KINDS} and decimal '.' or ',', but they are {self!r}.")

    def __str__(self) -> str:
        details = [f"{name} {value!r}" for name, value in _drop_none(vars(self)).items() if name != "kind"]
        details = [detail for detail in details if detail != "decimal '.'"]
        return self.kind + (f" ({', '.join(details)})" if details else "")


@dataclass(frozen=True)
class LabelSchema:
    """The label columns.

    Attributes:
        columns: The notation of each.
        kind: One of `LABEL_KINDS`.
        classes: The class names of a single column.
        aliases: Other spellings of a class, such as `TRUE` for `True`.
        missing: The values, besides a blank, that mean an unknown label.
    """

    columns: dict[str, ColumnSchema]
    kind: str | None
    classes: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class EdgeSchema:
    """The edge table. `prefixes` go before the source and target ids if the two node types share an id."""

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    weight_notation: ColumnSchema | None = None
    directed: bool = False
    bipartite: bool = False
    prefixes: list[str] = field(default_factory=list)
    merge: str | None = None
    ignored: list[str] = field(default_factory=list)
    has_header: bool | None = None
    delimiter: str | None = None

    def describe_roles(self) -> list[str]:
        roles = {self.source: "source", self.target: "target", self.weight: "weight"}
        return _format_roles(roles | dict.fromkeys(self.ignored, "ignored"))


@dataclass(frozen=True)
class NodeSchema:
    """The node table. `split` is one column of split names, and `masks` a boolean column for each split."""

    id: str | None = None
    features: dict[str, ColumnSchema] = field(default_factory=dict)
    label: LabelSchema | None = None
    split: str | None = None
    masks: dict[str, str] = field(default_factory=dict)
    keep: str | None = None
    ignored: list[str] = field(default_factory=list)
    has_header: bool | None = None
    delimiter: str | None = None

    def describe_roles(self) -> list[str]:
        roles = {self.id: "id"} | {name: str(column) for name, column in self.features.items()}
        if self.label:
            missing = f", unknown if {self.label.missing}" if self.label.missing else ""
            roles |= dict.fromkeys(self.label.columns, f"label ({self.label.kind}{missing})")
        roles |= dict.fromkeys([self.split, *self.masks.values()], "split")
        return _format_roles(roles | dict.fromkeys(self.ignored, "ignored"))


@dataclass(frozen=True)
class Schema:
    """How an edge table and a node table are read. `infer_schema` makes one, and `build_graph` applies it.

    Attributes:
        edges: The roles of the edge table's columns.
        nodes: The roles and kinds of the node table's columns.
        integer_ids: Whether ids are integers, so that `2.0` is the id `2`.
        encoding: The encoding of text files, if it is not UTF-8.
    """

    edges: EdgeSchema
    nodes: NodeSchema = field(default_factory=NodeSchema)
    integer_ids: bool = False
    encoding: str | None = None

    def __str__(self) -> str:
        lines = [f"edges ({self.describe_graph()})", *self.edges.describe_roles()]
        return "\n".join(lines + (["nodes", *self.nodes.describe_roles()] if self.nodes.id else []))

    def describe_graph(self) -> str:
        return ("directed" if self.edges.directed else "undirected") + ", bipartite" * self.edges.bipartite

    def with_kinds(self, kinds: Mapping[str, str]) -> Self:
        """Returns the schema with exactly these feature columns. One whose kind stays keeps its notation."""
        saved = self.nodes.features
        features = {
            name: saved[name] if name in saved and saved[name].kind == kind else ColumnSchema(kind)
            for name, kind in kinds.items()
        }
        return replace(self, nodes=replace(self.nodes, features=features))

    def to_dict(self) -> dict[str, Any]:
        """Returns the schema as JSON values."""
        return {"version": VERSION} | asdict(self, dict_factory=lambda items: _drop_none(dict(items)))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Reads the result of `to_dict`, or the `layout` of a format-1 recipe or graph."""
        try:
            data = dict(data if "version" in data else _migrate_format_1(data))
            if (version := data.pop("version")) != VERSION:
                raise ValueError(f"layout has version {version}, not {VERSION}. Upgrade tfgnn-zoo.")
            edges, nodes = dict(data.pop("edges")), dict(data.pop("nodes"))
            if "weight_notation" in edges:
                edges["weight_notation"] = ColumnSchema(**edges["weight_notation"])
            if label := nodes.get("label"):
                nodes["label"] = LabelSchema(
                    **{"kind": None} | label | {"columns": _load_columns(label["columns"])}
                )
            nodes["features"] = _load_columns(nodes["features"])
            return cls(EdgeSchema(**edges), NodeSchema(**nodes), **data)
        except (TypeError, KeyError, AttributeError) as error:
            raise ValueError(f"layout is not a saved schema: {error!r}.") from None


def _migrate_format_1(layout: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 saved names and kinds, but no notation. A label without a kind keeps its rule for unknowns."""
    source, target = layout["ends"] or (None, None)
    return {
        "version": VERSION,
        "edges": {
            "source": source,
            "target": target,
            "weight": "weight" if layout["weighted"] else None,
            "bipartite": layout["bipartite"],
            "prefixes": list(layout["prefixes"]),
            "has_header": bool(layout["ends"]),
        },
        "nodes": {
            "id": layout["id"],
            "features": {name: {"kind": kind} for name, kind in layout["kinds"].items()},
            "label": {"columns": {}},
        },
    }


def _load_columns(columns: Mapping[str, Any]) -> dict[str, ColumnSchema]:
    return {name: ColumnSchema(**column) for name, column in columns.items()}


def _drop_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _format_roles(roles: Mapping[Any, str]) -> list[str]:
    by_role: dict[str, list[str]] = {}
    for column, role in roles.items():
        if column is not None:
            by_role.setdefault(role, []).append(column)
    return [f"  {role}: {abbreviate_names(columns)}" for role, columns in by_role.items()]
