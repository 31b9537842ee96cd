"""The timed architectures and graphs, in PyTorch Geometric. Runs in PyG's own environment."""

import numpy as np
import scipy.sparse as sp
import torch
import workloads
from torch.nn import functional
from torch_geometric import nn, typing, utils
from torch_geometric.nn.conv.gcn_conv import gcn_norm


class PoolConv(torch.nn.Module):
    """`SAGEConv(project=True, aggr="max")`, but with a projection of any width."""

    def __init__(self, width: int, units: int, inner: int):
        super().__init__()
        self.project = nn.Linear(width, inner)
        self.convolve = nn.SAGEConv((inner, width), units, aggr="max")

    def forward(self, features, edges):
        return self.convolve((self.project(features).relu(), features), edges)


def make_layer(model: str, width: int, units: int, heads: int, inner: int):
    """GCN and GAT leave normalising and self loops to `prepared`, so that all layers share that work."""
    return {
        "gcn": lambda: nn.GCNConv(width, units, normalize=False),
        "cheb": lambda: nn.ChebConv(width, units, K=workloads.CHEBYSHEV_ORDER + 1),
        "sage_mean": lambda: nn.SAGEConv(width, units),
        "sage_pool": lambda: PoolConv(width, units, inner),
        "sage_lstm": lambda: nn.SAGEConv((inner, width), units, aggr=nn.LSTMAggregation(width, inner)),
        "gat": lambda: nn.GATConv(width, units, heads, add_self_loops=False),
    }[model]()


class Network(torch.nn.Module):
    def __init__(self, model: str, shape: workloads.Architecture, width: int, classes: int):
        super().__init__()
        self.activated, self.layers = len(shape.widths), torch.nn.ModuleList()
        for units, heads in shape.layers(classes):
            self.layers.append(make_layer(model, width, units, heads, shape.inner))
            width = units * heads
        self.head = torch.nn.Linear(width, classes) if shape.head else torch.nn.Identity()

    def embed(self, features, *edges):
        for number, layer in enumerate(self.layers):
            features = layer(features, *edges)
            if number < self.activated:
                features = functional.dropout(features.relu_(), workloads.DROPOUT, self.training)
        return features

    def forward(self, features, *edges):
        return self.head(self.embed(features, *edges))


def as_csr(matrix):
    return torch.sparse_csr_tensor(matrix.indptr, matrix.indices, matrix.data, matrix.shape)


def as_features(features, sparse: bool):
    if not sparse:
        return torch.from_numpy(workloads.dense(features))
    return as_csr(features) if sp.issparse(features) else torch.from_numpy(features).to_sparse_csr()


def as_index(adjacency):
    entries = adjacency.tocoo(copy=False)
    return torch.from_numpy(np.stack([entries.col, entries.row], dtype=np.int64))


def first_neighbors(adjacency):
    """Returns the edges that this library's LSTM reads outside training, in its order."""
    source, target = as_index(adjacency).numpy()
    order = np.argsort((target << 32) + source * 2654435761 % 2**32)
    kept = order[np.arange(len(order)) - adjacency.indptr[target] < workloads.MAX_NEIGHBORS]
    return torch.from_numpy(np.stack([source[kept], target[kept]]))


def edges_of(model: str, adjacency, layout: str) -> tuple:
    """Returns what a `Network` takes after the features, given a SciPy matrix."""
    if model == "sage_lstm":
        return (first_neighbors(adjacency),)
    if layout == "csr" and model.startswith("sage"):
        rows, columns = (part.astype(np.int64) for part in (adjacency.indptr, adjacency.indices))
        return (torch.sparse_csr_tensor(rows, columns, adjacency.data, adjacency.shape),)
    return prepared(model, as_index(adjacency), adjacency.shape[0], layout)


def prepared(model: str, index, nodes: int, layout: str) -> tuple:
    """The same, given an edge list that is sorted by target."""
    weights = None
    if model == "gcn":
        index, weights = gcn_norm(index, num_nodes=nodes)
    elif model == "gat":
        index, _ = utils.add_remaining_self_loops(index, num_nodes=nodes)
    if layout == "edge list":
        return (index,) if weights is None else (index, weights)
    if model in ("gcn", "gat"):  # Their loops were appended.
        index, weights = utils.sort_edge_index(index, weights, nodes, sort_by_row=False)
    if layout == "csr":
        return (utils.to_torch_csr_tensor(index.flip(0), weights, nodes, is_coalesced=True),)
    return (typing.SparseTensor(index[1], None, index[0], weights, (nodes, nodes), True, True),)
