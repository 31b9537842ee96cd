"""Node tasks on neighbourhoods that were drawn beforehand, such as `interop.Subgraphs` reads from files."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfgnn_zoo import arguments, layers, tensors
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.graph import Graph, Labelled
from tfgnn_zoo.graph.labelled import SPLITS
from tfgnn_zoo.sampling.blocks import HostBlock
from tfgnn_zoo.splits.records import hashing
from tfgnn_zoo.splits.records.overlap import check_overlap
from tfgnn_zoo.splits.records.rows import TrainedRows
from tfgnn_zoo.tasks.loop import Feed, Logs

BATCH_SIZE = 128
# What a neighbourhood cannot tell about its nodes.
STATISTICS = ("row", "degree", "self_loop", "num_sources")
_ADAPTED_SEEDS = 10_000


class SeedBatch(NamedTuple):
    """Some seeds, and what their outputs depend on.

    Attributes:
        ids: The seeds' ids.
        seeds: Their labels. No other node's label leaves the reader.
        nodes: The features of the first block's sources, as a graph without edges.
        blocks: One for each hop. The last one's targets are the seeds.
    """

    ids: np.ndarray
    seeds: Labelled
    nodes: Graph
    blocks: list[HostBlock]


class SeedStream:
    """Seeds with their neighbourhoods, read again on each pass. Its `repr` must tell it from other data.

    Attributes:
        files: Where they are read from.
        hops: How deep the sampler went.
        split: The parts that a seed may be in, or nothing if the graph had no split.
        has_statistics: Whether the nodes carry their rows and degrees in the whole graph.
        directed, weighted: What the whole graph is.
    """

    files: PathLike
    hops: int
    split: tuple[str, ...]
    has_statistics: bool
    directed: bool
    weighted: bool

    def batches(
        self, hops: int, batch_size: int, part: str | None = None, shuffle: bool = False
    ) -> Iterator[SeedBatch]:
        """Yields every seed or, given a `part` of the split or `"all"`, the labelled seeds in it."""
        raise NotImplementedError

    def read_seed_ids(self, part: str) -> Iterator[np.ndarray]:
        """Yields the ids of the seeds that `batches` yields."""
        return (batch.ids for batch in self.batches(1, BATCH_SIZE, part))

    def training_sample(self, limit: int, batch_size: int) -> tuple[Graph, Labelled]:
        """Returns the features of `limit` training seeds and as many other nodes, and the seeds' labels."""
        raise NotImplementedError


def training_feed(model: Any, stream: SeedStream, batch_size: int) -> Feed:
    """Adapts the model. It learns from the training seeds, or from all if the graph had no split."""
    _require_reach(model, stream)
    nodes, seeds = stream.training_sample(_ADAPTED_SEEDS, batch_size)
    model.adapt(nodes)
    model.adapt_labels(seeds, seeds.labelled_rows())
    model.directed, model.weighted = stream.directed, stream.weighted
    return _feed(model, stream, "train" if stream.split else "all", batch_size, shuffle=True)


def scorer(
    model: Any, stream: SeedStream, split: str | None, batch_size: int = BATCH_SIZE
) -> Callable[[], Logs]:
    _require_reach(model, stream)
    part = arguments.one_of("split", split, SPLITS) if split else "all"
    # `fit` asks for thousands, which suits one layer of a graph but not as many whole neighbourhoods.
    return _create_scorer(model, _feed(model, stream, part, min(batch_size, BATCH_SIZE), shuffle=False))


def _create_scorer(model: Any, feed: Feed) -> Callable[[], Logs]:
    run = model.steps.scorer(feed)

    def score() -> Logs:
        logs, labels, predictions = run()
        return logs | model.exact_scores(labels, predictions)

    return score


def record_training(model: Any, stream: SeedStream) -> None:
    """Adds the training seeds to the model's training record, which takes a pass over the stream."""
    id_hashes = _hash_seed_ids(stream, "train" if stream.split else "all")
    model.training_record.add([TrainedRows(np.unique(id_hashes))])


