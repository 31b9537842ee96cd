"""What a graph holds per node, as the named arrays that TF-GNN calls features, and back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.graph.columns import to_vector_column
from tfgnn_zoo.graph.precision import downcast_if_exact
from tfgnn_zoo.tables.feature_arrays import NUMERIC_KINDS, infer_feature_kind, to_float_array
from tfgnn_zoo.tables.kinds import DTYPES, KINDS, as_text

NODES, EDGES, ID = "nodes", "edges", "#id"
# Records hold only float32 and int64, so a float64 feature is accompanied by its bits under this prefix.
FLOAT64_BITS = "float64_bits/"
Fields = dict[str, Any]


def node_fields(graph: Graph, always_float64: bool = False) -> Fields:
    """Returns arrays with a row per node. Sparse features stay sparse; a column is named `kind/name`.

    Float labels and columns get a `FLOAT64_BITS` field if float32 would round them, or with `always_float64`.
    """
    split = np.full(graph.num_nodes, "", object)
    for part, rows in graph.split.items():
        split[rows] = part
    ids = graph.ids.astype(np.int64) if graph.ids.dtype.kind == "i" else text_ids(graph)
    fields = {ID: ids, "split": split, "label": graph.labels, "node_type": graph.node_types}
    if isinstance(graph.features, pd.DataFrame):
        for name, column in graph.features.items():
            kind = infer_feature_kind(column)
            fields[f"{kind}/{name}"] = (
                to_float_array(column, kind) if kind in NUMERIC_KINDS else as_text(column).to_numpy(object)
            )
    for name, values in list(fields.items()):
        if values is not None and values.dtype.kind == "f":
            fields[name] = values.astype(np.float32)
            if always_float64 or downcast_if_exact(values).dtype == np.float64:
                fields[FLOAT64_BITS + name] = values.astype(np.float64).view(np.int64)
    if not isinstance(graph.features, pd.DataFrame):
        fields["features"] = graph.features
    return {name: values for name, values in fields.items() if values is not None}


def text_ids(graph: Graph) -> np.ndarray:
    return np.array(list(map(str, graph.ids)), object)


def dense(values: Any) -> np.ndarray:
    return values.toarray() if sp.issparse(values) else values


def decoded(values: np.ndarray) -> np.ndarray:
    """Returns TensorFlow's bytes as text, and anything else as it is."""
    return np.vectorize(bytes.decode, [object])(values) if values.dtype == object else values


