"""Cora, CiteSeer and PubMed, as Yang, Cohen and Salakhutdinov (2016) packaged them."""

import collections
import itertools
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from tfgnn_zoo.graph import Graph

# The files store no validation set; by convention it is this many nodes after the training set.
VALIDATION_SIZE = 500

# What Python 2 called each object that the files need, and that object today.
_ALLOWED = {
    ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): lambda name, align, copy: np.dtype(name, bool(align), bool(copy)),
    ("scipy.sparse.csr", "csr_matrix"): sp.csr_matrix,
    ("collections", "defaultdict"): collections.defaultdict,
    ("__builtin__", "list"): list,
}


class _AllowListUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which could run code")
        return _ALLOWED[module, name]


def unpickle(path: Path) -> Any:
    """Reads a Python 2 pickle that holds nothing but arrays, CSR matrices and lists."""
    with path.open("rb") as stream:
        try:
            return _AllowListUnpickler(stream, encoding="latin1").load()
        except pickle.UnpicklingError as error:
            raise OSError(f"{path} is not a Planetoid file: {error}. Download it again.") from error


def read(*paths: Path) -> list[Graph]:
    """Returns the graph with its public split. Features are as published, not normalised."""
    files = {path.suffix[1:]: path for path in paths}
    parts = {name: unpickle(path) for name, path in files.items() if name != "index"}
    neighbors = parts["graph"]
    test = np.loadtxt(files["index"], np.int64)
    # Test nodes are listed out of order, and 15 of CiteSeer's nodes have neither features nor a label.
    rows = np.concatenate([np.arange(len(parts["ally"])), test])
    listed = sp.vstack([parts["allx"], parts["tx"]], format="coo")
    features = sp.coo_array((listed.data, (rows[listed.row], listed.col)), (len(neighbors), listed.shape[1]))
    labels = np.full(len(neighbors), -1)
    labels[rows] = np.vstack([parts["ally"], parts["ty"]]).argmax(axis=1)

    source = np.repeat(list(neighbors), [len(targets) for targets in neighbors.values()])
    target = list(itertools.chain.from_iterable(neighbors.values()))
    train = np.arange(len(parts["y"]))
    graph = Graph.from_edges(source, target, features=features, labels=labels)
    return [graph.with_split(train, len(train) + np.arange(VALIDATION_SIZE), np.sort(test))]
