"""Splits of a graph's edges, for link prediction."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tfgnn_zoo.graph import Graph, ranges
from tfgnn_zoo.graph.adjacency import as_rows
from tfgnn_zoo.graph.node_data import read_only
from tfgnn_zoo.sampling import NegativeSampler
from tfgnn_zoo.splits.cutting import cut, shuffle

HELD_OUT = ("validation", "test")
EdgeTimes = tuple[ArrayLike, ArrayLike, ArrayLike]


class Ranking(NamedTuple):
    """Held-out edges and the negatives that each is ranked against, for MRR.

    Attributes:
        positives: `[edges, 2]`. Edges whose source is linked to everything have no rivals and are left out.
        sources: `[sources]`, each distinct source once.
        targets: `[sources, count]`, nodes that the source has no edge to.
        source_index: `[edges]`, each positive's row in `sources` and `targets`.
    """

    positives: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    source_index: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class EdgeSplit:
    """A graph's edges in three parts. Make one with `splits.edges`.

    Attributes:
        graph: The whole graph. Training must not look at it.
        train_graph: The same nodes with the training edges and every self loop, and their weights.
        train, validation, test: `[count, 2]` rows of source and target, without self loops. An undirected
            edge is listed once.
        validation_fraction, test_fraction, seed, by_time: How the split was made.
        places: Each node's place in the order of the ids, which the split depends on instead of its row.
    """

    graph: Graph
    train_graph: Graph
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    validation_fraction: float
    test_fraction: float
    seed: int
    by_time: bool
    places: np.ndarray

    @property
    def settings(self) -> Mapping[str, Any]:
        """The arguments of `splits.edges` that make this split again, given the same times if it had any."""
        return MappingProxyType(
            {"validation": self.validation_fraction, "test": self.test_fraction, "seed": self.seed}
        )

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 of the validation and test edges, and of the graph's size and direction."""
        size = self.graph.num_nodes
        numbers = [np.array([size, self.graph.directed, len(self.validation)])]
        # As places, and sorted, so that the order of the nodes does not matter.
        for pairs in (self.places[self.validation], self.places[self.test]):
            if not self.graph.directed and self.graph.node_types is None:
                pairs.sort(axis=1)
            target, source = np.divmod(np.sort(pairs[:, 1] * size + pairs[:, 0]), size)
            numbers.append(np.column_stack([source, target]).ravel())
        return hashlib.sha256(np.concatenate(numbers).astype("<i8").tobytes()).hexdigest()

    def positives(self, split: str) -> np.ndarray:
        """Returns the edges of `"validation"` or `"test"`, refusing a part that has none."""
        if split not in HELD_OUT:
            raise ValueError(f"Edges are evaluated on 'validation' or 'test', not {split!r}.")
        pairs = getattr(self, split)
        if not len(pairs):
            raise ValueError(
                f"The split has no {split} edges. Make it with splits.edges(graph, {split}=0.1)."
            )
        return pairs

    def negatives(self, split: str) -> np.ndarray:
        """Returns `[count, 2]` non-edges, as many as the part has edges and the same on every call.

        Test negatives are non-edges of the whole graph. Validation negatives are drawn without knowing
        the test edges, so one may happen to be a test edge.
        """
        count = len(self.positives(split))
        return self._sampler(split).pairs(count, self._rng(split, stream=0))

    def ranking(self, split: str, count: int = 500) -> Ranking:
        """Returns the part's edges with `count` negative targets per source, drawn as in `negatives`."""
        positives, sampler = self.positives(split), self._sampler(split)
        positives = positives[sampler.has_targets(positives[:, 0])]
        sources, source_index = np.unique(positives[:, 0], return_inverse=True)
        targets = sampler.targets(sources, count, self._rng(split, stream=1))
        return Ranking(positives, sources, targets, source_index)

    def _sampler(self, split: str) -> NegativeSampler:
        if split == "test":
            return NegativeSampler(self.graph)
        return NegativeSampler(self.train_graph.with_edges(*np.vstack([self.train, self.validation]).T))

    def _rng(self, split: str, stream: int) -> np.random.Generator:
        # Spawned, so that these draws are unrelated to those of a training run with the same seed.
        return np.random.default_rng(
            np.random.SeedSequence(self.seed, spawn_key=(HELD_OUT.index(split), stream))
        )

    def __repr__(self) -> str:
        return (
            f"EdgeSplit(train={len(self.train)}, validation={len(self.validation)}, test={len(self.test)}, "
            f"seed={self.seed}, by_time={self.by_time})"
        )


