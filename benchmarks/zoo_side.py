"""The timed architectures and graphs, in this library."""

import workloads

import tfgnn_zoo as zoo


def layer_options(model: str, shape: workloads.Architecture) -> dict:
    if model == "cheb":
        return {"order": workloads.CHEBYSHEV_ORDER}
    if not model.startswith("sage"):
        return {}
    return {
        "aggregator": model.removeprefix("sage_"),
        "aggregator_units": shape.inner,
        "max_neighbors": workloads.MAX_NEIGHBORS,
    }


def make_encoder(model: str, shape: workloads.Architecture, outputs: int):
    units, heads = zip(*shape.layers(outputs), strict=True)
    options = {"activation": "relu", "dropout": workloads.DROPOUT, "activate_output": shape.head}
    options |= {"heads": heads, "concat": True} if model.startswith("gat") else layer_options(model, shape)
    name = {"gcn": "GCN", "cheb": "ChebNet", "gat": "GAT", "gatv2": "GATv2"}.get(model, "GraphSAGE")
    return getattr(zoo.encoders, name)(units, **options)


def make_model(model: str, shape: workloads.Architecture, classes: int):
    head = "linear" if shape.head else None
    return zoo.NodeClassifier(make_encoder(model, shape, classes), classes, head=head)


def as_graph(data: dict) -> "zoo.Graph":
    graph = zoo.Graph(data["adjacency"], features=data["features"], labels=data["labels"])
    return graph.with_split(data["train"], data["validation"])