@dataclass(frozen=True)
class Layout:
    """Which set and which feature of a TF-GNN graph plays which part in a `Graph`."""

    nodes: str
    edges: str | None
    features: str | tuple[str, ...]
    label: str | None
    weight: str | None

    @classmethod
    def of(
        cls,
        spec: Any,
        known: Collection[str],
        *,
        features: str | Sequence[str] | None = None,
        label: str | None = None,
        weight: str | None = None,
        ignore: Collection[str] = (),
    ) -> Self:
        """Reads a `GraphTensorSpec`. `known` features have a use that the caller sees to."""
        if len(spec.node_sets_spec) != 1 or len(spec.edge_sets_spec) > 1:
            raise ValueError(
                f"A Graph has one kind of node and one kind of edge, but this has the node sets "
                f"{sorted(spec.node_sets_spec)} and the edge sets {sorted(spec.edge_sets_spec)}. Keep one of "
                "each, or use TF-GNN's own models, which are made for heterogeneous graphs."
            )
        (nodes,), edges = spec.node_sets_spec, next(iter(spec.edge_sets_spec), None)
        if edges and not hasattr(spec.edge_sets_spec[edges].adjacency_spec, "source_name"):
            raise ValueError(f"The edge set {edges!r} holds hyperedges. Give it a tfgnn.Adjacency.")

        if isinstance(ignore, str):
            raise ValueError(f"ignore must be a list of names: ignore=[{ignore!r}].")
        of_nodes, of_edges, of_graph = (
            {name: item for name, item in piece.features_spec.items() if name not in ignore} if piece else {}
            for piece in (spec.node_sets_spec[nodes], spec.edge_sets_spec.get(edges), spec.context_spec)
        )
        if features is None:
            matrices = [name for name in ("features", "hidden_state") if name in of_nodes]
            features = matrices[0] if matrices else sorted(filter(_kind, of_nodes))
        features = features if isinstance(features, str) else tuple(features)
        inputs = [features] if isinstance(features, str) else features
        label = label or ("label" if "label" in of_nodes else None)
        weight = weight or ("weight" if "weight" in of_edges else None)
        if label in inputs:
            raise ValueError(f"{label!r} is the label, so it cannot also be among the features.")

        for name in inputs:
            _check("features", name, of_nodes, vector=isinstance(features, str) or _kind(name) == "vector")
        _check("label", label, of_nodes, vector=True)
        _check("weight", weight, of_edges, vector=False)
        unused = (set(of_nodes) - {*inputs, label}) | (set(of_edges) - {weight}) | set(of_graph)
        if unused := {name for name in unused - set(known) if not name.startswith(FLOAT64_BITS)}:
            raise ValueError(
                f"A Graph has no place for the features {sorted(unused)}. Name them as features=, label= or "
                "weight=, or list them in ignore=."
            )
        return cls(nodes, edges, features, label, weight)

    def features_in(self, fields: Mapping[str, np.ndarray], rows: Any = slice(None)) -> Any:
        """Returns a matrix or a table for `Graph`."""
        if not self.features:
            return None
        if not isinstance(self.features, str):
            return pd.DataFrame(
                dict(_column(name, _read_field(fields, name, rows)) for name in self.features)
            )
        matrix = fields[self.features][rows]
        if matrix.dtype == object:
            raise ValueError(f"{self.features!r} holds text. Pass features=[{self.features!r}] for a column.")
        return matrix.reshape(len(matrix), -1)

    def labels_in(self, fields: Mapping[str, np.ndarray], rows: Any = slice(None)) -> np.ndarray | None:
        return _read_field(fields, self.label, rows) if self.label else None

    def node_fields(self, tensor: Any) -> Fields:
        nodes = tensor.node_sets[self.nodes]
        fields = {
            name: item.numpy() for name, item in nodes.features.items() if item.shape.is_fully_defined()
        }
        count = nodes.sizes.numpy().sum()
        if wrong := [name for name, values in fields.items() if len(values) != count]:
            raise ValueError(
                f"The feature {wrong[0]!r} has {len(fields[wrong[0]])} rows for {count} nodes, so the graph "
                "does not fit the schema. Correct the feature's shape there."
            )
        return fields

    def edges_of(self, tensor: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Returns a scalar `GraphTensor`'s sources, targets and weights."""
        if not self.edges:
            return np.zeros(0, int), np.zeros(0, int), None
        edges = tensor.edge_sets[self.edges]
        weight = edges[self.weight].numpy().ravel() if self.weight else None
        return edges.adjacency.source.numpy(), edges.adjacency.target.numpy(), weight


def _kind(name: str) -> str | None:
    kind, slash, _ = name.partition("/")
    return kind if slash and kind in KINDS else None


def _read_field(fields: Mapping[str, np.ndarray], name: str, rows: Any) -> np.ndarray:
    values, bits = fields[name][rows], fields.get(FLOAT64_BITS + name)
    if bits is None or bits.shape != fields[name].shape or values.dtype != np.float32:
        return decoded(values)
    exact = bits[rows].view(np.float64)
    # A value that was edited after it was written no longer matches its bits, and takes precedence.
    return np.where(exact.astype(np.float32) == values, exact, values)


def _column(name: str, values: np.ndarray) -> tuple[str, pd.Series]:
    kind = _kind(name)
    if kind is None:
        return name, pd.Series(values.ravel())
    name = name.removeprefix(f"{kind}/")
    if kind == "vector":
        return name, to_vector_column(values.reshape(len(values), -1))
    column = pd.Series(values.ravel())
    if kind == "datetime":
        column = pd.to_datetime(
            (column.astype(np.float64) * 1e6).round().astype("Int64"), unit="us", utc=True
        )
    return name, (column.mask(column == "") if values.dtype == object else column).astype(DTYPES[kind])


def _check(argument: str, name: str | None, specs: Mapping[str, Any], vector: bool) -> None:
    if name is None:
        return
    if name not in specs:
        raise ValueError(f"{argument}= names {name!r}, but there is only {sorted(specs)}.")
    shape = specs[name].shape[1:]
    if not shape.is_fully_defined() or shape.rank > 1 or not (vector or shape.num_elements() == 1):
        wanted = "a vector of fixed length" if vector else "one value"
        raise ValueError(
            f"{argument}= takes {wanted} from each row of {name!r}, but the rows have the shape {shape}. "
            "Reshape it first, or list it in ignore=."
        )
