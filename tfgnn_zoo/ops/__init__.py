"""The mathematics of message passing, as pure functions over two interchangeable back ends."""

from tfgnn_zoo.ops.aggregate import (
    aggregate,
    aggregate_max,
    aggregate_mean,
    aggregate_projected,
    project,
    project_targets,
)
from tfgnn_zoo.ops.backend import current_backend, use_backend
from tfgnn_zoo.ops.block import Adjacency, Block, Features, first_rows, num_rows, whole_graph_block
from tfgnn_zoo.ops.centrality import degrees, graph_totals, num_graphs, pagerank
from tfgnn_zoo.ops.checks import as_blocks, require, require_rows
from tfgnn_zoo.ops.cycles import clustering, four_cycles, triangles
from tfgnn_zoo.ops.dropout import dropout
from tfgnn_zoo.ops.edges import from_edges, two_step_adjacency, undirected_edges
from tfgnn_zoo.ops.features import cast, dense, widen, with_values
from tfgnn_zoo.ops.lstm import aggregate_lstm
from tfgnn_zoo.ops.normalize import renormalize, row_normalize, scaled_laplacian, with_self_loops
from tfgnn_zoo.ops.padding import padded_entries, padded_rows
from tfgnn_zoo.ops.partners import partner_dots
from tfgnn_zoo.ops.relay import relayed, relaying
from tfgnn_zoo.ops.segments import at_sources, at_targets, edge_softmax, max_by_target, sum_by_target

__all__ = [
    "Adjacency",
    "Block",
    "Features",
    "aggregate",
    "aggregate_lstm",
    "aggregate_max",
    "aggregate_mean",
    "aggregate_projected",
    "as_blocks",
    "at_sources",
    "at_targets",
    "cast",
    "clustering",
    "current_backend",
    "degrees",
    "dense",
    "dropout",
    "edge_softmax",
    "first_rows",
    "four_cycles",
    "from_edges",
    "graph_totals",
    "max_by_target",
    "num_graphs",
    "num_rows",
    "padded_entries",
    "padded_rows",
    "pagerank",
    "partner_dots",
    "project",
    "project_targets",
    "relayed",
    "relaying",
    "renormalize",
    "require",
    "require_rows",
    "row_normalize",
    "scaled_laplacian",
    "sum_by_target",
    "triangles",
    "two_step_adjacency",
    "undirected_edges",
    "use_backend",
    "whole_graph_block",
    "widen",
    "with_self_loops",
    "with_values",
]
