import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tfgnn_zoo.graph import Graph, GraphCollection, disjoint_union
from tfgnn_zoo.graph.labels import find_unknown_labels


def make_graph(labels, **options):
    return Graph.from_edges([], [], labels=labels, **options)


def make_collection(labels):
    return GraphCollection.from_graphs([Graph.from_edges([], [], num_nodes=1)] * len(labels), labels)


def convert_networkx(labels):
    network = nx.empty_graph(len(labels))
    nx.set_node_attributes(network, dict(enumerate(labels)), "y")
    return Graph.from_networkx(network, label="y")


def replace_labels(labels):
    return Graph.from_edges([], [], num_nodes=len(labels)).with_labels(labels)


CONSTRUCTORS = [make_graph, make_collection, convert_networkx, replace_labels]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([-1, 0, 1], [1, 0, 0]),
        ([-1, np.nan, 0], [1, 1, 0]),
        ([-1, -1], [1, 1]),
        ([-1, 1, np.nan], [0, 0, 1]),
        ([-1, 1, 2], [0, 0, 0]),
        ([-2, -1, 0], [0, 0, 0]),
        ([-1, 0, 0.5], [0, 0, 0]),
    ],
)
def test_minus_one_is_unknown_only_beside_class_indices(values, expected):
    assert find_unknown_labels(values).tolist() == expected


@pytest.mark.parametrize("construct", CONSTRUCTORS)
@pytest.mark.parametrize(
    ("labels", "expected", "class_names"),
    [
        ([-1, 1, 1, -1], [0, 1, 1, 0], ("-1", "1")),
        ([-1, 1, None], [0, 1, -1], ("-1", "1")),
        ([-1, 0, 1], [-1, 0, 1], None),
        ([None, 1, 2], [-1, 1, 2], None),
        ([-1.0, 0.0, 1.0], [-1, 0, 1], None),
        (["-1", "0", "1"], [0, 1, 2], ("-1", "0", "1")),
    ],
)
def test_every_constructor_applies_the_same_rule(construct, labels, expected, class_names):
    data = construct(labels)
    assert (data.labels.tolist(), data.class_names) == (expected, class_names)


@pytest.mark.parametrize("construct", CONSTRUCTORS)
def test_ambiguous_minus_one_is_rejected(construct):
    with pytest.raises(ValueError, match="hold -1 .* no 0.*class_names="):
        construct([-1, 1, 2])


@pytest.mark.parametrize(
    "labels", [np.ma.masked_array([7, 1, 2], [1, 0, 0]), pd.array([None, 1, 2], "Int64")], ids=type
)
def test_masked_entries_are_unknown(labels):
    assert make_graph(labels).labels.tolist() == [-1, 1, 2]


@pytest.mark.parametrize("rows", [[1, 2], [1, 2, 3]])
def test_derived_graphs_keep_the_meaning_of_minus_one(rows, tmp_path):
    labels = np.array([0, -1, 1, 2])
    subgraph = make_graph(labels).subgraph(rows)
    subgraph.save(tmp_path / "graph")
    derived = [
        subgraph,
        Graph.load(tmp_path / "graph"),
        disjoint_union([subgraph]),
        make_collection(labels)[rows],
        GraphCollection.from_subgraphs(make_graph(labels), [rows])[0],
        Graph.from_networkx(subgraph.to_networkx(), label="label"),
    ]
    for data in derived:
        assert (data.labels.tolist(), data.class_names) == (labels[rows].tolist(), None)


def test_union_with_an_unlabelled_graph_adds_no_class():
    union = disjoint_union([make_graph([1, 1]), Graph.from_edges([], [], num_nodes=1)])
    assert union.labelled_rows().tolist() == [0, 1] and union.class_names is None


def test_float_labels_are_stored_exactly(tmp_path):
    seconds = 1_700_000_000.0 + np.arange(5)
    make_graph(seconds).save(tmp_path / "graph")
    np.testing.assert_array_equal(Graph.load(tmp_path / "graph").subgraph([1, 2]).labels, seconds[1:3])
    assert make_graph(np.eye(3)).labels.dtype == np.float32


def test_nullable_label_columns_become_nan():
    frame = pd.DataFrame({"a": pd.array([True, None], "boolean"), "b": pd.array([None, 1], "Int64")})
    np.testing.assert_array_equal(make_graph(frame).labels, [[1, np.nan], [np.nan, 1]])


def test_datetime_labels_are_rejected():
    with pytest.raises(ValueError, match="Unix seconds"):
        make_graph(np.array(["2024-01-01", "2024-01-02"], "datetime64[s]"))
