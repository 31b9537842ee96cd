"""Records PyTorch Geometric's weights, outputs and gradients on a small random graph, for the tests.

.venv-pyg/bin/python scripts/record_pyg_reference.py > tests/layers/pyg_reference.json
"""

import json

import torch
import torch_geometric
from torch_geometric import nn

torch.manual_seed(0)
adjacency = (torch.rand(8, 8) + 0.2) * (torch.rand(8, 8) < 0.4)  # [target, source], with some self loops.
adjacency[-1] = adjacency[:, -1] = 0
edges = adjacency.nonzero().T.flip(0)
features = torch.randn(8, 5, requires_grad=True)
cases = {
    "gcn": (nn.GCNConv(5, 3), [adjacency[edges[1], edges[0]]], ["lin.weight", "bias"]),
    "sage_mean": (nn.SAGEConv(5, 3), [], ["lin_r.weight", "lin_l.weight", "lin_l.bias"]),
    "gat": (nn.GATConv(5, 3, heads=2), [], ["lin.weight", "att_src", "att_dst", "bias"]),
    "gat_averaged": (
        nn.GATConv(5, 3, heads=2, concat=False),
        [],
        ["lin.weight", "att_src", "att_dst", "bias"],
    ),
}
record = {
    "version": torch_geometric.__version__,
    "adjacency": adjacency.tolist(),
    "features": features.tolist(),
}
for name, (layer, weight, names) in cases.items():
    parameters = [torch.nn.init.normal_(layer.get_parameter(key), std=0.5) for key in names]
    output = layer(features, edges, *weight)
    gradients = torch.autograd.grad(output.sin().sum(), [features, *parameters])
    as_keras = [(p.T if p.ndim == 2 else p.squeeze(0)).tolist() for p in (*parameters, *gradients[1:])]
    record[name] = {
        "weighted": bool(weight),
        "weights": as_keras[: len(names)],
        "results": [output.tolist(), gradients[0].tolist(), *as_keras[len(names) :]],
    }
print(json.dumps(record))
