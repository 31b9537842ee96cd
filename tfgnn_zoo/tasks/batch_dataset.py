"""The samplers as a `tf.data.Dataset`, for Keras's own `fit` and for training loops of your own."""

import math
from collections.abc import Sized
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from tfgnn_zoo import tensors
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.sampling.blocks import Fanouts, HostBlock, NeighborSampler
from tfgnn_zoo.sampling.subgraphs import ChooseNodes
from tfgnn_zoo.tasks.batches import BATCH_SIZE, Batching, slices
from tfgnn_zoo.tasks.tracing import specs_of


def sampled_dataset(
    graph: Graph,
    batch_size: int = BATCH_SIZE,
    fanouts: Fanouts | None = None,
    *,
    subgraphs: ChooseNodes | None = None,
    split: str | None = None,
    shuffle: bool = True,
    seed: int = 0,
) -> tf.data.Dataset:
    """Returns batches of seed nodes with what is drawn around them. Each pass draws anew.

    With `fanouts`, a batch is `((features, blocks), labels)`: an `ops.Block` for each hop, to give the layers
    in order, and a label per seed. With `subgraphs`, it is `((features, adjacency), labels, sample_weight)`:
    a square `tf.SparseTensor` and a row per node, weighted so that the loss is the mean over the seeds, which
    come first. No other node's label is in it. Of a graph without labels, a batch is the inputs alone.

    Args:
        fanouts, subgraphs: As in a task's `fit`. Pass one of them.
        split: The part whose labelled nodes are the seeds; `"train"` by default, if the graph has a split.
        shuffle: Whether each pass takes the seeds in a fresh order, or else in the split's.
        seed: Fixes every pass.
    """
    hops = len(fanouts) if isinstance(fanouts, Sized) else 0
    if subgraphs is None and not hops:
        raise ValueError("Pass fanouts, a number for each hop such as [15, 10], or else subgraphs.")
    if isinstance(graph.features, pd.DataFrame):
        raise ValueError(
            "The features are a table. Encode them with zoo.preprocessing.ColumnEncoder and pass "
            "graph.with_features(matrix), or use a task's fit, which does that."
        )
    batching, sampler = Batching.of(hops, batch_size, fanouts, subgraphs), NeighborSampler(graph)
    unlabelled = graph.labels is None and split is None
    rows = np.arange(graph.num_nodes) if unlabelled else tensors.supervised_rows(graph, split)
    if not len(rows):
        raise ValueError(f"No {split or 'training'} row has a label.")

    def make(seeds: np.ndarray, rng: np.random.Generator) -> Any:
        drawn = batching.draw(sampler, seeds, rng)
        if isinstance(drawn, HostBlock):
            nodes, edges = drawn.rows, tensors.to_tensor(drawn.adjacency.sorted_indices())
        else:
            nodes, edges = drawn[0].rows, tuple(map(tensors.to_block, drawn))
        inputs = tensors.gathered(graph.features, nodes), edges
        if graph.labels is None:
            return (inputs,)
        labels = graph.labels[seeds]
        if subgraphs is None:
            return inputs, tf.constant(labels)
        others = [(0, len(nodes) - len(seeds))]
        # Keras divides the loss by all rows, whatever their weights.
        weights = np.pad(np.full(len(seeds), len(nodes) / len(seeds), np.float32), others)
        return (
            inputs,
            tf.constant(np.pad(labels, others + [(0, 0)] * (labels.ndim - 1))),
            tf.constant(weights),
        )

    parent = np.random.default_rng(seed)

    def one_pass() -> Any:
        (rng,) = parent.spawn(1)
        order = rng.permutation(rows) if shuffle else rows
        return (make(seeds, rng) for seeds in slices(order, batching.size))

    (features, edges), *answers = make(rows[:1], np.random.default_rng(0))
    edge_specs = specs_of(edges) if subgraphs is None else tf.SparseTensorSpec([None, None])
    specs = (specs_of(features), edge_specs), *specs_of(answers)
    dataset = tf.data.Dataset.from_generator(one_pass, output_signature=specs)
    steps = math.ceil(len(rows) / batching.size)
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(steps)).prefetch(1)
    dataset.is_sampled = True  # So that a task can refuse it.
    return dataset
