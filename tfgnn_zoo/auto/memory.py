"""How much memory there is, and about how much a whole graph takes to train on or to score."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import scipy.sparse as sp

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.tables.kinds import infer_kind

OVERRIDE = "TFGNN_ZOO_MEMORY_GB"
_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By controller, for versions 2 and 1: the limit's file, and the entry for memory that cannot be reclaimed.
_GROUP_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}

# Rounded up from what benchmarks/full_graph_memory.py measures.
_EDGE_BYTES = 140  # For each hop, which has its own block, normalised and transposed.
_FEATURE_COPIES = 8
_HIDDEN_COPIES = 24
_OUTPUT_COPIES = 10  # Logits, probabilities, their gradients, and what the loss and the metrics copy.
_BYTES_PER_CHARACTER = 25  # Tokenising holds several string tensors with an element for each word.
_NEGLIGIBLE_BYTES = 50e6  # Less than TensorFlow takes to trace one recipe.


def available() -> float:
    """Returns the bytes that this process can still take: the machine's, or its container's if fewer."""
    if OVERRIDE not in os.environ:
        return min([psutil.virtual_memory().available, *_room_in_control_groups()])
    with suppress(ValueError):
        if 0 < (gigabytes := float(os.environ[OVERRIDE])) < math.inf:
            return gigabytes * 1e9
    raise ValueError(f"{OVERRIDE} must be a number of gigabytes above zero, not {os.environ[OVERRIDE]!r}.")


def to_train(graph: Graph, width: int, hops: int) -> float:
    """Returns the bytes that one of `train`'s recipes takes on the whole graph, given its layers' width."""
    return max(hops, 1) * _EDGE_BYTES * graph.adjacency.nnz + graph.num_nodes * per_training_node(
        graph, width
    )


def per_training_node(graph: Graph, width: int) -> float:
    return _FEATURE_COPIES * _feature_bytes(graph) / graph.num_nodes + _HIDDEN_COPIES * 4 * width


def estimate_output_bytes(row_count: int, output_count: int) -> float:
    """Returns the bytes that a loss or the metrics take on the outputs of `row_count` rows."""
    return _OUTPUT_COPIES * 4 * row_count * output_count


def estimate_known_label_bytes(row_count: int, output_count: int) -> float:
    """Returns the bytes that known labels take as dense input columns of `row_count` nodes."""
    return _FEATURE_COPIES * 4 * row_count * (output_count + 1)


def exceeds_available(byte_count: float) -> bool:
    return byte_count > max(available(), _NEGLIGIBLE_BYTES)


def check_outputs_fit(row_count: int, output_count: int) -> None:
    """Refuses a held-out split whose predictions do not fit: they are held whole, even with sampling."""
    if exceeds_available(byte_count := estimate_output_bytes(row_count, output_count)):
        raise ValueError(
            f"Scoring {row_count:,} held-out nodes on {output_count:,} classes or targets takes about "
            f"{byte_count / 1e9:.3g} GB, but {available() / 1e9:.3g} GB is available. Merge rare classes, "
            f"pass a split with fewer validation and test nodes, or raise {OVERRIDE}."
        )


def check_text_fits(graph: Graph) -> None:
    """Refuses text that cannot be tokenised in memory: that is done for whole columns, even with sampling."""
    if not isinstance(graph.features, pd.DataFrame):
        return
    columns = {name: column for name, column in graph.features.items() if infer_kind(column) == "text"}
    lengths = {name: int(column.astype(str).str.len().sum()) for name, column in columns.items()}
    if exceeds_available(byte_count := _BYTES_PER_CHARACTER * sum(lengths.values())):
        raise ValueError(
            f"Tokenising {sum(lengths.values()):,} characters of text takes about {byte_count / 1e9:.3g} GB, "
            f"but {available() / 1e9:.3g} GB is available. Truncate or ignore the column "
            f"{max(lengths, key=lengths.__getitem__)!r}, or raise {OVERRIDE}."
        )


def to_read_edges(graph: Graph) -> float:
    """Returns the bytes that it takes to hold all the edges and features as tensors, and pass over them."""
    return _EDGE_BYTES * graph.adjacency.nnz + _FEATURE_COPIES / 2 * _feature_bytes(graph)


def to_score(graph: Graph, width: int) -> float:
    """Returns the bytes of a forward pass of any encoder this wide. Some hold a vector for each edge."""
    return to_read_edges(graph) + 4 * width * (graph.adjacency.nnz + _HIDDEN_COPIES / 4 * graph.num_nodes)


def to_propagate(graph: Graph, columns: int) -> float:
    """Returns the bytes of the label propagation baseline, which works in float64."""
    return _EDGE_BYTES / 2 * graph.adjacency.nnz + 4 * 8 * (columns + 1) * graph.num_nodes


def shortfall(needed: float) -> str | None:
    """Returns a sentence that says so, if this many bytes do not fit."""
    if needed <= (room := available()):
        return None
    return f"The whole graph would take about {needed / 1e9:.3g} GB, and {room / 1e9:.3g} GB is available."


def _feature_bytes(graph: Graph) -> int:
    features = graph.features
    if isinstance(features, pd.DataFrame):
        return 2 * int(features.memory_usage(deep=True).sum())  # A word's entry is longer than the word.
    if features is None:
        return 0
    return 20 * features.nnz if sp.issparse(features) else features.nbytes  # type: ignore[union-attr]


def _room_in_control_groups() -> Iterator[int]:
    """psutil reports the host's memory, even inside a container. Any enclosing group may set a limit."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        (limit, held), own = _GROUP_FILES[controller], Path(path.lstrip("/"))
        for group in (_GROUPS / controller / part for part in (own, *own.parents)):
            with suppress(OSError, ValueError, KeyError):  # It is not mounted, or its limit is "max".
                entries = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                yield max(int((group / limit).read_text()) - int(entries[held]), 0)
