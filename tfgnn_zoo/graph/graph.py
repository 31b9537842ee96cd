"""The `Graph` class."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike

from tfgnn_zoo.files import PathLike
from tfgnn_zoo.graph import networkx_graphs, node_data, storage
from tfgnn_zoo.graph.adjacency import adjacency_from_edges, as_rows, canonical
from tfgnn_zoo.graph.labelled import Labelled
from tfgnn_zoo.graph.labels import mask_unknown_classes

if TYPE_CHECKING:
    import tensorflow as tf


class Graph(Labelled):
    """An immutable graph, checked when it is made. Most callers start from `Graph.from_edges`.

    Attributes:
        adjacency: SciPy CSR array; `adjacency[target, source]` is the edge's weight. An undirected
            graph holds each edge both ways.
        directed: Whether edges run one way.
        features: A float32 array, a CSR array, a DataFrame of raw columns, or `None`. A float32
            array that is memory-mapped read-only stays in its file; anything else is copied. A
            DataFrame is handed out as a copy: edit that, and give it to `with_features`.
        labels: Class indices (-1 where unknown), floats (NaN where unknown), a float matrix for several
            targets, or `None`. Floats are float32 if that is exact, and float64 otherwise. Text, and
            integers that are all -1 or +1, become indices into `class_names`. `None` and masked
            entries are unknown.
        class_names: The name of each class or label column, or `None`.
        ids: The user's name for each node; its row by default.
        split: The rows of `"train"`, `"validation"` and `"test"`, for the parts that are set.
        node_types: In a bipartite graph, 0 for each node on the source side and 1 for each on the
            target side; otherwise `None`.
        table_options: The options that `read_tables` was given, if it made the graph.
    """

    adjacency: sp.csr_array
    directed: bool
    ids: np.ndarray
    node_types: np.ndarray | None
    table_options: Mapping[str, Any] = MappingProxyType({})
    _row_name = "nodes"

    def __init__(
        self,
        adjacency: Any,
        *,
        directed: bool = False,
        features: Any = None,
        labels: ArrayLike | None = None,
        class_names: Sequence[Any] | None = None,
        ids: ArrayLike | None = None,
        node_types: ArrayLike | None = None,
    ) -> None:
        adjacency = node_data.read_only(canonical(adjacency, directed))
        features = node_data.checked_features(features, adjacency.shape[0])
        self._hold(adjacency, directed, features, labels, class_names, ids, node_types)

    def _hold(
        self,
        adjacency: sp.csr_array,
        directed: bool,
        features: node_data.Features,
        labels: ArrayLike | None = None,
        class_names: Sequence[Any] | None = None,
        ids: ArrayLike | None = None,
        node_types: ArrayLike | None = None,
    ) -> None:
        """Takes an adjacency and features that are already checked, and checks the rest."""
        num_nodes = adjacency.shape[0]
        super().__init__(num_nodes, labels, class_names)
        self.__dict__.update(
            adjacency=adjacency,
            directed=bool(directed),
            features=features,
            ids=node_data.checked_ids(ids, num_nodes),
            node_types=node_data.checked_node_types(node_types, adjacency),
        )

    @classmethod
    def from_edges(
        cls,
        source: ArrayLike,
        target: ArrayLike,
        *,
        num_nodes: int | None = None,
        weight: ArrayLike | None = None,
        directed: bool = False,
        merge: str | None = None,
        **nodes: Any,
    ) -> Self:
        """Makes a graph from edges given as row numbers.

        Args:
            source: The row that each edge leaves.
            target: The row that each edge reaches. Messages flow from source to target.
            num_nodes: Needed unless `features`, `labels` or `ids` tell it. It is never taken from the
                edges, which would lose trailing isolated nodes.
            weight: A weight per edge, not negative. An edge of weight zero is no edge. Any other
                weight must be in the range of float32.
            directed: Whether to leave out the reverse of each edge.
            merge: `"sum"`, `"mean"`, `"min"` or `"max"` for repeated edges. By default a repeat counts
                once, and repeats with different weights are an error.
            **nodes: `features`, `labels`, `class_names`, `ids` and `node_types`.
        """
        if num_nodes is None:
            given = [value for name, value in nodes.items() if value is not None and name != "class_names"]
            if not given:
                raise ValueError("Pass num_nodes: edges alone do not tell how many nodes are isolated.")
            num_nodes = given[0].shape[0] if sp.issparse(given[0]) else len(given[0])
        adjacency = adjacency_from_edges(
            source, target, weight, num_nodes=num_nodes, directed=directed, merge=merge, ids=nodes.get("ids")
        )
        return cls(adjacency, directed=directed, **nodes)

    @classmethod
    def from_scipy(
        cls, matrix: Any, *, directed: bool | None = None, merge: str | None = None, **nodes: Any
    ) -> Self:
        """Makes a graph from a square matrix indexed `[source, target]`, as SciPy and NetworkX have it.

        That is the transpose of `graph.adjacency`. By default the graph is directed unless the matrix is
        symmetric; `directed=False` adds the reverse of each edge. The rest is as in `from_edges`.
        """
        outgoing = canonical(matrix, directed=True)
        symmetric = not (outgoing != outgoing.T).nnz
        if directed or symmetric or directed is None:
            return cls(outgoing.T, directed=bool(directed) or not symmetric, **nodes)
        edges = outgoing.tocoo()
        return cls.from_edges(
            edges.row, edges.col, weight=edges.data, num_nodes=edges.shape[0], merge=merge, **nodes
        )

    @classmethod
    def from_networkx(
        cls,
        network: Any,
        *,
        features: str | Sequence[str] | None = None,
        label: str | None = None,
        node_types: str | None = None,
        weight: str | None = "weight",
        merge: str | None = None,
    ) -> Self:
        """Makes a graph from a NetworkX graph. Its nodes become the ids, in their order.

        Args:
            network: A NetworkX graph or multigraph. The edge `(u, v)` of a directed one runs from u to v.
            features: The node attribute that holds a vector, or a list of attributes to use as columns.
            label: The node attribute that holds the label. A node without it is unlabelled.
            node_types: The node attribute that holds the side in a bipartite graph, 0 or 1.
            weight: The edge attribute that holds the weight. An edge without it weighs 1.
            merge: How to merge parallel edges, as in `from_edges`.
        """
        return cls.from_edges(
            **networkx_graphs.edge_arguments(network, weight),
            merge=merge,
            features=networkx_graphs.node_features(network, features),
            labels=networkx_graphs.node_labels(network, label),
            node_types=networkx_graphs.attribute(network, node_types, required=True),
        )

    @classmethod
    def load(cls, folder: PathLike, *, verify_features: bool = True) -> Self:
        """Reads a folder that `save` wrote. The features are memory-mapped, so they may exceed memory.

        Every file is checked against its checksum. `verify_features=False` checks only the size of the
        features' files, which spares reading them.
        """
        return storage.load(cls, folder, verify_features)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Writes the graph as a folder, whole or not at all. `overwrite` replaces only another graph."""
        storage.save(self, folder, overwrite)

    def to_scipy(self) -> sp.csr_array:
        """Returns a new matrix indexed `[source, target]`: the transpose of `adjacency`."""
        return self.adjacency.T.tocsr()

    def to_networkx(self, features: bool = False) -> Any:
        """Returns a NetworkX graph over the ids, with the attributes `weight`, `label` and `bipartite`.

        With `features`, each node also gets its dense vector as `features`, or an attribute per column.
        """
        return networkx_graphs.to_networkx(self, features)

    @property
    def features(self) -> node_data.Features:
        return node_data.lent(self.__dict__["features"])

    @property
    def num_nodes(self) -> int:
        return self.adjacency.shape[0]

    @property
    def num_edges(self) -> int:
        """The number of edges, an undirected one counting once."""
        if self.directed:
            return self.adjacency.nnz
        return (self.adjacency.nnz + int(np.count_nonzero(self.adjacency.diagonal()))) // 2

    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns `source`, `target` and `weight`.

        An undirected edge is listed once: from its lower row or, in a bipartite graph, from side 0.
        """
        entries = self.adjacency.tocoo()
        forward = entries.col <= entries.row if self.node_types is None else self.node_types[entries.col] == 0
        keep = slice(None) if self.directed else forward
        return entries.col[keep].astype(np.int64), entries.row[keep].astype(np.int64), entries.data[keep]

    def rows(self, ids: ArrayLike) -> np.ndarray:
        """Returns the row of each id, in the shape given. Ids are compared as text."""
        wanted = np.asarray(ids, dtype=object)
        rows = self._id_index.get_indexer(pd.Index(wanted.ravel()).astype(str))
        if (rows < 0).any():
            unknown = wanted.ravel()[rows < 0][0]
            prefixed = self._id_index[self._id_index.str.endswith(f":{unknown}")][:2]
            hint = f" Did you mean {' or '.join(map(repr, prefixed))}?" if len(prefixed) else ""
            raise ValueError(f"No node has the id {unknown!r}.{hint}")
        return rows.reshape(wanted.shape)

    def with_features(self, features: Any) -> Self:
        """Returns the graph with other features."""
        return self._with(features=node_data.checked_features(features, self.num_nodes))

    def with_edges(self, source: ArrayLike, target: ArrayLike, weight: ArrayLike | None = None) -> Self:
        """Returns the same nodes with other edges."""
        bare = Graph.from_edges(
            source, target, weight=weight, directed=self.directed, ids=self.ids, node_types=self.node_types
        )
        return self._with(adjacency=bare.adjacency)

    def subgraph(self, rows: ArrayLike) -> Self:
        """Returns the given nodes, in the order given, with the edges among them."""
        rows = as_rows(rows, self.num_nodes, "rows")
        if rows.ndim != 1 or not rows.size:
            raise ValueError(f"rows must be a list of one or more rows, but its shape is {rows.shape}.")
        return self._select(rows, self.adjacency[rows][:, rows], self.ids[rows])

    def as_dataset(self, split: str | None = None) -> "tf.data.Dataset":
        """Returns the whole graph as one batch, for Keras's own `fit`, `evaluate` and `predict`.

        The batch is `((features, adjacency), labels, sample_weight)`, or the inputs alone if there are
        no labels. Only the labels of `split` (`"train"` by default, if the graph has a split) are in it,
        weighted so that the loss and the metrics are their means. A task also gets the rows that have
        unknown cells; any other model, whose loss cannot mask them, does not.
        """
        from tfgnn_zoo import tensors  # Here, so that a graph can be made without TensorFlow.

        return tensors.as_dataset(self, split)

    @cached_property
    def _id_index(self) -> pd.Index:
        return pd.Index(self.ids).astype(str)

    def _select(self, rows: np.ndarray, adjacency: sp.csr_array, ids: np.ndarray | None) -> Self:
        """Returns a graph with all that is known of the given nodes, and the given edges and ids."""
        features = self.features.iloc if isinstance(self.features, pd.DataFrame) else self.features
        per_node = {"features": features, "node_types": self.node_types}
        return type(self)(
            adjacency,
            directed=self.directed,
            labels=None if self.labels is None else mask_unknown_classes(self.labels[rows]),
            class_names=self.class_names,
            ids=ids,
            **{name: values[rows] for name, values in per_node.items() if values is not None},
        ).with_split(**self._split_among(rows))

    def __repr__(self) -> str:
        width = 0 if self.features is None else self.features.shape[1]
        return (
            f"Graph(nodes={self.num_nodes}, edges={self.num_edges}, directed={self.directed}, "
            f"features={width}, split={self._split_sizes()})"
        )
