"""Link prediction a batch at a time: the steps of a sampled `fit`, and scoring from vectors on the host."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from tfgnn_zoo import arguments
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.sampling import NegativeSampler
from tfgnn_zoo.splits import EdgeSplit
from tfgnn_zoo.tasks.batches import prefetched
from tfgnn_zoo.tasks.layerwise import stacked
from tfgnn_zoo.tasks.links.pair_batches import PairBatcher
from tfgnn_zoo.tasks.reading import GraphReader
from tfgnn_zoo.tensors import gathered


def sampled_epochs(model: Any, split: EdgeSplit, share: float, **options: Any) -> Callable[[], Iterator[Any]]:
    """Returns a function that yields `(features, blocks, PairBatch, labels)` over every training edge.

    A batch hides its own edges, which are at most `share` of all, and has as many non-edges.
    """
    if layers := model.edge_readers(augments=False):
        raise ValueError(
            f"{type(layers[0]).__name__} would run once, on the whole graph, and give away the edges that a "
            "sampled batch hides. Remove it, or leave out batch_size, fanouts and subgraphs."
        )
    graph, edges, batching = split.train_graph, split.train, model.batching(**options)
    most = max(round(arguments.rate("supervised_share", share) * len(edges)), 1)
    batching = replace(batching, size=min(batching.size, most))
    batcher = PairBatcher(graph, model.decoder)
    reader, negatives = GraphReader(model, graph), NegativeSampler(graph)

    def make(chosen: np.ndarray, rng: np.random.Generator) -> Any:
        count = len(chosen)
        seeds, batch = batcher.batch(np.vstack([edges[chosen], negatives.pairs(count, rng)]), hidden=count)
        blocks = batching.draw(reader.sampler, seeds, rng, hidden=batch.pairs.numpy()[:count])
        return *reader.inputs(blocks, raw=True), batch, tf.repeat([[1.0], [0.0]], count, axis=0)

    return batching.epochs(len(edges), make)


class EncodedPairs:
    """Scores pairs from node vectors that are computed in batches.

    Args:
        model: A built `LinkPredictor`.
        pairs: All those that will be scored, if they are known. Only the nodes that they need are encoded.
        **options: As in `BatchedTask.vector_batches`.
    """

    def __init__(self, model: Any, graph: Graph, pairs: np.ndarray | None = None, **options: Any) -> None:
        model.require_direction(graph)
        self._model, self._batcher = model, PairBatcher(graph, model.decoder)
        needed = np.full(graph.num_nodes, pairs is None)
        if pairs is not None:
            for chunk in self._batcher.chunks(pairs):
                needed[self._batcher.batch(pairs[chunk])[0]] = True
        self._count, self._places = int(needed.sum()), np.cumsum(needed) - 1
        self._encoded = model.vector_batches(GraphReader(model, graph), np.flatnonzero(needed), **options)

    def steps(self, pairs: np.ndarray, labels: np.ndarray) -> Iterator[Any]:
        """Yields what `forward` takes, at the current weights."""
        for vectors, batch, chunk in self._batches(stacked(self._encoded(), self._count), pairs):
            yield vectors, (), batch, tf.constant(labels[chunk, None], tf.float32)

    def scorer(self) -> Callable[[np.ndarray], np.ndarray]:
        """Encodes the nodes once, and returns a function from pairs to logits."""
        model, vectors = self._model, stacked(self._encoded(), self._count)
        run = model.traced("pairs", lambda rows, batch: model.tempered(batch.logits(model.decoder, rows)))
        return lambda pairs: stacked((run(*parts[:2]) for parts in self._batches(vectors, pairs)), len(pairs))

    def _batches(self, vectors: np.ndarray, pairs: np.ndarray) -> Iterator[Any]:
        def make(chunk: slice) -> Any:
            nodes, batch = self._batcher.batch(pairs[chunk])
            return gathered(vectors, self._places[nodes]), batch, chunk

        return prefetched(make, self._batcher.chunks(pairs))
