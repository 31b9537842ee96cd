import pickle
from pathlib import Path

import numpy as np
import pytest

from tfgnn_zoo.datasets import planetoid


@pytest.mark.parametrize(("name", "classes"), [("cora", 7), ("citeseer", 6), ("pubmed", 3)])
def test_the_public_split(dataset, name, classes):
    graph = dataset(name)
    assert np.bincount(graph.labels[graph.split["train"]]).tolist() == [20] * classes
    assert [len(graph.labelled_rows(part)) for part in ("validation", "test")] == [500, 1000]


@pytest.mark.parametrize("name", ["cora", "citeseer", "pubmed"])
def test_test_nodes_are_put_back_in_their_rows(dataset, name):
    # Out of order, they would agree with their neighbours only by chance.
    graph = dataset(name)
    source, target, _ = graph.edges()
    tested = np.isin(target, graph.split["test"]) & (source != target)
    assert np.mean(graph.labels[source[tested]] == graph.labels[target[tested]]) > 0.7


def test_citeseers_unlisted_nodes_have_neighbours_but_no_features_or_label(dataset):
    graph = dataset("citeseer")
    unlisted = np.flatnonzero(graph.labels == -1)
    assert (len(unlisted), unlisted[0], unlisted[-1]) == (15, 2407, 3309)
    assert graph.features[unlisted].nnz == 0
    assert graph.adjacency[unlisted].sum(axis=1).all()


def test_features_are_not_normalised(dataset):
    assert set(dataset("cora").features.data) == {1}
    sums = dataset("pubmed").features.sum(axis=1)
    np.testing.assert_allclose([sums.min(), sums.max()], [1.27, 2.90], atol=0.01)


def test_a_pickle_cannot_run_code(tmp_path):
    class TouchesAFile:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "ind.toy.x").write_bytes(pickle.dumps(TouchesAFile()))
    with pytest.raises(OSError, match=r"ind\.toy\.x .* pathlib.*could run code"):
        planetoid.unpickle(tmp_path / "ind.toy.x")
    assert not (tmp_path / "ran").exists()
