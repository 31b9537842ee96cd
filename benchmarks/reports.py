"""Measures docs/reports.md: `python benchmarks/reports.py calibration|shortlist|hub|star|page`."""

import resource
import sys
import time

import keras
import numpy as np

import tfgnn_zoo as zoo
from tfgnn_zoo import encoders, report
from tfgnn_zoo.report.answer_plots import calibration_gap

ENCODERS = {
    "GCN": lambda: encoders.GCN([32, 32]),
    "mean": lambda: encoders.GraphSAGE([32, 32]),
    "max": lambda: encoders.GraphSAGE([32, 32], aggregator="pool"),
    "LSTM": lambda: encoders.GraphSAGE([32, 32], aggregator="lstm"),
    "GAT": lambda: encoders.GAT([8, 32], heads=[4, 1]),
}


def calibration() -> None:
    """The gap on Cora's test part, before and after calibration."""
    graph = zoo.datasets.load("cora")
    presets = [(zoo.NodeClassifier, "gcn_cora"), (zoo.NodeClassifier, "gat_cora")]
    for task, name in [*presets, (zoo.LinkPredictor, "gcn_link_cora")]:
        model = task.from_preset(name)
        model.temperature = 1
        before = calibration_gap(report.outcomes(model, graph))
        temperature = model.calibrate(graph)
        after = calibration_gap(report.outcomes(model, graph))
        print(f"{name}: {before:.1%} to {after:.1%}, temperature {temperature:.2f}")


def shortlist() -> None:
    """How many of the ten strongest links of Cora's largest hub are found by trying 32 of its 168."""
    graph = zoo.datasets.load("cora")
    hub = graph.ids[np.diff(graph.adjacency.indptr).argmax()]
    for name, make in ENCODERS.items():
        model = zoo.NodeClassifier(make(), 7)
        model.fit(graph, epochs=20, verbose=0)
        every, few = (report.explain(model, graph, hub, limit=limit).neighbors.index for limit in (200, 32))
        print(f"{name}: {every[:10].isin(few).sum()} of 10")


def hub() -> None:
    """The first `explain` of a node with 9,000 neighbours, tracing included."""
    graph = random_graph(30_000, hub_degree=9000)
    for name, make in ENCODERS.items():
        model = zoo.NodeClassifier(make(), 7)
        model.adapt(graph)
        start = time.perf_counter()
        report.explain(model, graph, 0)
        print(f"{name}: {time.perf_counter() - start:.1f} s")


def star() -> None:
    """`explain` on the hub of a million-node star. The peak is cumulative, so the GCN comes first."""
    nodes = 1_000_000
    features = np.random.default_rng(0).standard_normal((nodes, 8), np.float32)
    graph = zoo.Graph.from_edges(np.zeros(nodes - 1, int), np.arange(1, nodes), features=features)
    for encoder in (zoo.encoders.GCN([64, 64]), zoo.encoders.GAT([8, 8], heads=8)):
        model = zoo.NodeClassifier(encoder, 3)
        model.adapt(graph)
        start = time.perf_counter()
        report.explain(model, graph, 0)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(f"{type(encoder).__name__}: {time.perf_counter() - start:.1f} s, peak {peak:.1f} GB")


def page() -> None:
    graph = zoo.splits.nodes(random_graph(1_000_000, num_classes=100))
    model = zoo.NodeClassifier(ENCODERS["GCN"](), 100)
    model.adapt(graph)
    start = time.perf_counter()
    html = report.render(model, graph, history={"loss": [2, 1]}, scores={}, metric="accuracy", notes=[])
    print(f"{time.perf_counter() - start:.1f} s, {len(html) / 1000:.0f} kB")


def random_graph(nodes: int, hub_degree: int = 0, num_classes: int = 7) -> zoo.Graph:
    rng = np.random.default_rng(0)
    spokes = [np.zeros(hub_degree, int), np.arange(1, hub_degree + 1)]
    edges = np.hstack([spokes, rng.integers(1, nodes, size=(2, 5 * nodes))])
    features = rng.standard_normal((nodes, 32), np.float32)
    return zoo.Graph.from_edges(*edges, features=features, labels=rng.integers(num_classes, size=nodes))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        keras.utils.set_random_seed(0)
        {measure.__name__: measure for measure in (calibration, shortlist, hub, star, page)}[name]()
