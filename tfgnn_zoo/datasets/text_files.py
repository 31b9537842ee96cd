"""Readers for the datasets that are published as text."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tfgnn_zoo.graph import Graph, GraphCollection

# Fixed, because no Twitch graph uses every feature and a model must fit them all.
TWITCH_FEATURES = 3170


def read_linqs(content: Path, cites: Path) -> Graph:
    """Returns a directed graph, with each edge from the citing paper to the cited one."""
    papers = pd.read_csv(content, sep="\t", header=None, index_col=0)
    cited, citing = map(papers.index.get_indexer, np.loadtxt(cites, np.int64).T)
    features = sp.csr_array(papers.iloc[:, :-1].to_numpy(np.float32))
    return Graph.from_edges(
        citing, cited, directed=True, features=features, labels=papers.iloc[:, -1], ids=papers.index
    )


def read_airports(edges: Path, labels: Path) -> Graph:
    airports = pd.read_csv(labels, sep=" ", index_col="node")
    source, target = map(airports.index.get_indexer, np.loadtxt(edges, np.int64).T)
    return Graph.from_edges(source, target, labels=airports["label"], ids=airports.index)


def read_twitch(edges: Path, features: Path, targets: Path) -> Graph:
    # The rows are out of order, and two French streamers are listed twice.
    mature = pd.read_csv(targets).groupby("new_id")["mature"].first()
    active = pd.Series(json.loads(features.read_bytes())).explode().dropna()
    cells = active.index.astype(int), active.to_numpy(int)
    counts = sp.csr_array((np.ones(len(active)), cells), shape=(len(mature), TWITCH_FEATURES))
    friendships = pd.read_csv(edges)
    # Some lists repeat a feature, which is still just present.
    return Graph.from_edges(friendships["from"], friendships["to"], features=counts > 0, labels=mature)


def read_tu(path: Path) -> GraphCollection:
    """Returns graphs whose features are the one-hot node type, then any attributes, unscaled.

    Edge types are left out. The class names are the labels as the archive writes them.
    """
    with zipfile.ZipFile(path) as archive:
        tables = {
            Path(member).stem.removeprefix(f"{path.stem}_"): np.loadtxt(
                archive.read(member).decode().splitlines(), delimiter=","
            )
            for member in archive.namelist()
            if Path(member).name.startswith(f"{path.stem}_")
        }
    features = pd.get_dummies(tables["node_labels"]).to_numpy()
    if "node_attributes" in tables:
        features = np.column_stack([features, tables["node_attributes"]])
    names, labels = np.unique(tables["graph_labels"].astype(int), return_inverse=True)
    graph = Graph.from_edges(*tables["A"].T - 1, features=features)
    return GraphCollection(graph, tables["graph_indicator"] - 1, labels=labels, class_names=names.tolist())
