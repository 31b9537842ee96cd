"""The graphs and architectures that are timed. It needs only NumPy and SciPy, so every side can import it."""

import time
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

MODELS = ("gcn", "sage_mean", "gat")
ALL_MODELS = ("gcn", "cheb", "sage_mean", "sage_pool", "sage_lstm", "gat")
DROPOUT, LEARNING_RATE = 0.5, 0.01
CHEBYSHEV_ORDER, MAX_NEIGHBORS = 2, 32
GRAPHS_PER_BATCH = 32
LINK_WIDTH, LINK_SHARE, MAX_LINKS, LINK_VALIDATION = 64, 1 / 3, 2**15, 0.05


@dataclass(frozen=True)
class Architecture:
    """Graph layers of the given widths (per head), each followed by ReLU and dropout.

    With `head`, a linear layer then gives the logits. Otherwise one more graph layer, of one head, does.
    `inner` is the width of GraphSAGE's pool or LSTM.
    """

    widths: tuple[int, ...]
    heads: int = 1
    head: bool = False
    inner: int = 32

    def layers(self, outputs: int) -> list[tuple[int, int]]:
        """Returns each graph layer's units and heads."""
        return [(units, self.heads) for units in self.widths] + ([] if self.head else [(outputs, 1)])


def uniform(model: str, width: int, depth: int, head: bool) -> Architecture:
    heads = 4 if model.startswith("gat") else 1
    return Architecture((width // heads,) * depth, heads, head, inner=width)


def architecture(model: str, graph: str, width: int = 0) -> Architecture:
    if width:
        return uniform(model, width, 2, head=True)
    if graph.startswith("random"):
        if model == "sage_lstm":  # PyG pads every node to 32 neighbours, which leaves room for no more.
            return Architecture((32,), head=True, inner=16)
        return uniform(model, 128, 3, head=True)
    if model.startswith("gat"):
        return Architecture((8,), 8)
    return Architecture((64,) if model.startswith("sage") else (16,))


def link_architecture(model: str) -> Architecture:
    return uniform(model, LINK_WIDTH, 1, head=False)


def power_law_edges(nodes: int, edges: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Returns distinct undirected edges whose degrees have a power-law tail of exponent about 2.4."""
    rng = np.random.default_rng(seed)
    chances = rng.permutation((np.arange(nodes) + 10.0) ** -0.7)
    ends = np.sort(rng.choice(nodes, (edges + edges // 10, 2), p=chances / chances.sum()), axis=1)
    keys = rng.permutation(np.unique((ends @ [nodes, 1])[ends[:, 0] != ends[:, 1]]))[:edges]
    return keys // nodes, keys % nodes


def random_graph(scale: float = 1.0) -> dict:
    """Returns a graph of ogbn-arxiv's size, times `scale`, with its shares of labelled nodes."""
    nodes, rng = round(169_343 * scale), np.random.default_rng(1)
    source, target = power_law_edges(nodes, round(1_200_000 * scale))
    one_way = sp.csr_array((np.ones(len(source), np.float32), (target, source)), shape=(nodes, nodes))
    train, validation, _ = np.split(rng.permutation(nodes), [round(0.54 * nodes), round(0.72 * nodes)])
    return {
        "adjacency": one_way + one_way.T,
        "features": rng.standard_normal((nodes, 128), np.float32),
        "labels": rng.integers(40, size=nodes),
        "train": np.sort(train),
        "validation": np.sort(validation),
    }


def program_inputs(scale: float) -> list[np.ndarray]:
    """Returns the random graph as `[target, source]` indices, features and labels."""
    graph = random_graph(scale)
    return [np.stack(graph["adjacency"].nonzero(), 1).astype(np.int64), graph["features"], graph["labels"]]


def save_graph(file, graph: dict) -> None:
    arrays = {}
    for name, value in graph.items():
        parts = ("data", "indices", "indptr", "shape") if sp.issparse(value) else ()
        arrays |= {f"{name}.{part}": getattr(value, part) for part in parts} or {name: value}
    np.savez(file, **arrays)


def load_graph(path) -> dict:
    graph = dict(np.load(path))
    for name in [key.removesuffix(".shape") for key in graph if key.endswith(".shape")]:
        parts = tuple(graph.pop(f"{name}.{part}") for part in ("data", "indices", "indptr"))
        graph[name] = sp.csr_array(parts, shape=tuple(graph.pop(f"{name}.shape")))
    return graph


def dense(features) -> np.ndarray:
    return features.toarray() if sp.issparse(features) else features


def count_classes(graph: dict) -> int:
    return int(graph["labels"].max()) + 1


def listed_edges(graph: dict) -> np.ndarray:
    """Returns `[2, edges]` sources and targets as a client might send them: once each, in no order."""
    ends = np.stack(sp.triu(graph["adjacency"], 1).nonzero()).astype(np.int64)
    return np.ascontiguousarray(np.random.default_rng(0).permutation(ends, axis=1))


class Stopwatch:
    """Times repeats after the warm-up: at least 3 and until the time is spent, or fewer if they are slow."""

    SLOW_SECONDS = 1.5

    def __init__(self, seconds: float = 1.0, warm_up: int = 2) -> None:
        self.seconds, self.warm_up, self.marks = seconds, warm_up, [time.perf_counter()]

    def lap(self) -> bool:
        """Ends a repeat, and returns whether that was enough."""
        self.marks.append(time.perf_counter())
        timed = self.marks[self.warm_up :]
        needed = self.seconds if len(timed) > 3 else max(self.seconds, self.SLOW_SECONDS)
        return len(timed) > 1 and timed[-1] - timed[0] > needed

    @property
    def median(self) -> float:
        return float(np.median(np.diff(self.marks[self.warm_up :])))


def median_seconds(function, **options) -> float:
    watch = Stopwatch(**options)
    while True:
        function()
        if watch.lap():
            return watch.median
