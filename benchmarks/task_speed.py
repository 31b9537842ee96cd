"""Times a training epoch of each task on a small and a large graph, and the host's share of it.

The host's share is the time spent making an epoch's batches: walks, negatives, batching and their tensors.

python benchmarks/task_speed.py [--size small|large]
"""

import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import typer

import tfgnn_zoo as zoo
from tfgnn_zoo import arguments

NODES, EDGES, WIDTH = 100_000, 700_000, 64


def random_data() -> tuple[zoo.Graph, zoo.GraphCollection]:
    """Returns one graph, and as many nodes and edges in graphs of 50 nodes."""
    rng = np.random.default_rng(0)
    source, target = rng.integers(NODES, size=(2, EDGES))
    features, labels = rng.normal(size=(NODES, WIDTH)), rng.integers(2, size=NODES)
    graph = zoo.Graph.from_edges(source, target, features=features, labels=labels)
    parts = graph.with_edges(source, source // 50 * 50 + target % 50)
    return graph, zoo.GraphCollection(parts, np.arange(NODES) // 50, labels=labels[::50])


def seconds(work: Callable[[], Any], repeats: int) -> float:
    """Returns the median time, after one run that traces."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def time_epoch(name: str, model: Any, data: Any, repeats: int) -> None:
    model.compile()
    model.stop_training = False
    feed, _ = model.plan(data)
    train, hooks = model.steps.trainer(feed), keras.callbacks.CallbackList()
    epoch = seconds(lambda: train(hooks), repeats)
    host = seconds(lambda: list(feed.batches()), repeats) if feed.batches else 0
    print(f"{name}: {1000 * epoch:.1f} ms an epoch, {host / epoch:.0%} on the host", flush=True)


def main(size: str = "small") -> None:
    if arguments.one_of("size", size, ("small", "large")) == "small":
        graph, graphs, repeats = zoo.datasets.load("cora").with_split(), zoo.datasets.load("mutag"), 30
    else:
        graph, graphs, repeats = *random_data(), 5
    print(graph, graphs)

    def encoder() -> keras.Model:
        return zoo.encoders.GraphSAGE([64, 64])

    cases = {
        "NodeRegressor": (zoo.NodeRegressor(encoder()), graph.with_labels(graph.labels * 1.0)),
        "NodeEmbedder": (zoo.NodeEmbedder(encoder()), graph),
        "NodeEmbedder with Lookup": (zoo.NodeEmbedder(zoo.encoders.Lookup(64)), graph),
        "GraphClassifier": (zoo.GraphClassifier(encoder(), 2), graphs),
        "GraphRegressor": (zoo.GraphRegressor(encoder()), graphs.with_labels(graphs.labels * 1.0)),
    }
    for name, (model, data) in cases.items():
        time_epoch(name, model, data, repeats)


if __name__ == "__main__":
    typer.run(main)