def evaluate(
    model: Any, stream: SeedStream, split: str | None, unrelated: bool, batch_size: int = BATCH_SIZE
) -> Logs:
    """Scores the seeds of `split` that the model was not trained on. Seeds are matched by id alone."""
    _require_reach(model, stream)
    part = arguments.one_of("split", split or "test", SPLITS)
    records = [] if unrelated or part == "train" else model.training_record.rows
    trained = np.sort(np.concatenate([np.zeros(0, np.uint64), *(record.id_hashes for record in records)]))
    part = "all" if not stream.split and split in (None, "train") else part
    is_trained = hashing.find_hashes(trained, _hash_seed_ids(stream, part))
    advice = 'Sample around seeds that were held out, or pass split="train" for the training score.'
    check_overlap(int(is_trained.sum()), len(is_trained), "seeds to score", advice)
    feed = _feed(model, stream, part, min(batch_size, BATCH_SIZE), shuffle=False, excluded_hashes=trained)
    return _create_scorer(model, feed)() | {"row_count": int((~is_trained).sum())}


def predict_batches(
    model: Any, subgraphs: SeedStream, *, batch_size: int = BATCH_SIZE
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Returns an iterator over some seeds' ids and a node task's predictions. The sampler keeps no order."""
    if not isinstance(subgraphs, SeedStream):
        raise ValueError(f"Expected zoo.interop.Subgraphs(files), not a {type(subgraphs).__name__}.")
    if SeedStream not in getattr(model, "data_types", ()):
        raise ValueError(f"Subgraphs are for a NodeClassifier or NodeRegressor, not {type(model).__name__}.")
    _require_reach(model, subgraphs)
    batches = subgraphs.batches(model.encoder.hops, batch_size)
    run = model.traced("subgraphs", lambda _, inputs: model.predictions(model.encode(*inputs)))
    return ((batch.ids, run((), _inputs(model, batch)).numpy()) for batch in batches)


def _feed(
    model: Any,
    stream: SeedStream,
    part: str,
    batch_size: int,
    shuffle: bool,
    excluded_hashes: np.ndarray | None = None,
) -> Feed:
    def batches() -> Iterator[Any]:
        for batch in stream.batches(model.encoder.hops, batch_size, part, shuffle):
            rows = np.arange(len(batch.ids))
            if excluded_hashes is not None:
                rows = rows[~hashing.find_hashes(excluded_hashes, hashing.hash_text(batch.ids))]
            if len(rows):
                selection = () if excluded_hashes is None else tf.constant(rows)
                yield *_inputs(model, batch), selection, (tf.constant(model.labels_of(batch.seeds, rows)),)

    return Feed((), batches)


def _hash_seed_ids(stream: SeedStream, part: str) -> np.ndarray:
    return np.concatenate([hashing.hash_text(ids) for ids in stream.read_seed_ids(part)])


def _inputs(model: Any, batch: SeedBatch) -> tuple[Any, Any]:
    """Returns what `model.encode` takes."""
    preprocess = model.traced("subgraph_features", lambda _, inputs: model.preprocess(*inputs)[0])
    blocks = tuple(map(tensors.to_block, batch.blocks))
    return preprocess((), (model.inputs_of(batch.nodes)[0], blocks[0])), blocks


def _require_reach(model: Any, stream: SeedStream) -> None:
    """Refuses a model whose answers depend on more than the neighbourhoods hold."""
    hops = getattr(model.encoder, "hops", None) or 0
    if needs_graph := [
        *(["known_labels"] if model.known_labels else []),
        *([] if hops else ["an encoder without hops"]),
        *([type(model.lookup).__name__] if model.lookup else []),
        *(type(layer).__name__ for augments in (False, True) for layer in model.edge_readers(augments)),
    ]:
        raise ValueError(
            f"A model with {' and '.join(needs_graph)} needs the whole graph, so it cannot run on sampled "
            "subgraphs. Leave that out, or pass the graph itself."
        )
    if hops > stream.hops:
        raise ValueError(
            f"The encoder sees {hops} hops, but {stream.files} was sampled to {stream.hops}. "
            "Sample again with a fan-out for each hop, or use fewer layers."
        )
    if not stream.has_statistics and not all(
        isinstance(layer, layers.GATConv)
        or (isinstance(layer, layers.SAGEConv) and layer.aggregator in ("mean", "pool"))
        for layer in model.encoder._flatten_layers()
        if isinstance(layer, layers.GraphLayer)
    ):
        raise ValueError(
            f"The encoder needs to know of the whole graph, but the nodes lack the features {STATISTICS}. "
            "Add them as write_sampler_input does, or use GAT, GATv2, or GraphSAGE with 'mean' or 'pool'."
        )
