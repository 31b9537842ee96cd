"""Times an epoch of link prediction, the host's part of it, and `recommend`.

uv run python benchmarks/link_speed.py cora debian random
"""

import time
import timeit

import keras
import numpy as np
import typer
import workloads
import zoo_side

import tfgnn_zoo as zoo


def load(name: str) -> zoo.Graph:
    return zoo_side.as_graph(workloads.random_graph()) if name == "random" else zoo.datasets.load(name)


def main(datasets: list[str], epochs: int = 8) -> None:
    for name in datasets:
        print(name, *measure(load(name), epochs), sep=", ")


def measure(graph: zoo.Graph, epochs: int) -> list[str]:
    split = zoo.splits.edges(graph)
    model = zoo.LinkPredictor(zoo.encoders.GraphSAGE([256, 256]))
    ends: list[float] = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(split, epochs=epochs + 1, callbacks=[clock], verbose=0)
    epoch = np.median(np.diff(ends))
    draw = model.plan(split)[0].batches
    assert draw is not None
    host = np.median(timeit.repeat(draw, number=1, repeat=epochs))
    recommend = min(timeit.repeat(lambda: model.recommend(graph, np.arange(100)), number=1, repeat=2))
    return [
        f"epoch with validation {1000 * epoch:.1f} ms",
        f"drawing pairs {1000 * host:.2f} ms ({host / epoch:.1%})",
        f"recommend for 100 nodes {1000 * recommend:.0f} ms",
    ]


if __name__ == "__main__":
    typer.run(main)
