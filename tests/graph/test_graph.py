import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from tfgnn_zoo.graph import Graph


def path(**nodes):
    return Graph.from_edges([0, 1], [1, 2], num_nodes=3, **nodes)


def test_the_adjacency_is_indexed_target_then_source():
    graph = Graph.from_edges([0], [1], weight=[2], num_nodes=3, directed=True)
    assert graph.adjacency.toarray().tolist() == [[0, 0, 0], [2, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("merge", [None, "sum", "mean", "min", "max"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("count", [0, 1, 40])
@pytest.mark.parametrize("weighted", [False, True])
def test_from_edges_matches_a_plain_loop(merge, directed, count, weighted):
    rng = np.random.default_rng(count)
    source, target = rng.integers(6, size=(2, count))
    # With no merge, repeats must agree.
    weight = (rng.integers(4, size=count) if merge else source + target) if weighted else np.ones(count)
    repeats = {}
    for u, v, w in zip(source, target, weight, strict=True):
        for cell in {(v, u)} if directed else {(v, u), (u, v)}:
            repeats.setdefault(cell, []).append(w)
    expected = np.zeros((7, 7))
    for cell, weights in repeats.items():
        expected[cell] = getattr(np, merge or "max")(weights)

    graph = Graph.from_edges(
        source, target, weight=weight if weighted else None, num_nodes=7, directed=directed, merge=merge
    )
    np.testing.assert_allclose(graph.adjacency.toarray(), expected, rtol=1e-6)
    assert graph.adjacency.nnz == np.count_nonzero(expected)
    assert graph.num_edges == np.count_nonzero(expected if directed else np.tril(expected))
    assert len(graph.edges()[0]) == graph.num_edges
    assert (graph.with_edges(*graph.edges()).adjacency != graph.adjacency).nnz == 0


def test_rows_past_the_square_root_of_int32_do_not_overflow():
    source, target = np.array([[99_999], [99_998]], np.int32)
    graph = Graph.from_edges(source, target, num_nodes=np.int32(100_000), directed=True)
    assert [part.tolist() for part in graph.edges()] == [[99_999], [99_998], [1]]


def test_an_unsorted_matrix_is_sorted():
    graph = Graph(sp.csr_array(([1, 2], [2, 1], [0, 2, 2, 2]), shape=(3, 3)), directed=True)
    assert (graph.adjacency.indices.tolist(), graph.adjacency.data.tolist()) == ([1, 2], [2, 1])


def test_bipartite_edges_are_listed_from_side_0():
    source, target, _ = path(node_types=[1, 0, 1]).edges()
    assert (source.tolist(), target.tolist()) == ([1, 1], [0, 2])


@pytest.mark.parametrize(
    "nodes", [{"features": sp.eye_array(5)}, {"features": np.eye(5)}, {"labels": [0] * 5}, {"ids": range(5)}]
)
def test_trailing_isolated_nodes_are_kept(nodes):
    assert Graph.from_edges([0], [1], **nodes).num_nodes == 5


@pytest.mark.parametrize(
    ("labels", "expected", "names"),
    [
        (["b", "", "a"], [1, -1, 0], ("a", "b")),
        (["b", None, "a"], [1, -1, 0], ("a", "b")),
        (["b", np.nan, "a"], [1, -1, 0], ("a", "b")),
        (pd.Categorical(["b", None, "a"]), [1, -1, 0], ("a", "b")),
        ([10, None, 2], [10, -1, 2], None),
        ([[1], [-1], [0]], [1, -1, 0], None),
        ([True, None, False], [1, -1, 0], None),
        (pd.Series([1, None, 0], dtype="Int64"), [1, -1, 0], None),
        ([0.5, None, -1], [0.5, np.nan, -1.0], None),
        ([[1, 0], [np.nan, 1], [0, 0]], [[1, 0], [np.nan, 1], [0, 0]], None),
    ],
)
def test_labels_and_their_gaps(labels, expected, names):
    graph = path(labels=labels)
    np.testing.assert_array_equal(graph.labels, expected)
    assert graph.labels.dtype.kind == np.array(expected).dtype.kind
    assert graph.class_names == names
    assert graph.labelled_rows(partial=False).tolist() == [0, 2]


def test_class_names_fix_the_order_of_text_labels():
    assert path(labels=["a", "b", "a"], class_names=["b", "a", "c"]).labels.tolist() == [1, 0, 1]


def test_a_split_takes_rows_or_masks_and_skips_unknown_labels():
    graph = path(labels=[0, -1, 1]).with_split(train=[1, 0], test=[False, False, True])
    assert {name: rows.tolist() for name, rows in graph.split.items()} == {"train": [1, 0], "test": [2]}
    assert graph.labelled_rows("train").tolist() == [0]


def test_ids_are_found_as_text_in_the_shape_given():
    assert path(ids=["007", "7", "NA"]).rows([[7, "NA"], ["007", "7"]]).tolist() == [[1, 2], [0, 1]]
    assert path(ids=[30, 20, 10]).rows(["10", 30]).tolist() == [2, 0]


@pytest.mark.parametrize("kind", [np.array, sp.csr_array, pd.DataFrame])
def test_a_subgraph_matches_dense_indexing(kind):
    rng = np.random.default_rng(0)
    dense, features = rng.integers(3, size=(6, 6)), rng.integers(9, size=(6, 2))
    graph = Graph(dense, directed=True, features=kind(features), labels=list("abcdef"), ids=list("uvwxyz"))
    rows = [4, 0, 3]
    part = graph.with_split(train=[0, 1], test=[3, 4]).subgraph(rows)
    np.testing.assert_array_equal(part.adjacency.toarray(), dense[np.ix_(rows, rows)])
    np.testing.assert_array_equal(sp.csr_array(part.features).toarray(), features[rows])
    assert (part.ids.tolist(), part.labels.tolist()) == (list("yux"), rows)
    assert (part.split["train"].tolist(), part.split["test"].tolist()) == ([1], [0, 2])


def test_a_graph_cannot_be_changed_from_outside_or_through_its_fields():
    features, labels, train = np.zeros((3, 1), np.float32), np.zeros(3, int), np.array([0])
    graph = path(features=features, labels=labels).with_split(train)
    features[0], labels[0], train[0] = 1, 1, 1
    for array in graph.features, graph.labels, graph.split["train"], graph.ids, graph.adjacency.indptr:
        assert array[0] == 0
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(AttributeError, match="immutable"):
        graph.labels = None
    with pytest.raises(AttributeError, match="immutable"):
        del graph.labels
    with pytest.raises(TypeError):
        graph.split["test"] = train
    assert graph.with_labels(None).with_features(None).with_split().split == {}
    assert repr(graph) == "Graph(nodes=3, edges=2, directed=False, features=1, split={'train': 1})"


def test_a_table_of_features_cannot_be_changed_either():
    given = pd.DataFrame({"x": [1.0, 2, 3]})
    graph = path(features=given)
    for frame in given, graph.features:
        frame.loc[0, "x"] = 9
        frame["y"] = 0
    assert graph.features.to_dict("list") == {"x": [1, 2, 3]}
    assert graph.with_features(frame).features.to_dict("list") == {"x": [9, 2, 3], "y": [0, 0, 0]}


def test_an_id_without_its_sides_prefix_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'user:1' or 'item:1'"):
        path(ids=["user:1", "item:1", "item:11"]).rows([1])


def test_a_graph_survives_copying_to_another_process():
    graph = path(labels=[0, 1, 0]).with_split([2])
    for clone in copy.deepcopy(graph), pickle.loads(pickle.dumps(graph)):
        assert clone.labelled_rows("train").tolist() == [2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Graph.from_edges([0], [1]), "Pass num_nodes"),
        (lambda: Graph.from_edges([0, 3], [1, 1], num_nodes=3), r"source\[1\] is 3, out of range"),
        (lambda: Graph.from_edges([0], [-1], num_nodes=3), r"target\[0\] is -1"),
        (lambda: Graph.from_edges([0.5], [1], num_nodes=3), "whole row numbers"),
        (lambda: Graph.from_edges(["a"], ["b"], num_nodes=3), "read_tables"),
        (lambda: Graph.from_edges([0, 1], [1], num_nodes=3), "one length"),
        (lambda: Graph.from_edges([0], [1], num_nodes=2**31), "between 1 and"),
        (lambda: Graph.from_edges([0, 1], [1, 0], weight=[1, 2], ids=["a", "b"]), "from a to b .* 1 and 2"),
        (lambda: Graph(np.triu(np.ones((2, 2)))), "symmetric"),
        (lambda: Graph(np.ones((2, 3))), "square"),
        (lambda: path(weight=[1, -2]), "Edge 1 has weight -2"),
        (lambda: path(weight=[np.nan, 1]), "Edge 0 has weight nan"),
        (lambda: path(merge="first"), "merge must be one of"),
        (lambda: path(features=np.ones((2, 4))), "features has 2 rows, but the graph has 3 nodes"),
        (lambda: path(features=[[0], [np.nan], [0]]), r"features\[1, 0\] is NaN"),
        (lambda: path(features=sp.csr_array([[0], [0], [1e60]])), r"features\[2, 0\] is infinite"),
        (lambda: path(labels=[0, -5, 1]), r"labels\[1\] is -5.*pass floats"),
        (lambda: path(labels=[0, 1e60, 1]), "infinite"),
        (lambda: path(labels=[0, 1, 2], class_names="ab"), "only 2 class names"),
        (lambda: path(labels=np.eye(3), class_names="ab"), "3 columns, but there are 2"),
        (lambda: path(labels=list("abc"), class_names="ab"), "'c' of row 2"),
        (lambda: path(ids=["a", "b", "a"]), "'a' belongs to more than one"),
        (lambda: path(ids=[1, "1", 2]), "'1' belongs to more than one"),
        (lambda: path(node_types=[0, 0, 1]), "two nodes of one type"),
        (lambda: path().rows(["x"]), "No node has the id 'x'"),
        (lambda: path().subgraph([]), "one or more rows"),
        (lambda: path().with_split(train=[0, 1], test=[1]), "Row 1 is in both train and test"),
        (lambda: path().with_split(train=[1, 0, 1]), "looks like a mask"),
        (lambda: path().with_split(train=[True, False]), "mask has 2 rows"),
        (lambda: path().labelled_rows(), "no labels"),
        (lambda: path(labels=[0, 0, 0]).labelled_rows("test"), "no 'test' rows"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_scipy_matrices_are_indexed_source_then_target():
    matrix = sp.coo_array(([2.0], ([0], [1])), shape=(3, 3))
    graph = Graph.from_scipy(matrix, ids=list("abc"))
    assert graph.directed
    assert [part.tolist() for part in graph.edges()] == [[0], [1], [2]]
    np.testing.assert_array_equal(graph.to_scipy().toarray(), matrix.toarray())
    graph.to_scipy().data[:] = 0
    assert graph.adjacency[1, 0] == 2


def test_scipy_matrices_as_undirected_graphs():
    both_ways = np.array([[1, 2], [2, 0]])
    for graph in Graph.from_scipy(both_ways), Graph.from_scipy(np.triu(both_ways), directed=False):
        assert not graph.directed
        np.testing.assert_array_equal(graph.adjacency.toarray(), both_ways)
    assert Graph.from_scipy(both_ways, directed=True).num_edges == 3
    with pytest.raises(ValueError, match="different weights"):
        Graph.from_scipy([[0, 1], [3, 0]], directed=False)
    assert Graph.from_scipy([[0, 1], [3, 0]], directed=False, merge="mean").adjacency[0, 1] == 2