def edges(
    graph: Graph, validation: float = 0.05, test: float = 0.10, seed: int = 0, time: EdgeTimes | None = None
) -> EdgeSplit:
    """Holds out edges for validation and testing, hiding each in both directions.

    The same edges are held out whatever the order of the nodes, so long as they keep their ids.

    Args:
        graph: The graph. If it is directed, `(u, v)` and `(v, u)` land in the same part.
        validation: The fraction of the linked pairs of nodes to validate on. Self loops are never held out.
        test: The fraction to test on.
        seed: Fixes the split and its evaluation negatives.
        time: `(source, target, time)`, three lists in any order of edges, to test on the newest edges and
            validate on the next newest. Sources and targets are rows, and times are numbers or datetimes.
            A pair listed more than once, either way round, dates from its first time. The seed breaks ties.
    """
    return split_in_order(graph, id_places(graph), validation, test, seed, time)


def split_in_order(
    graph: Graph, places: np.ndarray, validation: float, test: float, seed: int, time: EdgeTimes | None = None
) -> EdgeSplit:
    """`edges`, given each node's place in the order that the shuffle starts from."""
    source, target, weight = graph.edges()
    is_loop = source == target
    pairs = np.column_stack([source, target])[~is_loop]
    links, link_of_pair = np.unique(_link_keys(source, target, places)[~is_loop], return_inverse=True)
    order = shuffle(len(links), seed)
    if time is not None:
        order = order[np.argsort(_first_times(graph, places, links, time)[order], kind="stable")]
    part_of_link = np.empty(len(links), np.int8)
    for number, members in enumerate(cut(order, validation, test, "linked pairs of nodes")):
        part_of_link[members] = number
    part_of_pair = part_of_link[link_of_pair]

    visible = is_loop.copy()
    visible[~is_loop] = part_of_pair == 0
    train_pairs, validation_pairs, test_pairs = (read_only(pairs[part_of_pair == n]) for n in range(3))
    return EdgeSplit(
        graph=graph,
        train_graph=graph.with_edges(source[visible], target[visible], weight[visible]),
        train=train_pairs,
        validation=validation_pairs,
        test=test_pairs,
        validation_fraction=float(validation),
        test_fraction=float(test),
        seed=int(seed),
        by_time=time is not None,
        places=read_only(places),
    )


def id_places(graph: Graph) -> np.ndarray:
    """Returns each node's place among the sorted ids. Whole numbers sort by value, even as text."""
    keys = [graph.ids]
    if graph.ids.dtype.kind not in "iu" or graph.ids.min() < 0:
        text = pd.Index(graph.ids, tupleize_cols=False).astype(str)
        keys = [text.factorize(sort=True)[0], *([text.str.len()] if text.str.isdigit().all() else [])]
    places = np.empty(graph.num_nodes, np.int64)
    places[np.lexsort(keys)] = np.arange(graph.num_nodes)
    return places


def _link_keys(source: np.ndarray, target: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Returns one number per pair of nodes, the same either way round."""
    source, target = places[source], places[target]
    return np.maximum(source, target) * len(places) + np.minimum(source, target)


def _first_times(graph: Graph, places: np.ndarray, links: np.ndarray, time: EdgeTimes) -> np.ndarray:
    """Returns the rank of each link's first time."""
    if len(time) != 3 or np.ndim(time[0]) != 1 or len({np.shape(column) for column in time}) > 1:
        raise ValueError(
            "time must be (source, target, time), three lists of one length. Times alone cannot be matched "
            "to edges, because a graph sorts its edges and merges repeats."
        )
    source, target = (as_rows(time[n], graph.num_nodes, f"time[{n}]") for n in range(2))
    times = pd.Series(time[2]).infer_objects()
    if times.dtype.kind not in "iufMm":
        raise ValueError(f"Times must be numbers or datetimes, not {times.dtype}. Try pandas.to_datetime.")
    ranks, distinct = pd.factorize(times, sort=True)
    dated = ranks >= 0
    found, positions = ranges.find(links, _link_keys(source[dated], target[dated], places))
    first = np.full(len(links), len(distinct))
    np.minimum.at(first, positions, ranks[dated][found])
    undated = links[first == len(distinct)]
    if undated.size:
        later, earlier = graph.ids[np.argsort(places)[list(divmod(undated[0], graph.num_nodes))]]
        raise ValueError(
            f"The edge between {earlier} and {later} has no time ({undated.size} in all have none). "
            "Give each edge a time, or leave it out of the graph."
        )
    return first
