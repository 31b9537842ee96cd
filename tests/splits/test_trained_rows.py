import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from tfgnn_zoo import Graph, GraphCollection, disjoint_union, splits
from tfgnn_zoo.splits.records import hashing
from tfgnn_zoo.splits.records.rows import (
    TrainedRows,
    find_trained_rows,
    identify_labelled_rows,
    select_untrained_rows,
)

NODE_COUNT = 200
NAMES = np.array([f"customer-{row}" for row in range(NODE_COUNT)])
FEATURE_KINDS = {
    "dense": lambda rng: rng.normal(size=(NODE_COUNT, 5)),
    "sparse": lambda rng: sp.csr_array(rng.random((NODE_COUNT, 300)) < 0.05),
    "table": lambda rng: pd.DataFrame(
        {"age": rng.normal(size=NODE_COUNT), "tier": rng.choice(["a", "b", None], NODE_COUNT)}
    ),
    "one-hot": lambda rng: np.eye(4)[rng.integers(4, size=NODE_COUNT)],
    "none": lambda rng: None,
}


def create_graph(seed=0, kind="dense", **nodes):
    rng = np.random.default_rng(seed)
    ends, labels = rng.integers(NODE_COUNT, size=(2, 800)), rng.integers(2, size=NODE_COUNT)
    return splits.nodes(Graph.from_edges(*ends, features=FEATURE_KINDS[kind](rng), labels=labels, **nodes))


def create_record(data):
    return TrainedRows.from_config(TrainedRows.from_data(data, data.split["train"]).get_config())


def find_trained(data, *records, unrelated=False):
    return find_trained_rows(identify_labelled_rows(data), records, False, unrelated)[0].tolist()


def rename_nodes(graph, ids=None):
    return Graph(graph.adjacency, features=graph.features, labels=graph.labels, ids=ids)


@pytest.mark.parametrize("kind", FEATURE_KINDS)
@pytest.mark.parametrize("ids", [None, NAMES], ids=["row numbers", "names"])
def test_training_rows_are_found_exactly_in_reordered_and_renamed_copies(kind, ids):
    graph = create_graph(kind=kind, ids=ids)
    record, order = create_record(graph), np.random.default_rng(1).permutation(NODE_COUNT)
    assert find_trained(graph, record) == graph.split["train"].tolist()
    shuffled = graph.subgraph(order)
    for copy in shuffled, rename_nodes(shuffled, [f"other-{row}" for row in range(NODE_COUNT)]):
        assert find_trained(copy, record) == shuffled.split["train"].tolist()
    assert set(find_trained(rename_nodes(shuffled), record)) >= set(shuffled.split["train"])
    subgraph = graph.subgraph(order[:90])
    assert find_trained(subgraph, record) == subgraph.split["train"].tolist()


@pytest.mark.parametrize("unchanged", ["features", "edges", "labels"])
def test_row_numbers_identify_nodes_if_one_other_thing_is_unchanged(unchanged):
    graph, other = create_graph(), create_graph(seed=1)
    copy = Graph(
        (graph if unchanged == "edges" else other).adjacency,
        features=(graph if unchanged == "features" else other).features,
        labels=(graph if unchanged == "labels" else other).labels,
    )
    assert find_trained(copy, create_record(graph)) == graph.split["train"].tolist()


@pytest.mark.parametrize("kind", FEATURE_KINDS)
def test_unrelated_graphs_without_ids_share_no_row(kind):
    record = create_record(create_graph(kind=kind))
    assert not any(find_trained(create_graph(seed, kind), record) for seed in range(1, 20))


@pytest.mark.parametrize("labels", [np.arange(NODE_COUNT) % 3, np.arange(NODE_COUNT) // 40])
def test_labels_that_follow_a_pattern_do_not_relate_two_graphs(labels):
    first, second = (create_graph(seed).with_labels(labels) for seed in range(2))
    assert not find_trained(second, create_record(first))


def test_shared_ids_are_refused_until_the_graph_is_declared_unrelated():
    graph, other = create_graph(ids=NAMES), splits.nodes(create_graph(seed=1, ids=NAMES), seed=1)
    records = [create_record(graph)]
    with pytest.raises(ValueError, match="of the 40 test nodes.*unrelated=True"):
        select_untrained_rows(other, "test", records, False, unrelated=False)
    assert select_untrained_rows(other, "test", records, False, unrelated=True) is other
    with pytest.raises(ValueError, match="was trained on"):
        select_untrained_rows(splits.nodes(graph, seed=1), "test", records, False, unrelated=True)


def test_a_small_overlap_is_left_out_with_a_warning():
    graph = create_graph()
    train, _, test = graph.split.values()
    overlapping = graph.with_split(test=np.concatenate([test, train[:3]]))
    with pytest.warns(UserWarning, match="3 of the 43 test nodes"):
        selected = select_untrained_rows(overlapping, "test", [create_record(graph)], False, False)
    assert selected.split["test"].tolist() == test.tolist()


def test_a_graph_without_a_split_gets_the_recorded_one():
    graph = create_graph()
    with warnings.catch_warnings(action="error"):
        selected = select_untrained_rows(graph.with_split(), "test", [create_record(graph)], False, False)
    for part, rows in graph.split.items():
        assert selected.split[part].tolist() == rows.tolist()


def test_both_copies_in_a_union_are_found_but_a_new_node_with_equal_features_is_not():
    graph = create_graph(ids=NAMES)
    record, union = create_record(graph), disjoint_union([graph, graph])
    assert find_trained(union, record) == union.split["train"].tolist()
    twins = rename_nodes(union, [*NAMES, *(f"new-{name}" for name in NAMES)])
    assert find_trained(twins, record) == graph.split["train"].tolist()


def test_the_graphs_of_a_collection_are_found_in_any_order():
    graph, rng = create_graph(), np.random.default_rng(0)
    members = [rng.choice(NODE_COUNT, 9, replace=False) for _ in range(50)]
    graphs = splits.nodes(GraphCollection.from_subgraphs(graph, members, rng.integers(2, size=50)))
    order = rng.permutation(50)[:30]
    reordered = GraphCollection.from_subgraphs(
        graph, [members[row][::-1] for row in order], np.zeros(30, int)
    )
    assert find_trained(reordered, create_record(graphs)) == graphs[order].split["train"].tolist()


def test_a_record_holds_no_hash_of_a_single_label():
    graph = create_graph()
    first, second = (
        create_record(data).get_config() for data in (graph, graph.with_labels(1 - graph.labels))
    )
    changed = {name: first[name] for name in first if first[name] != second[name]}
    assert list(changed) == ["label_digest", "data_digest"]
    assert all(isinstance(digest, int) for digest in changed.values())


def test_dense_and_sparse_features_have_equal_hashes():
    graph, rows = create_graph(kind="sparse"), np.arange(NODE_COUNT)
    dense = graph.with_features(np.where(graph.features.toarray(), 1.0, -0.0))
    np.testing.assert_array_equal(hashing.hash_features(dense, rows), hashing.hash_features(graph, rows))
