"""Runs of consecutive positions, such as the rows of a CSR matrix, without a loop over the runs."""

import itertools
from collections.abc import Iterator

import numpy as np

# About 100 MB of temporary arrays.
CHUNK_SIZE = 2**21


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Returns where each run starts when they are laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def positions_in(offsets: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the positions in the chosen runs, end to end, and each chosen run's length."""
    lengths = offsets[runs + 1] - offsets[runs]
    ends = offsets_of(lengths)
    return np.arange(ends[-1]) + np.repeat(offsets[runs] - ends[:-1], lengths), lengths


def chunks(lengths: np.ndarray) -> Iterator[slice]:
    """Yields slices of the runs, each with at most `CHUNK_SIZE` positions besides its last run."""
    starts = np.flatnonzero(np.diff(offsets_of(lengths)[:-1] // CHUNK_SIZE, prepend=-1))
    return itertools.starmap(slice, itertools.pairwise([*starts, len(lengths)]))


def stable_order(rows: np.ndarray) -> np.ndarray:
    """Returns a stable argsort of row numbers, by way of NumPy's much faster plain sort."""
    return np.sort(rows.astype(np.int64) << 32 | np.arange(len(rows))) & 0xFFFFFFFF


def find(sorted_keys: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns which `keys` are among `sorted_keys`, as a mask, and where those are."""
    places = np.searchsorted(sorted_keys, keys)
    found = places < len(sorted_keys)
    found[found] = sorted_keys[places[found]] == keys[found]
    return found, places[found]
