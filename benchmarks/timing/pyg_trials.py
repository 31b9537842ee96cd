"""PyTorch Geometric's side of each kind of work. Runs in PyG's own environment."""

import numpy as np
import pyg_side
import scipy.sparse as sp
import torch
import torch_geometric
import workloads
from torch.nn import functional
from torch_geometric import nn, utils
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

from timing.trial import Trial

VERSIONS = {"PyTorch": torch.__version__.split("+")[0], "PyG": torch_geometric.__version__}


def _layout(trial: Trial) -> str:
    return trial.mode.split(",")[0]


def _features(trial: Trial):
    return pyg_side.as_features(trial.data["features"], "sparse features" in trial.mode)


def _inputs(trial: Trial) -> tuple:
    return _features(trial), *pyg_side.edges_of(trial.model, trial.data["adjacency"], _layout(trial))


def _counted(trial: Trial, network):
    trial.count_weights((name, weight.shape) for name, weight in network.named_parameters())
    return torch.compile(network) if "compiled" in trial.mode else network


def _network(trial: Trial):
    width = trial.data["features"].shape[1]
    return _counted(trial, pyg_side.Network(trial.model, trial.shape, width, trial.classes))


def _time_epochs(trial: Trial, network, losses, validate) -> None:
    """`losses` yields the loss of each step of an epoch."""
    optimizer = torch.optim.Adam(network.parameters(), workloads.LEARNING_RATE, fused=True)

    def epoch() -> None:
        network.train()
        for loss in losses():
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        network.eval()
        with torch.no_grad():
            validate()

    trial.time("epoch", epoch)


def _loss_with_accuracy(logits, labels):
    (logits.argmax(1) == labels).float().mean().item()
    return functional.cross_entropy(logits, labels)


def fit(trial: Trial) -> None:
    network, inputs, labels = _network(trial), _inputs(trial), torch.tensor(trial.data["labels"])
    train, validation = (torch.tensor(trial.data[part]) for part in ("train", "validation"))

    def loss(rows):
        return _loss_with_accuracy(network(*inputs)[rows], labels[rows])

    _time_epochs(trial, network, lambda: [loss(train)], lambda: loss(validation).item())


@torch.no_grad()
def predict(trial: Trial) -> None:
    network, seen = _network(trial).eval(), _inputs(trial)
    trial.time("predict", lambda: network(*seen).softmax(1).numpy())
    trial.time("new_graph", lambda: network(*_inputs(trial)).softmax(1).numpy(), warm_up=0)


def links(trial: Trial) -> None:
    features, nodes = _features(trial), trial.data["adjacency"].shape[0]
    shape = workloads.link_architecture(trial.model)
    network = pyg_side.Network(trial.model, shape, features.shape[1], workloads.LINK_WIDTH)
    network.scale, network.offset = (torch.nn.Parameter(torch.tensor(value)) for value in (5.0, 0.0))
    _counted(trial, network)
    listed = torch.from_numpy(workloads.listed_edges(trial.data))
    held_out, train = listed.tensor_split([round(workloads.LINK_VALIDATION * listed.shape[1])], 1)
    count = train.shape[1]
    index, owners = utils.sort_edge_index(
        torch.cat([train, train.flip(0)], 1), torch.arange(count).repeat(2), nodes, sort_by_row=False
    )
    whole = pyg_side.prepared(trial.model, index, nodes, _layout(trial))

    def loss_and_logits(edges: tuple, positives):
        # Random pairs, unchecked: PyG's negative_sampling would cost it more.
        source, target = torch.cat([positives, torch.randint(nodes, positives.shape)], 1)
        vectors = functional.normalize(network(features, *edges))
        cosines = (vectors.index_select(0, source) * vectors.index_select(0, target)).sum(1)
        logits = network.scale * cosines + network.offset
        labels = (torch.arange(len(logits)) < positives.shape[1]).float()
        return functional.binary_cross_entropy_with_logits(logits, labels), logits

    def losses():
        chosen = torch.randperm(count)[: min(round(workloads.LINK_SHARE * count), workloads.MAX_LINKS)]
        kept = index[:, ~utils.index_to_mask(chosen, count)[owners]]
        yield loss_and_logits(pyg_side.prepared(trial.model, kept, nodes, _layout(trial)), train[:, chosen])[
            0
        ]

    def auc() -> float:
        positives, negatives = loss_and_logits(whole, held_out)[1].chunk(2)
        return torch.searchsorted(negatives.sort().values, positives).float().mean().item() / len(negatives)

    _time_epochs(trial, network, losses, auc)


def graphs(trial: Trial) -> None:
    data, network, features = trial.data, _network(trial), _features(trial)
    offsets = np.searchsorted(data["graph_index"], np.arange(len(data["labels"]) + 1))

    def graph(row: int) -> Data:
        own = slice(offsets[row], offsets[row + 1])
        index = pyg_side.as_index(data["adjacency"][own, own])
        return Data(features[own], index, y=torch.tensor(data["labels"][row : row + 1]))

    def loss(batch: Batch):
        edges = pyg_side.prepared(trial.model, batch.edge_index, batch.num_nodes, _layout(trial))
        vectors = nn.global_mean_pool(network.embed(batch.x, *edges), batch.batch, batch.num_graphs)
        return _loss_with_accuracy(network.head(vectors), batch.y)

    loader = DataLoader([graph(row) for row in data["train"]], workloads.GRAPHS_PER_BATCH, shuffle=True)
    validation = Batch.from_data_list([graph(row) for row in data["validation"]])
    _time_epochs(trial, network, lambda: map(loss, loader), lambda: loss(validation).item())


@torch.no_grad()
def export(trial: Trial) -> None:
    """Answers the requests that the signatures take, whose edges are listed once and in any order."""
    network, given = _network(trial).eval(), trial.data["features"]
    listed, nodes = torch.from_numpy(workloads.listed_edges(trial.data)), given.shape[0]

    def edges() -> tuple:
        index = utils.to_undirected(listed, num_nodes=nodes).flip(0)
        return pyg_side.prepared(trial.model, index, nodes, _layout(trial))

    if sp.issparse(given):
        places, values = pyg_side.as_index(given).flip(0), torch.from_numpy(given.data)
        convert = torch.Tensor.to_sparse_csr if "sparse features" in trial.mode else torch.Tensor.to_dense

        def answer_sparse():
            return network(convert(torch.sparse_coo_tensor(places, values, given.shape)), *edges()).softmax(1)

        trial.time("sparse", answer_sparse)
    if "sparse features" not in trial.mode:
        features = _features(trial)
        trial.time("serving_default", lambda: network(features, *edges()).softmax(1))
        trial.time("embed", lambda: network.embed(features, *edges()), warm_up=0)


def kernel(trial: Trial) -> None:
    matrix = pyg_side.as_csr(trial.data["adjacency"])
    values = torch.randn(matrix.shape[0], trial.width)
    trial.time("aggregate", lambda: utils.spmm(matrix, values))
