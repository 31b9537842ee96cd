"""The accuracy and latency of the stored-graph signatures, for the `debian` presets.

    uv run python benchmarks/serving_stored_graph.py

Latencies are of one row, through `tf.saved_model.load`, and so include Python's call but no network.
"""

import tempfile
import time
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import tensorflow as tf
import typer

import tfgnn_zoo as zoo

HELD_OUT = 1_000
NEIGHBORS = 20


def loaded(model: zoo.NodeClassifier | zoo.LinkPredictor, graph: zoo.Graph) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        version = model.export(folder, graph=graph)
        size = sum(file.stat().st_size for file in version.rglob("*") if file.is_file())
        start = time.perf_counter()
        export = tf.saved_model.load(str(version))
        seconds = time.perf_counter() - start
    print(f"{type(model).__name__}, {graph.num_nodes:,} nodes: {size / 1e6:.1f} MB, loads in {seconds:.1f} s")
    return export


def report_accuracy(model: zoo.NodeClassifier, graph: zoo.Graph, seeds: int) -> None:
    """Takes test packages out of the graph, and sends each with its edges to the packages that are left."""
    inside, scores = model.predict(graph).argmax(1) == graph.labels, []
    for seed in range(seeds):
        out = np.random.default_rng(seed).choice(graph.split["test"], HELD_OUT, replace=False)
        left = np.setdiff1d(np.arange(graph.num_nodes), out)
        stored, incoming = graph.subgraph(left), graph.adjacency[out][:, left]
        neighbors = tf.RaggedTensor.from_row_splits(
            stored.ids[incoming.indices].astype(object), incoming.indptr
        )
        export, keywords = loaded(model, stored), tf.constant(graph.features.keywords.iloc[out].fillna(""))
        found, alone = (
            export.signatures["new_nodes"](keywords=keywords, neighbors=given)["probabilities"].numpy()
            for given in (neighbors.to_tensor(""), tf.fill([HELD_OUT, 1], ""))
        )
        adjacency = sp.vstack([stored.adjacency, incoming], format="csr")
        adjacency.resize(graph.num_nodes, graph.num_nodes)
        whole = zoo.Graph(adjacency, directed=True, features=graph.features.iloc[np.r_[left, out]])
        scores.append(
            {
                "accuracy inside": inside[out].mean(),
                "as new nodes": np.mean(found.argmax(1) == graph.labels[out]),
                "without neighbours": np.mean(alone.argmax(1) == graph.labels[out]),
                "gap to a full pass": np.abs(found - model.predict(whole)[len(left) :]).max(),
            }
        )
    print(pd.DataFrame(scores).agg(["mean", "std", "max"]).to_string(float_format="{:.3g}".format))


def copies(graph: zoo.Graph, count: int) -> zoo.Graph:
    return zoo.Graph(
        sp.block_diag([graph.adjacency] * count),
        features=pd.concat([graph.features] * count, ignore_index=True),
        ids=[f"{name}/{copy}" for copy in range(count) for name in graph.ids],
    )


def report_latency(model: zoo.NodeClassifier | zoo.LinkPredictor, graph: zoo.Graph, calls: int) -> None:
    export, rng = loaded(model, graph), np.random.default_rng(0)
    keywords = graph.features.keywords.fillna("").to_numpy(object)

    def request() -> dict[str, Any]:
        ids = graph.ids[rng.choice(graph.num_nodes, (1, NEIGHBORS), replace=False)].astype(object)
        lists = {"ids": ids[:, 0], "source": ids[:, 0], "target": ids[:, 1], "neighbors": ids}
        return lists | {"k": np.array([10]), "keywords": keywords[rng.integers(graph.num_nodes, size=1)]}

    for name in sorted(set(export.signatures) - {"serving_default", "embed"}):
        signature, times = export.signatures[name], []
        for _ in range(10 + calls):
            values = request()
            inputs = {key: tf.constant(values[key]) for key in signature.structured_input_signature[1]}
            start = time.perf_counter()
            signature(**inputs)
            times.append(1000 * (time.perf_counter() - start))
        median, slow = np.percentile(times[10:], [50, 99])
        print(f"  {name:<10} median {median:.2f} ms, 99th percentile {slow:.2f} ms")


def main(seeds: int = 5, calls: int = 300, larger: int = 10) -> None:
    """A zero for `seeds` or `calls` leaves out the accuracy or the latency."""
    graph = zoo.datasets.load("debian")
    classifier = zoo.NodeClassifier.from_preset("sage_mean_debian")
    if seeds:
        report_accuracy(classifier, graph, seeds)
    if calls:
        for model in classifier, zoo.LinkPredictor.from_preset("sage_mean_link_debian"):
            for count in sorted({1, larger}):
                report_latency(model, copies(graph, count), calls)


if __name__ == "__main__":
    typer.run(main)
