"""The `GraphCollection` class."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self, overload

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from tfgnn_zoo.graph import ranges
from tfgnn_zoo.graph.adjacency import as_rows
from tfgnn_zoo.graph.graph import Graph
from tfgnn_zoo.graph.labelled import Labelled
from tfgnn_zoo.graph.labels import mask_unknown_classes
from tfgnn_zoo.graph.node_data import read_only
from tfgnn_zoo.graph.union import disjoint_union


class GraphBatch(NamedTuple):
    """Some graphs of a collection, as one disjoint graph.

    Attributes:
        adjacency: CSR with sorted indices, `[target, source]`.
        nodes: Each node's row in `collection.graph`, to pick its features with.
        graph_index: Each node's graph, counted from 0 within the batch.
    """

    adjacency: sp.csr_array
    nodes: np.ndarray
    graph_index: np.ndarray


class GraphCollection(Labelled):
    """An immutable list of graphs with a label each. Most callers start from `from_graphs`.

    `labels`, `class_names` and `split` are as in `Graph`, with a row per graph. Indexing with a number
    gives a `Graph`; with a slice, rows or a mask, a smaller collection.

    Attributes:
        graph: Every graph in turn, as one disjoint graph.
        graph_index: For each node of `graph`, the graph that it belongs to.
        offsets: Graph `i` has the rows from `offsets[i]` up to `offsets[i + 1]`.
        node_ids: For each node of `graph`, the id that it has in its own graph.
    """

    graph: Graph
    graph_index: np.ndarray
    offsets: np.ndarray
    node_ids: np.ndarray
    _row_name = "graphs"

    def __init__(
        self,
        graph: Graph,
        graph_index: ArrayLike,
        *,
        labels: ArrayLike | None = None,
        class_names: Sequence[Any] | None = None,
    ) -> None:
        owners = np.array(as_rows(graph_index, graph.num_nodes, "graph_index"))
        if owners.shape != (graph.num_nodes,) or owners[0] != 0 or not np.isin(np.diff(owners), (0, 1)).all():
            raise ValueError(
                f"graph_index must give the graph of each of the {graph.num_nodes} nodes, counting up from 0 "
                "without gaps. For nodes in another order, use GraphCollection.from_subgraphs."
            )
        targets, sources = graph.adjacency.nonzero()
        between = np.flatnonzero(owners[sources] != owners[targets])
        if between.size:
            source, target = sources[between[0]], targets[between[0]]
            raise ValueError(
                f"The edge from row {source} to row {target} joins graph {owners[source]} to graph "
                f"{owners[target]}. To drop such edges, use GraphCollection.from_subgraphs."
            )
        super().__init__(int(owners[-1]) + 1, labels, class_names)
        offsets = read_only(ranges.offsets_of(np.bincount(owners)))
        self.__dict__.update(graph=graph, graph_index=read_only(owners), offsets=offsets, node_ids=graph.ids)

    @classmethod
    def from_graphs(
        cls,
        graphs: Iterable[Graph],
        labels: ArrayLike | None = None,
        class_names: Sequence[Any] | None = None,
    ) -> Self:
        """Makes a collection from graphs with features of one kind, and a label for each."""
        graphs = list(graphs)
        union = disjoint_union(graphs)
        graph_index = np.repeat(np.arange(len(graphs)), [graph.num_nodes for graph in graphs])
        node_ids = np.concatenate([graph.ids for graph in graphs], dtype=object)
        return cls(union, graph_index, labels=labels, class_names=class_names)._with_node_ids(node_ids)

    @classmethod
    def from_subgraphs(
        cls,
        graph: Graph,
        subgraphs: Iterable[ArrayLike],
        labels: ArrayLike | None = None,
        class_names: Sequence[Any] | None = None,
    ) -> Self:
        """Makes a collection from lists of rows, which may overlap. Each keeps the edges among its nodes."""
        members = [as_rows(rows, graph.num_nodes, f"subgraphs[{n}]") for n, rows in enumerate(subgraphs)]
        if not members:
            raise ValueError("There are no subgraphs. Pass at least one list of rows.")
        for number, rows in enumerate(members):
            if rows.ndim != 1 or not 0 < len(rows) == len(np.unique(rows)):
                raise ValueError(f"subgraphs[{number}] must list one or more rows, each once, not {rows}.")
        nodes = np.concatenate(members)
        graph_index = np.repeat(np.arange(len(members)), [len(rows) for rows in members])
        union = graph._select(nodes, _edges_within(graph.adjacency, nodes, graph_index), ids=None)
        return cls(union, graph_index, labels=labels, class_names=class_names)._with_node_ids(
            graph.ids[nodes]
        )

    def batch(self, rows: ArrayLike) -> GraphBatch:
        """Returns the given graphs, in the order given, in time proportional to their size."""
        rows = as_rows(rows, len(self), "rows", self._row_name).ravel()
        nodes, sizes = ranges.positions_in(self.offsets, rows)
        whole = self.graph.adjacency
        entries, degrees = ranges.positions_in(whole.indptr, nodes)
        sources = whole.indices[entries] + np.repeat(np.arange(len(nodes)) - nodes, degrees)
        parts = whole.data[entries], sources.astype(np.int32), ranges.offsets_of(degrees).astype(np.int32)
        adjacency = sp.csr_array(parts, shape=(len(nodes), len(nodes)))
        return GraphBatch(adjacency, nodes, np.repeat(np.arange(len(rows)), sizes))

    def __len__(self) -> int:
        return self._num_rows

    def __iter__(self) -> Iterator[Graph]:
        return (self[row] for row in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer) -> Graph: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> Self: ...
    def __getitem__(self, index: Any) -> Graph | Self:
        if isinstance(index, int | np.integer):
            adjacency, nodes, _ = self.batch([range(len(self))[index]])
            return self.graph._select(nodes, adjacency, self.node_ids[nodes])
        rows = np.arange(len(self))[index]
        adjacency, nodes, graph_index = self.batch(rows)
        chosen = type(self)(
            self.graph._select(nodes, adjacency, ids=None),
            graph_index,
            labels=None if self.labels is None else mask_unknown_classes(self.labels[rows]),
            class_names=self.class_names,
        )
        return chosen._with_node_ids(self.node_ids[nodes]).with_split(**self._split_among(rows))

    def _with_node_ids(self, node_ids: np.ndarray) -> Self:
        return self._with(node_ids=read_only(node_ids))

    def __repr__(self) -> str:
        return (
            f"GraphCollection(graphs={len(self)}, nodes={self.graph.num_nodes}, "
            f"edges={self.graph.num_edges}, split={self._split_sizes()})"
        )


def _edges_within(adjacency: sp.csr_array, nodes: np.ndarray, graph_index: np.ndarray) -> sp.csr_array:
    """Returns the adjacency among `nodes`, keeping the edges whose ends are in one subgraph."""
    first_keys = graph_index * adjacency.shape[0]
    order = np.argsort(first_keys + nodes)
    member_keys = (first_keys + nodes)[order]
    blocks = []
    for chunk in ranges.chunks(np.diff(adjacency.indptr)[nodes]):
        edges = adjacency[nodes[chunk]].tocoo()
        inside, places = ranges.find(member_keys, first_keys[chunk][edges.row] + edges.col)
        kept = edges.data[inside], (edges.row[inside], order[places])
        blocks.append(sp.csr_array(kept, shape=(edges.shape[0], len(nodes))))
    return sp.vstack(blocks)
