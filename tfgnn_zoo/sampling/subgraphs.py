"""Ways to choose the nodes of a subgraph around some seeds."""

from collections.abc import Callable, Sized
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfgnn_zoo import arguments
from tfgnn_zoo.sampling.blocks import Fanouts, NeighborSampler, checked_fanouts

# From a graph's sampler, some seeds and a generator to distinct rows, the seeds first.
ChooseNodes = Callable[[NeighborSampler, np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class KHop:
    """The seeds, and the nodes whose messages reach them within some hops: `KHop(2)`, `KHop([15, 10])`.

    Args:
        hops: Their number or, to sample, how many neighbours a node gets at each.
    """

    hops: int | Fanouts

    def __post_init__(self) -> None:
        self._fanouts()

    def __call__(self, sampler: NeighborSampler, seeds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.concatenate(sampler.rings(seeds, self._fanouts(), rng))

    def _fanouts(self) -> Fanouts:
        if isinstance(self.hops, Sized):
            return checked_fanouts(self.hops)
        return [None] * arguments.positive("hops", self.hops)


@dataclass(frozen=True)
class RandomWalks:
    """The seeds, and the nodes that short walks from them visit, as in GraphSAINT (arXiv:1907.04931).

    A step goes to one of the nodes that send to the current one, uniformly. A walk ends when it meets a seed,
    which has walks of its own, so none crosses an edge that a link batch hides.

    Args:
        length: The steps of a walk.
        count: The walks from each seed.
    """

    length: int = 2
    count: int = 5

    def __post_init__(self) -> None:
        arguments.positive("length", self.length)
        arguments.positive("count", self.count)

    def __call__(self, sampler: NeighborSampler, seeds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        visited, nodes = [seeds], np.repeat(seeds, self.count)
        for _ in range(self.length):
            edges = sampler.edges_into(nodes, 1, rng)
            moved = edges.indices != np.repeat(nodes, np.diff(edges.indptr))
            nodes = edges.indices[moved & ~np.isin(edges.indices, seeds, kind="sort")]
            visited.append(nodes)
        return pd.unique(np.concatenate(visited))
