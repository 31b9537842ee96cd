"""Tasks on the nodes of one graph that can also be trained and run a batch at a time."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import tensorflow as tf
from numpy.typing import ArrayLike

from tfgnn_zoo import ops
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.graph.adjacency import as_rows
from tfgnn_zoo.tasks.batches import BATCH_SIZE, Batching, prefetched, slices
from tfgnn_zoo.tasks.layerwise import LayerByLayer, has_layers, stacked
from tfgnn_zoo.tasks.reading import GraphReader
from tfgnn_zoo.tasks.task import Task

SAMPLING_OPTIONS = ("batch_size", "fanouts", "subgraphs")
_EXACT_BATCH_SIZE = 4096


class BatchedTask(Task):
    """Adds these arguments. Without any of them, a method runs on the whole graph at once.

    Args:
        batch_size: To `fit`, the seeds of a step, 1024 by default. To `predict`, `embed` and `evaluate`, the
            nodes that a layer computes at a time; the result is that of the whole graph.
        fanouts: To `fit`, the neighbours to draw at each hop, the seeds' own first, or one number for every
            hop. `None`, the default, is all of them.
        subgraphs: Runs any encoder on the subgraph that this chooses around each batch of seeds, such as
            `sampling.KHop(2)`. It sees nothing outside, so predictions need not be those of the whole graph.
        nodes: To `predict` and `embed`, the rows to return. Only the nodes that can reach them are read.

    Attributes:
        scoring_batch_size: If set, whatever scores a graph goes in batches of this size unless told another.
            `zoo.train` sets it for a graph that does not fit in memory. It is not saved.
    """

    scoring_batch_size: int | None = None

    fit_options: ClassVar[tuple[str, ...]] = SAMPLING_OPTIONS
    evaluate_options: ClassVar[tuple[str, ...]] = ("batch_size", "subgraphs")
    predict_options: ClassVar[tuple[str, ...]] = ("nodes", *evaluate_options)

    def from_vectors(self, vectors: tf.Tensor) -> tf.Tensor:
        """Returns what `predict` gives for nodes, from their vectors."""
        return self.as_embedding(vectors)

    def as_embedding(self, vectors: tf.Tensor) -> tf.Tensor:
        """Returns what `embed` gives for nodes, from their vectors."""
        return ops.widen(vectors)

    def predict_graph(self, data: Graph, **options: Any) -> np.ndarray:
        if not (options := self.scoring_options(options)):
            return super().predict_graph(data)
        return self._in_batches("from vectors", self.from_vectors, data, **options)

    def embed(self, graph: Graph, **options: Any) -> np.ndarray:
        """Returns the encoder's output, a row per node in the graph's order, or for each of `nodes`."""
        if not (
            options := self.scoring_options(self._options("embed", options, BatchedTask.predict_options))
        ):
            return super().embed(graph)
        return self._in_batches("as embedding", self.as_embedding, graph, **options)

    def batching(self, **options: Any) -> Batching:
        """Checks the sampling arguments of `fit` against the model."""
        batching = Batching.of(self.hops_needed(training=False), **options)
        if batching.subgraphs is None and (layers := self.edge_readers(augments=True)):
            raise ValueError(
                f"{type(layers[0]).__name__} needs a square adjacency, which neighbour sampling does not "
                "give. Sampling leaves edges out already, so remove it, or train on "
                "subgraphs=zoo.sampling.KHop([15, 10])."
            )
        return batching

    def scoring_options(self, options: dict[str, Any]) -> dict[str, Any]:
        """Returns the options of a method that scores a graph, with `scoring_batch_size` filled in."""
        return {"batch_size": self.scoring_batch_size} | options if self.scoring_batch_size else options

    def validation_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Validates exactly, in batches, unless the encoder can be run on nothing but subgraphs."""
        if not any(name in options for name in SAMPLING_OPTIONS):
            return {}
        size = options.get("batch_size", BATCH_SIZE)
        if self.hops_needed(training=False) is None:
            return {"batch_size": size, "subgraphs": options.get("subgraphs")}
        return {"batch_size": max(size, _EXACT_BATCH_SIZE) if has_layers(self.encoder) else size}

    def vector_batches(
        self, reader: GraphReader, rows: np.ndarray, batch_size: int | None = None, subgraphs: Any = None
    ) -> Callable[[], Iterator[tf.Tensor]]:
        """Returns a function that yields the vectors of distinct `rows`, in order, at the current weights."""
        batching = Batching.of(self.hops_needed(training=False), batch_size, subgraphs=subgraphs)
        if subgraphs is None and has_layers(self.encoder):
            return LayerByLayer(self, reader, rows, batch_size or _EXACT_BATCH_SIZE).__iter__
        parts = slices(rows, batching.size)

        def batches() -> Iterator[tf.Tensor]:
            run, rng = self.traced("batch", lambda inputs, _: self.encode(*inputs)), np.random.default_rng(0)
            drawn = prefetched(lambda seeds: reader.inputs(batching.draw(reader.sampler, seeds, rng)), parts)
            return (run(inputs)[: len(seeds)] for inputs, seeds in zip(drawn, parts, strict=True))

        return batches

    def _is_graph_data(self, data: Any) -> bool:
        if hasattr(data, "is_sampled"):  # Keras's own loops would match neither its ids nor its classes.
            raise ValueError(
                f"sampled_dataset is for a Keras model of your own. A {type(self).__name__} takes the graph "
                "itself, with batch_size and fanouts or subgraphs."
            )
        return super()._is_graph_data(data)

    def _in_batches(
        self, name: str, finish: Callable, graph: Graph, nodes: ArrayLike | None = None, **options: Any
    ) -> np.ndarray:
        reader = GraphReader(self, graph, few=nodes is not None)
        places, rows = slice(None), np.arange(graph.num_nodes if nodes is None else 0)
        if nodes is not None:
            wanted = as_rows(nodes, graph.num_nodes, "nodes")
            if wanted.ndim != 1 or not wanted.size:
                raise ValueError(f"nodes must list one or more rows, but its shape is {wanted.shape}.")
            places, rows = pd.factorize(wanted)
        run = self.traced(name, lambda vectors, _: finish(vectors))
        return stacked(map(run, self.vector_batches(reader, rows, **options)()), len(rows))[places]
