import numpy as np
import pandas as pd
import pytest

from tfgnn_zoo import Graph, read_tables, splits
from tfgnn_zoo.splits.records import edges
from tfgnn_zoo.splits.records.edges import TrainedEdges, create_training_split, select_untrained_edges


def create_graph(seed=0, node_count=200, edge_count=1000, **options):
    ends = np.random.default_rng(seed).integers(node_count, size=(2, edge_count))
    return Graph.from_edges(*ends, num_nodes=node_count, **options)


def create_records(*data):
    return [TrainedEdges.from_config(TrainedEdges.from_data(item).get_config()) for item in data]


def get_id_pairs(graph, pairs):
    return {frozenset(map(str, pair)) for pair in graph.ids[pairs].tolist()}


GRAPH = create_graph()
SPLIT = splits.edges(GRAPH, validation=0.1, test=0.2, seed=7)
RECORDS = create_records(SPLIT)
RENAMED = create_graph(ids=[f"n{row}" for row in range(200)])
ORDER = np.random.default_rng(1).permutation(200)
CHANGED = {
    "subgraph": GRAPH.subgraph(ORDER[:120]),
    "grown": GRAPH.with_edges(*np.hstack([GRAPH.edges()[:2], create_graph(5, edge_count=1500).edges()[:2]])),
    "directed": Graph.from_edges(*GRAPH.edges()[1::-1], num_nodes=200, directed=True),
}


@pytest.mark.parametrize("data", [GRAPH, SPLIT, RENAMED, GRAPH.with_features(np.ones((200, 2)))])
def test_the_recorded_graph_gets_the_recorded_split(data):
    np.testing.assert_array_equal(select_untrained_edges(data, "test", RECORDS).test, SPLIT.test)


@pytest.mark.filterwarnings("ignore:The model was trained on")
@pytest.mark.parametrize("graph", CHANGED.values(), ids=CHANGED)
def test_a_changed_graph_is_scored_and_validated_on_untrained_edges_alone(graph):
    trained = get_id_pairs(GRAPH, SPLIT.train)
    test = select_untrained_edges(graph, None, RECORDS).test
    validation = create_training_split(graph, RECORDS, unrelated=False).validation
    for pairs, fraction in (test, 0.1), (validation, 0.05):
        assert not get_id_pairs(graph, pairs) & trained
        assert len(pairs) == pytest.approx(fraction * graph.num_edges, rel=0.1)


def test_a_copy_with_other_row_numbers_is_recognised_by_its_structure():
    shuffled = GRAPH.subgraph(ORDER)
    test = select_untrained_edges(Graph(shuffled.adjacency), None, RECORDS).test
    assert len(test) > 80 and not get_id_pairs(shuffled, test) & get_id_pairs(GRAPH, SPLIT.train)


@pytest.mark.parametrize("graph", [GRAPH, RENAMED, CHANGED["subgraph"]])
@pytest.mark.parametrize("change", [{"seed": 8}, {"test": 0.5}])
def test_another_split_of_the_graph_is_refused(graph, change):
    with pytest.raises(ValueError, match=r"validation=0.1, test=0.2, seed=7\).*unrelated=True"):
        select_untrained_edges(splits.edges(graph, **{**SPLIT.settings, **change}), "test", RECORDS)


def test_a_graph_of_training_edges_is_refused():
    with pytest.raises(ValueError, match="No edge of this graph is known to be untrained"):
        select_untrained_edges(SPLIT.train_graph, None, RECORDS)
    assert not len(create_training_split(SPLIT.train_graph, RECORDS, unrelated=False).validation)


@pytest.mark.filterwarnings("ignore:The model was trained on")
def test_an_unrelated_graph_gets_the_default_split_less_any_coincidences():
    trained = get_id_pairs(GRAPH, SPLIT.train)
    for seed in range(1, 10):
        graph = create_graph(seed)
        expected = get_id_pairs(graph, splits.edges(graph).test)
        assert get_id_pairs(graph, select_untrained_edges(graph, None, RECORDS).test) == expected - trained
        assert get_id_pairs(graph, select_untrained_edges(graph, None, RECORDS, True).test) == expected
    with pytest.raises(ValueError, match="was trained on"):
        select_untrained_edges(splits.edges(GRAPH, seed=8), None, RECORDS, unrelated=True)


def test_a_split_by_time_must_be_passed_itself():
    source, target, _ = GRAPH.edges()
    split = splits.edges(GRAPH, time=(source, target, np.arange(len(source))))
    assert select_untrained_edges(split, None, create_records(split)) is split
    with pytest.raises(ValueError, match=r"time=\.\.\."):
        select_untrained_edges(GRAPH, None, create_records(split))


@pytest.mark.parametrize("options", [{}, {"directed": True}, {"bipartite": True}], ids=str)
@pytest.mark.parametrize("prefix", ["", "n"])
def test_the_same_edges_in_another_order_get_the_same_split(prefix, options):
    rows = prefix + pd.DataFrame({"source": GRAPH.edges()[0], "target": GRAPH.edges()[1]}).astype(str)
    first, shuffled = (read_tables(table, **options) for table in (rows, rows.sample(frac=1, random_state=0)))
    assert list(first.ids) != list(shuffled.ids)
    split = splits.edges(first, seed=7)
    actual = select_untrained_edges(shuffled, None, create_records(split))
    for part in ("train", "validation", "test"):
        assert get_id_pairs(shuffled, getattr(actual, part)) == get_id_pairs(first, getattr(split, part))


def test_training_on_every_edge_leaves_none_to_score_unless_they_were_the_training_edges():
    for data in (GRAPH, SPLIT):
        with pytest.raises(ValueError, match="fit it on split.train_graph"):
            select_untrained_edges(data, None, create_records(GRAPH))
    records = create_records(SPLIT.train_graph)
    for data, known in (SPLIT, records), (SPLIT, records + RECORDS), (GRAPH, records + RECORDS):
        assert select_untrained_edges(data, None, known).checksum == SPLIT.checksum
    with pytest.raises(ValueError, match="was trained on"):
        select_untrained_edges(splits.edges(GRAPH, seed=8), None, records)


def test_a_record_of_too_many_edges_counts_every_pair_of_its_nodes_outside_its_own_split(monkeypatch):
    monkeypatch.setattr(edges, "MAX_EDGE_HASHES", 100)
    records = create_records(SPLIT, SPLIT.train_graph)
    assert records[0].edge_hashes is None
    np.testing.assert_array_equal(select_untrained_edges(GRAPH, None, records).test, SPLIT.test)
    with pytest.raises(ValueError, match="No edge"):
        select_untrained_edges(CHANGED["subgraph"], None, records)
    other = create_graph(1, ids=np.arange(200, 400))
    assert select_untrained_edges(other, None, records).checksum == splits.edges(other).checksum
