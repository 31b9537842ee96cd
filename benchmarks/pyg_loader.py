"""Times PyG's NeighborLoader on the graph and model of large_graphs.py. It needs PyG with pyg-lib."""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
import torch
import torch_geometric
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn import GraphSAGE


def load(folder: Path) -> Data:
    """Reads what `Graph.save` wrote. The edges are sorted by target already."""
    offsets = np.load(folder / "adjacency.indptr.npy")
    edges = np.empty((2, offsets[-1]), np.int64)
    edges[0] = np.load(folder / "adjacency.indices.npy")
    edges[1] = np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
    features, labels = (torch.from_numpy(np.load(folder / f"{name}.npy")) for name in ("features", "labels"))
    return Data(x=features, y=labels, edge_index=torch.from_numpy(edges))


def plain(model: GraphSAGE, batch: Data) -> torch.Tensor:
    return model(batch.x, batch.edge_index)


def trimmed(model: GraphSAGE, batch: Data) -> torch.Tensor:
    """Each layer leaves out the hops that can no longer reach a seed."""
    nodes, edges = batch.num_sampled_nodes, batch.num_sampled_edges
    return model(batch.x, batch.edge_index, num_sampled_nodes_per_hop=nodes, num_sampled_edges_per_hop=edges)


def csr_blocks(model: GraphSAGE, batch: Data) -> torch.Tensor:
    """Each layer gets a rectangular CSR matrix, and computes only the rows that the next one needs."""
    hidden = batch.x
    for hops, layer in zip((2, 1), model.convs, strict=True):
        targets = sum(batch.num_sampled_nodes[:hops])
        source, target = batch.edge_index[:, : sum(batch.num_sampled_edges[:hops])]
        offsets = torch.searchsorted(target, torch.arange(targets + 1))
        block = torch.sparse_csr_tensor(offsets, source, torch.ones(len(source)), (targets, len(hidden)))
        hidden = layer((hidden, hidden[:targets]), block)
        hidden = functional.dropout(hidden.relu(), 0.5) if hops > 1 else hidden
    return hidden


def seeds_per_second(loader: NeighborLoader, forward, steps: int, warm_up: int = 3) -> float:
    model = GraphSAGE(100, 256, 2, 47, dropout=0.5)
    optimizer, marks, seeds = torch.optim.Adam(model.parameters(), 0.01, fused=True), [], []
    for batch in itertools.islice(loader, warm_up + steps):
        optimizer.zero_grad()
        logits = forward(model, batch)[: batch.batch_size]
        functional.cross_entropy(logits, batch.y[: batch.batch_size]).backward()
        optimizer.step()
        marks.append(time.perf_counter())
        seeds.append(batch.batch_size)
    return sum(seeds[warm_up:]) / (marks[-1] - marks[warm_up - 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=6)
    arguments = parser.parse_args()
    print(f"PyG {torch_geometric.__version__}, pyg-lib: {torch_geometric.typing.WITH_PYG_LIB}")
    data, train = load(arguments.folder), torch.from_numpy(np.load(arguments.folder / "train.npy"))
    for forward, workers in [(plain, 0), (trimmed, 0), (csr_blocks, 0), (csr_blocks, 1)]:
        loader = NeighborLoader(
            data, [15, 10], train, batch_size=1024, shuffle=True, is_sorted=True, num_workers=workers
        )
        rate = seeds_per_second(loader, forward, arguments.steps * (5 if forward is csr_blocks else 1))
        print(f"{forward.__name__}, num_workers={workers}: {rate:,.0f} seeds a second", flush=True)


if __name__ == "__main__":
    main()
