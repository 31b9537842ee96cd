import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import tensorflow as tf

from tests.interop.graphs import assert_same, one_way
from tests.small_graphs import communities
from tfgnn_zoo import Graph
from tfgnn_zoo.interop import from_graph_tensor, to_graph_tensor
from tfgnn_zoo.tables.kinds import DTYPES

pytestmark = pytest.mark.usefixtures("tfgnn")

COLUMNS = {
    "number": [1.5, None, 3],
    "boolean": [True, None, False],
    "category": ["007", None, "8"],
    "text": ["déjà vu", None, "a b"],
    "datetime": pd.to_datetime(
        ["2024-05-31T12:00:01.000001Z", None, "1969-01-01"], format="ISO8601", utc=True
    ),
}
TABLE = pd.DataFrame(COLUMNS).astype(DTYPES).rename(columns={"number": "label", "text": "a/b"})
TABLE = TABLE.assign(seconds=[1_700_000_001.0, 0.1, None], vector=[[0.1, 2], None, [3, 4]])
GRAPHS = {
    "undirected": communities(),
    "directed": one_way(loops=True, ids=[f"é {n}" for n in range(30)], labels=[np.nan, *range(29)]),
    "directed but symmetric": Graph.from_edges([0, 1], [1, 0], num_nodes=3, directed=True),
    "no edges": Graph.from_edges([], [], labels=np.eye(2), class_names=["a", "b"], ids=[7, 3]),
    "bipartite": Graph.from_edges([0], [2], node_types=[0, 0, 1], labels=["x", None, "y"]),
    "no class 0": Graph.from_edges([0], [1], labels=[None, 1, 1]),
    "float64 labels": Graph.from_edges([0], [1], labels=[1_700_000_001.0, 0.1, np.nan]),
    "table": Graph.from_edges([0], [1], features=TABLE, labels=[0, 1, 0]),
}


def made(tfgnn, nodes=None, edges=None, source=(0, 0), target=(1, 2)):
    def tensors(fields):
        return {name: tf.constant(v) if isinstance(v, list) else v for name, v in fields.items()}

    return tfgnn.homogeneous(
        tf.constant(source),
        tf.constant(target),
        node_set_sizes=tf.constant([4]),
        node_features=nodes and tensors(nodes),
        edge_features=edges and tensors(edges),
        node_set_name="papers",
        edge_set_name="cites",
    )


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_comes_back_the_same(name):
    assert_same(from_graph_tensor(to_graph_tensor(GRAPHS[name])), GRAPHS[name])


def test_messages_flow_to_tfgnns_target(tfgnn):
    graph = Graph.from_edges([0, 1], [2, 2], weight=[2, 3], directed=True, features=sp.eye_array(3))
    tensor = to_graph_tensor(graph)
    sent = tfgnn.broadcast(tensor, tfgnn.SOURCE, edge_set_name="edges", feature_name="features")
    sent *= tensor.edge_sets["edges"]["weight"][:, None]
    received = tfgnn.pool(tensor, tfgnn.TARGET, edge_set_name="edges", reduce_type="sum", feature_value=sent)
    assert received.numpy().tolist() == [[0, 0, 0], [0, 0, 0], [2, 3, 0]]


def test_other_names_are_read(tfgnn):
    nodes = {"x": tf.eye(4), "y": [["b"], ["a"], [""], ["b"]], "words": tf.ragged.constant([[1], [], [], []])}
    tensor = made(tfgnn, nodes, {"count": [2.0, 3.0]})
    graph = from_graph_tensor(tensor, features="x", label="y", weight="count", ignore=["words"])
    expected = Graph.from_edges(
        [0, 0], [1, 2], weight=[2, 3], directed=True, features=np.eye(4), labels=["b", "a", None, "b"]
    )
    assert_same(graph, expected)


def test_direction_is_told_by_the_edges_unless_given(tfgnn):
    assert not from_graph_tensor(made(tfgnn, source=(0, 1), target=(1, 0))).directed
    assert from_graph_tensor(made(tfgnn), directed=False).adjacency.nnz == 4


@pytest.mark.parametrize(
    ("nodes", "edges", "options", "message"),
    [
        ({"year": [1, 2, 3, 4]}, None, {}, r"no place for the features \['year'\]"),
        (None, {"kind": [1, 2]}, {}, r"no place for the features \['kind'\]"),
        (None, {"weight": [[1.0, 2.0]] * 2}, {}, "one value from each row of 'weight'"),
        ({"features": tf.ragged.constant([[1.0], [], [], []])}, None, {}, "vector of fixed length"),
        ({"features": list("abcd")}, None, {}, "holds text"),
        ({"label": [0, 1, 0, 1]}, None, {"features": ["label"]}, "cannot also be among the features"),
        (None, None, {"label": "y"}, "label= names 'y'"),
        (None, None, {"ignore": "y"}, "must be a list"),
        ({"split": ["train", "valid", "", ""]}, None, {}, "holds 'valid'"),
    ],
)
def test_what_a_graph_cannot_hold_is_refused(tfgnn, nodes, edges, options, message):
    with pytest.raises(ValueError, match=message):
        from_graph_tensor(made(tfgnn, nodes, edges), **options)


def test_other_kinds_of_graph_are_refused(tfgnn):
    tensor = made(tfgnn)
    nodes, edges = dict(tensor.node_sets), dict(tensor.edge_sets)
    for pieces in [(nodes | {"authors": nodes["papers"]}, edges), (nodes, edges | {"likes": edges["cites"]})]:
        with pytest.raises(ValueError, match="heterogeneous"):
            from_graph_tensor(tfgnn.GraphTensor.from_pieces(None, *pieces))
    hyper = tfgnn.HyperAdjacency.from_indices({n: ("papers", [n]) for n in range(3)})
    edges = {"groups": tfgnn.EdgeSet.from_fields(sizes=[1], adjacency=hyper)}
    with pytest.raises(ValueError, match="hyperedges"):
        from_graph_tensor(tfgnn.GraphTensor.from_pieces(None, nodes, edges))

    batch = next(iter(tf.data.Dataset.from_tensors(tensor).repeat(2).batch(2)))
    with pytest.raises(ValueError, match="is a batch"):
        from_graph_tensor(batch)
    assert from_graph_tensor(batch.merge_batch_to_components()).edges()[1].tolist() == [1, 2, 5, 6]


def test_huge_sparse_features_are_not_made_dense():
    with pytest.raises(ValueError, match="past the limit"):
        to_graph_tensor(Graph.from_edges([], [], features=sp.eye_array(50_000)))


def test_foreign_labels_of_minus_one_and_one_are_two_classes(tfgnn):
    graph = from_graph_tensor(made(tfgnn, {"label": [-1, 1, 1, -1]}))
    assert (graph.labels.tolist(), graph.class_names) == ([0, 1, 1, 0], ("-1", "1"))


def test_an_edited_label_overrides_its_float64_bits():
    tensor = to_graph_tensor(GRAPHS["float64 labels"])
    features = tensor.node_sets["nodes"].get_features_dict() | {"label": tf.constant([1.0, 2.0, 3.0])}
    assert from_graph_tensor(tensor.replace_features(node_sets={"nodes": features})).labels.tolist() == [
        1,
        2,
        3,
    ]
