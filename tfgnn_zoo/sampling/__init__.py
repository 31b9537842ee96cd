"""Seeded random draws from a graph. A `seed` is a number, or a NumPy generator to go on drawing from."""

from tfgnn_zoo.sampling.blocks import NeighborSampler
from tfgnn_zoo.sampling.negatives import NegativeSampler, by_degree
from tfgnn_zoo.sampling.random_walks import walk_partners, walks
from tfgnn_zoo.sampling.subgraphs import KHop, RandomWalks

__all__ = [
    "KHop",
    "NegativeSampler",
    "NeighborSampler",
    "RandomWalks",
    "by_degree",
    "walk_partners",
    "walks",
]
