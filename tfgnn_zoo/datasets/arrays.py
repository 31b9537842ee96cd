"""Readers for the datasets that are published as NumPy or MATLAB arrays."""

from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

from tfgnn_zoo.graph import Graph


def read_heterophilous(path: Path) -> list[Graph]:
    """Returns one of Platonov et al.'s graphs under each of its ten splits."""
    with np.load(path) as arrays:
        graph = Graph.from_edges(
            *arrays["edges"].T, features=arrays["node_features"], labels=arrays["node_labels"]
        )
        masks = zip(arrays["train_masks"], arrays["val_masks"], arrays["test_masks"], strict=True)
        return [graph.with_split(*parts) for parts in masks]


def read_gnn_benchmark(path: Path, split_path: Path) -> list[Graph]:
    """Returns one of Shchur et al.'s graphs. Most edges are stored one way only; it is undirected."""
    with np.load(path) as arrays, np.load(split_path) as split:
        adjacency, features = (
            sp.csr_array(
                tuple(arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr")),
                shape=tuple(arrays[f"{name}_shape"]),
            )
            for name in ("adj", "attr")
        )
        graph = Graph.from_scipy(
            adjacency,
            directed=False,
            features=features,
            labels=arrays["labels"],
            class_names=arrays["class_names"],
        )
        return [graph.with_split(split["train"], split["valid"], split["test"])]


def read_matlab(path: Path) -> Graph:
    """Returns a multi-label graph in the layout of DeepWalk's and node2vec's datasets."""
    arrays = scipy.io.loadmat(path)
    return Graph.from_scipy(arrays["network"], directed=False, labels=arrays["group"].toarray())
