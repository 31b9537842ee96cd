"""From a dataset's name to its graph."""

from collections.abc import Callable
from typing import Any

from tfgnn_zoo import splits, tables
from tfgnn_zoo.datasets import arrays, cards, downloads, planetoid, text_files
from tfgnn_zoo.files import bundled
from tfgnn_zoo.graph import Graph, GraphCollection, disjoint_union

# A reader takes a card's files in order. It returns the data or, if splits are published, a list of the
# data under each.
READERS: dict[str, Callable[..., Graph | GraphCollection | list[Graph]]] = {
    "airports": text_files.read_airports,
    "gnn_benchmark": arrays.read_gnn_benchmark,
    "heterophilous": arrays.read_heterophilous,
    "linqs": text_files.read_linqs,
    "matlab": arrays.read_matlab,
    "planetoid": planetoid.read,
    "tu": text_files.read_tu,
    "twitch": text_files.read_twitch,
}


def load(name: str, *, split: int = 0, download: bool = True) -> Any:
    """Returns a dataset with its labels and split: a `Graph`, or a `GraphCollection` of whole graphs.

    Files are read from the folder in `TFGNN_ZOO_DATA` if they are there, and otherwise from the user's
    cache folder. Their checksums are verified each time.

    Args:
        name: One of `names()`.
        split: Which of the published splits to use, from 0. For a dataset with none, the seed of a
            stratified 60/20/20 split.
        download: Whether to download missing files to the cache.

    Raises:
        FileNotFoundError: A file cannot be had. The message says which file to put where.
    """
    card = cards.card(name)
    if card.format == "tables":
        folder = bundled("datasets") / name
        edges, nodes = folder / "edges.csv.gz", folder / "nodes.csv.gz"
        read: Graph | GraphCollection | list[Graph] = [
            tables.read_tables(edges=edges, nodes=nodes, label="section", report=lambda _: None)
        ]
    elif card.format == "joined":
        read = [_joined(card, download)]
    else:
        read = READERS[card.format](*downloads.fetch(card, download))
    if not isinstance(read, list):
        data = splits.nodes(read, validation=0.2, test=0.2, seed=split)
    elif 0 <= split < len(read):
        data = read[split]
    else:
        raise ValueError(
            f"{name} has no split {split}; it has {len(read)}, counted from 0. For a random one, use "
            "splits.nodes(graph, seed=...)."
        )
    return data.with_labels(data.labels, card.class_names) if card.class_names else data


def _joined(card: cards.Card, download: bool) -> Graph:
    """Returns other datasets side by side, each whole in one part, so that no edge leaves a part."""
    members = [(part, load(name, download=download)) for part, names in card.parts.items() for name in names]
    return disjoint_union(graph.with_split(**{part: range(graph.num_nodes)}) for part, graph in members)
