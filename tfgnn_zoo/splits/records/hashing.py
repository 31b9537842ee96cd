"""64-bit hashes of ids, feature rows, neighbourhoods, labels and edges. Saved models hold their values."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tfgnn_zoo.graph import Graph, Labelled, ranges

_REFINEMENT_ROUNDS = 3
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def mix_bits(values: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(values.ravel()).reshape(values.shape)


def combine_hashes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Hashes ordered pairs."""
    return mix_bits(first * _ODD_MULTIPLIER + second)


def sum_hashes(hashes: np.ndarray) -> int:
    """Returns a digest that does not depend on the order of `hashes`."""
    return int(hashes.sum(dtype=np.uint64))


def hash_text(values: Any) -> np.ndarray:
    """Hashes values as text, in which the ids 1 and "1" are equal."""
    text = pd.Index(values, tupleize_cols=False).astype(str).to_numpy(object, na_value="")
    return pd.util.hash_array(text, categorize=False)


def hash_features(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """Hashes the features of `rows`. The dense and the sparse form of a matrix give the same hashes."""
    features, hashes = graph.features, np.zeros(len(rows), np.uint64)
    if isinstance(features, pd.DataFrame):
        for name, column in features.iloc[rows].items():
            hashes += combine_hashes(hash_text([name]), _hash_column(column))
    elif features is not None:
        hashes = _hash_matrix(features, rows)
    return mix_bits(hashes + np.uint64(1))


def hash_neighborhoods(graph: Graph, use_features: bool) -> np.ndarray:
    """Returns Weisfeiler-Lehman colours, which depend on no id and on no order of the nodes."""
    nodes = np.arange(graph.num_nodes)
    colors = hash_features(graph, nodes) if use_features else mix_bits(np.ones_like(nodes))
    for _ in range(_REFINEMENT_ROUNDS):
        colors = combine_hashes(colors, sum_by_row(colors[graph.adjacency.indices], graph.adjacency.indptr))
    return colors


def hash_labels(data: Labelled, rows: np.ndarray) -> np.ndarray:
    """Hashes the labels of `rows`, by class name where there are names."""
    labels = np.asarray(data.labels)
    if labels.dtype.kind == "i" and data.class_names:
        return hash_text(list(data.class_names))[labels[rows]]
    cells = _hash_numbers(labels.reshape(len(labels), -1)[rows])
    return combine_hashes(cells, np.arange(cells.shape[1], dtype=np.uint64)).sum(axis=1)


def hash_pairs(source_hashes: np.ndarray, target_hashes: np.ndarray) -> np.ndarray:
    """Hashes unordered pairs of nodes. Training on an edge also reveals its reverse."""
    return mix_bits(source_hashes + target_hashes)


def digest_edges(graph: Graph, node_hashes: np.ndarray) -> int:
    """Returns a digest of the edges, whatever the order of the nodes, without copying them all."""
    chunks = (
        combine_hashes(node_hashes[source], node_hashes[target]) for source, target in iterate_edges(graph)
    )
    return sum(map(sum_hashes, chunks)) % 2**64


def iterate_edges(graph: Graph) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields sources and targets a chunk at a time. An undirected edge is yielded in both directions."""
    offsets, lengths = graph.adjacency.indptr, np.diff(graph.adjacency.indptr)
    for rows in ranges.chunks(lengths):
        sources = graph.adjacency.indices[offsets[rows.start] : offsets[rows.stop]]
        yield sources, np.repeat(np.arange(rows.start, rows.stop), lengths[rows])


def sum_by_row(hashes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Sums each run `hashes[offsets[i]:offsets[i + 1]]`, modulo 2**64."""
    return np.diff(np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])[offsets])


def find_hashes(sorted_hashes: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Returns a mask of the `hashes` that are in `sorted_hashes`."""
    return ranges.find(sorted_hashes, hashes)[0]


def encode_fields(record: Any) -> dict[str, Any]:
    """Returns a dataclass's fields with its arrays as base64: Keras takes minutes over a million numbers."""
    return {
        name: base64.b64encode(value.astype("<u8").tobytes()).decode()
        if isinstance(value, np.ndarray)
        else value
        for name, value in vars(record).items()
    }


def decode_hashes(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text, validate=True), "<u8")


def _hash_column(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return _hash_numbers(column.to_numpy(np.float64, na_value=np.nan))
    if pd.api.types.is_datetime64_any_dtype(column):
        return mix_bits(column.dt.as_unit("us").to_numpy("datetime64[us]").view(np.int64))
    cells = column.to_numpy(object)
    return hash_text([repr(list(cell)) if isinstance(cell, list | np.ndarray) else cell for cell in cells])


def _hash_numbers(values: np.ndarray) -> np.ndarray:
    """Hashes each number. Every NaN has one hash, and so do 0.0 and -0.0."""
    return mix_bits(np.where(np.isnan(values), np.nan, values.astype(np.float64) + 0.0))


def _hash_matrix(matrix: Any, rows: np.ndarray) -> np.ndarray:
    """Returns a random linear function of each row's bits, to which a zero adds nothing."""
    multipliers = mix_bits(np.arange(1, matrix.shape[1] + 1)) | np.uint64(1)
    lengths = np.diff(matrix.indptr)[rows] if sp.issparse(matrix) else np.full(len(rows), matrix.shape[1])
    hashes = np.zeros(len(rows), np.uint64)
    for chunk in ranges.chunks(lengths + 1):
        block = matrix[rows[chunk]]
        if sp.issparse(block):
            hashes[chunk] = sum_by_row(_get_bits(block.data) * multipliers[block.indices], block.indptr)
        else:
            hashes[chunk] = _get_bits(block) @ multipliers
    return hashes


def _get_bits(values: np.ndarray) -> np.ndarray:
    # Adding zero turns -0.0 into 0.0. The shift fills the low bits, which are zero in round numbers.
    bits = (np.asarray(values, np.float32) + np.float32(0)).view(np.uint32)
    return (bits ^ bits >> 16).astype(np.uint64)
