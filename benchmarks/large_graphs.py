"""Sampled training and inference in batches, on a random graph of ogbn-products' size.

uv run python benchmarks/large_graphs.py make /tmp/products --scale 1
uv run python benchmarks/large_graphs.py run /tmp/products
uv run python benchmarks/large_graphs.py accuracy amazon_photo debian
"""

import resource
import time
from pathlib import Path

import numpy as np
import typer

import tfgnn_zoo as zoo

NODES, EDGES, WIDTH, CLASSES, TRAINING = 2_400_000, 62_000_000, 100, 47, 200_000
SAMPLING = {"batch_size": 1024, "fanouts": [15, 10]}

app = typer.Typer(help=__doc__)


def report(what: str, seconds: float) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts KiB.
    print(f"{what}: {seconds:.2f} s, peak {peak:.2f} GB", flush=True)


def timed(what: str, function):
    start = time.perf_counter()
    result = function()
    report(what, time.perf_counter() - start)
    return result


def random_graph(scale: float) -> zoo.Graph:
    """Degrees follow a power law, and neighbours lie anywhere, which is the worst case for a cache."""
    nodes, rng = round(NODES * scale), np.random.default_rng(0)
    shuffled = rng.permutation(nodes).astype(np.int32)

    def ends() -> np.ndarray:
        # The inverse of the distribution in which rank r has the weight (r + 100)^-0.7.
        draws = rng.uniform(100**0.3, (nodes + 100) ** 0.3, round(EDGES * scale * 1.002))  # Some repeat.
        return shuffled.take((draws ** (1 / 0.3) - 100).astype(np.int32), mode="clip")

    graph = zoo.Graph.from_edges(ends(), ends(), labels=rng.integers(CLASSES, size=nodes))
    graph = graph.with_features(rng.standard_normal((nodes, WIDTH), np.float32))
    return graph.with_split(train=rng.permutation(nodes)[: round(TRAINING * scale)])


@app.command()
def make(folder: Path, scale: float = 1.0) -> None:
    """Generates the graph and saves it."""
    graph = timed("generate", lambda: random_graph(scale))
    timed(f"save {graph}", lambda: graph.save(folder, overwrite=True))


@app.command()
def run(folder: Path, epochs: int = 1, sampled: bool = True, score: bool = True) -> None:
    """Trains GraphSAGE([256, 47]), then predicts every node. The first epoch includes tracing."""
    import keras

    graph = timed("load", lambda: zoo.Graph.load(folder))
    model = zoo.NodeClassifier(zoo.encoders.GraphSAGE([256, CLASSES], dropout=0.5), CLASSES, head=None)
    marks, rows = [time.perf_counter()], graph.split["train"]
    timer = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: marks.append(time.perf_counter()))
    model.fit(graph, epochs=epochs, callbacks=[timer], verbose=0, **SAMPLING if sampled else {})
    for seconds in np.diff(marks):
        report(f"epoch, {len(rows) / seconds:,.0f} seeds a second", seconds)
    if sampled:
        sampler, size = zoo.sampling.NeighborSampler(graph), SAMPLING["batch_size"]
        batches = np.split(rows, range(size, len(rows), size))
        for when in ("first", "later"):
            draws = (sampler.blocks(seeds, SAMPLING["fanouts"]) for seeds in batches)
            timed(f"a {when} epoch's sampling alone", lambda draws=draws: all(draws))
        feed, _ = model.plan(graph, **SAMPLING)
        all(feed.batches())
        timed("a later epoch's sampling, feature rows and tensors alone", lambda: all(feed.batches()))
    if score:
        timed("predict every node", lambda: model.predict(graph, batch_size=4096 if sampled else None))
        for node in rows[:3]:
            timed("predict one node", lambda node=node: model.predict(graph, nodes=[node]))


def trained_accuracy(graph: zoo.Graph, seed: int, **options) -> float:
    import keras

    keras.utils.set_random_seed(seed)
    encoder = zoo.encoders.GraphSAGE([32, graph.count_classes()], dropout=0.5, norm="layer")
    model = zoo.NodeClassifier(encoder, graph.count_classes(), head=None)
    best = keras.callbacks.EarlyStopping(
        "val_accuracy", patience=options["epochs"], restore_best_weights=True
    )
    model.fit(graph, callbacks=[best], verbose=0, **options)
    return 100 * model.evaluate(graph, return_dict=True)["accuracy"]


@app.command()
def accuracy(datasets: list[str], seeds: int = 3) -> None:
    """Prints test accuracy at the epoch of the best validation accuracy, without sampling and with it."""
    for dataset in datasets:
        graph = zoo.datasets.load(dataset)
        for options in ({"epochs": 100}, {"epochs": 15, "batch_size": 512, "fanouts": [15, 10]}):
            scores = [trained_accuracy(graph, seed, **options) for seed in range(seeds)]
            print(f"{dataset} {options}: {np.mean(scores):.1f} ± {np.std(scores):.1f}", flush=True)


if __name__ == "__main__":
    app()
