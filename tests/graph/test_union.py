import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.linalg import block_diag

from tfgnn_zoo.graph import Graph, disjoint_union


def pair(**nodes):
    return Graph.from_edges([0], [1], num_nodes=2, **nodes)


def test_edges_features_ids_and_splits_are_kept():
    first = pair(weight=[2], directed=True, features=[[1], [2]]).with_split(train=[1])
    second = Graph.from_edges(
        [2], [0], directed=True, features=sp.csr_array([[3], [0], [5]]), ids=list("abc")
    )
    union = disjoint_union([first, second.with_split(train=[0], test=[2])])
    expected = block_diag(first.adjacency.toarray(), second.adjacency.toarray())
    np.testing.assert_array_equal(union.adjacency.toarray(), expected)
    assert union.features.toarray().ravel().tolist() == [1, 2, 3, 0, 5]
    assert union.ids.tolist() == ["0:0", "0:1", "1:a", "1:b", "1:c"]
    assert {name: rows.tolist() for name, rows in union.split.items()} == {"train": [1, 2], "test": [4]}


def test_classes_are_matched_by_name():
    union = disjoint_union([pair(labels=["b", "c"]), pair(), pair(labels=["a", "b"]), pair(labels=["", "c"])])
    names = [union.class_names[label] if label >= 0 else None for label in union.labels]
    assert names == ["b", "c", None, None, "a", "b", None, "c"]


def test_a_graph_without_label_values_is_unlabelled():
    assert disjoint_union([pair(), pair(labels=np.eye(2))]).labelled_rows().tolist() == [2, 3]


def test_columns_are_matched_by_name():
    table = pd.DataFrame({"x": [1, 2], "y": [3, 4]})
    union = disjoint_union([pair(features=table), pair(features=table[["y", "x"]])])
    assert union.features["x"].tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"directed": True}, "is directed"),
        ({"features": np.eye(2)}, {}, "has no features"),
        ({"features": np.eye(2)}, {"features": np.ones((2, 3))}, "has features of width 3"),
        ({"labels": ["a", "b"]}, {"labels": [0, 1]}, "has numbered classes"),
        ({"labels": [0, 1]}, {"labels": [0.0, 1.0]}, "has label values"),
        ({"labels": np.eye(2), "class_names": "ab"}, {"labels": np.eye(2), "class_names": "ba"}, "has the"),
    ],
)
def test_graphs_that_disagree_are_refused(first, second, message):
    with pytest.raises(ValueError, match=f"Graph 1 {message}"):
        disjoint_union([pair(**first), pair(**second)])
