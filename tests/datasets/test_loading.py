import collections
import re

import numpy as np
import pytest

from tfgnn_zoo import datasets
from tfgnn_zoo.graph import GraphCollection

# Nodes, linked pairs of different nodes, self loops, feature width and classes, counted from the raw files.
COUNTS = {
    "airports": (1190, 13_599, 0, None, 4),
    "amazon_photo": (7650, 119_081, 1, 745, 8),
    "chameleon_filtered": (890, 8854, 0, 2325, 5),
    "citeseer": (3327, 4552, 124, 3703, 6),
    "cora": (2708, 5278, 0, 1433, 7),
    "cora_linqs": (2708, 5278, 0, 1433, 7),
    "minesweeper": (10_000, 39_402, 0, 7, 2),
    "mutag": (3371, 3721, 0, 7, 2),
    "ppi_node2vec": (3890, 37_845, 894, None, 50),
    "proteins": (43_471, 81_044, 0, 4, 2),
    "pubmed": (19_717, 44_324, 3, 500, 3),
    "tolokers": (11_758, 519_000, 0, 10, 2),
    "twitch_de": (9498, 153_138, 0, 3170, 2),
    "twitch_engb": (7126, 35_324, 0, 3170, 2),
    "twitch_es": (4648, 59_382, 0, 3170, 2),
    "twitch_fr": (6549, 112_666, 0, 3170, 2),
}


@pytest.mark.parametrize("name", [name for name in datasets.names() if datasets.card(name).files])
def test_counts(dataset, name):
    data = dataset(name)
    graph = data.graph if isinstance(data, GraphCollection) else data
    loops = np.count_nonzero(graph.adjacency.diagonal())
    links = ((graph.adjacency + graph.adjacency.T).nnz - loops) // 2
    width = None if graph.features is None else graph.features.shape[1]
    classes = data.labels.shape[1] if data.labels.ndim == 2 else data.labels.max() + 1
    assert (graph.num_nodes, links, loops, width, classes) == COUNTS[name]
    assert graph.directed == (name == "cora_linqs")
    assert set(graph.adjacency.data) == {1}
    assert list(data.split) == ["train", "validation", "test"]


@pytest.mark.parametrize("name", datasets.names())
def test_a_card_gives_credit_and_pins_its_files(name):
    card = datasets.card(name)
    assert card.summary and card.credit and card.licence
    for file in card.files:
        assert re.fullmatch(r"https://.*/[0-9a-f]{40}/.*", file.url)
        assert file.url.rpartition("/")[2] == file.path.rpartition("/")[2]


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(ValueError, match="no dataset called '../cora'.* citeseer, cora,"):
        datasets.load("../cora")


def test_the_embedded_dataset_needs_no_download():
    graph = datasets.load("debian", download=False)
    assert graph.class_names[graph.labels[graph.rows("mutt")]] == "mail"
    assert list(graph.split) == ["train", "validation", "test"]


def test_both_forms_of_cora_give_each_paper_the_same_class_name_and_degree(dataset):
    def papers(graph):
        degrees = np.diff((graph.adjacency + graph.adjacency.T).indptr)
        words = map(tuple, graph.features.tolil().rows)
        return collections.Counter(
            zip(words, np.array(graph.class_names)[graph.labels], degrees, strict=True)
        )

    assert papers(dataset("cora")) == papers(dataset("cora_linqs"))


def test_citations_run_from_the_citing_paper(dataset):
    graph = dataset("cora_linqs")
    cited, citing = graph.rows([35, 1033])
    assert (graph.num_edges, graph.to_scipy()[citing, cited], graph.to_scipy()[cited, citing]) == (5429, 1, 0)


@pytest.mark.parametrize(
    ("name", "positives"),
    {
        "minesweeper": 2000,
        "tolokers": 2566,
        "twitch_de": 5742,
        "twitch_engb": 3888,
        "twitch_es": 1360,
        "twitch_fr": 2414,
        "mutag": 125,
        "proteins": 450,
    }.items(),
)
def test_positives(dataset, name, positives):
    assert dataset(name).labels.sum() == positives


def test_twitch_labels_follow_new_id_and_features_are_binary(dataset):
    graph = dataset("twitch_fr")
    assert [graph.class_names[label] for label in graph.labels[[4867, 3692]]] == ["mature", "mature"]
    assert set(graph.features.data) == {1}


def test_busier_airports_have_more_routes(dataset):
    graph = dataset("airports")
    assert graph.labels[graph.rows([10241, 10243])].tolist() == [1, 2]
    degrees = np.bincount(graph.labels, graph.adjacency.sum(axis=1)) / np.bincount(graph.labels)
    assert (np.diff(degrees) < 0).all()


def test_whole_graph_sets(dataset):
    proteins = dataset("proteins")
    assert (len(dataset("mutag")), dataset("mutag")[0].num_nodes, len(proteins)) == (188, 17, 1113)
    assert proteins.graph.features[0].tolist() == [1, 0, 0, 23]
    assert proteins.labels[proteins.split["test"]].mean() == pytest.approx(450 / 1113, abs=0.01)


def test_split_picks_a_published_split_or_seeds_one(dataset):
    assert [len(rows) for rows in dataset("amazon_photo").split.values()] == [4590, 1530, 1530]
    for name, sizes in ("minesweeper", [5000, 2500, 2500]), ("airports", [714, 238, 238]):
        first, last = dataset(name).split, dataset(name, split=9).split
        assert [len(rows) for rows in last.values()] == sizes
        assert set(first["test"]) != set(last["test"])
    for name, split in ("minesweeper", 10), ("minesweeper", -1), ("cora", 1):
        with pytest.raises(ValueError, match=f"no split {split}"):
            dataset(name, split=split)


def test_each_part_of_twitch_is_whole_graphs_that_no_edge_leaves(dataset):
    graph, french = dataset("twitch"), dataset("twitch_fr")
    assert [len(rows) for rows in graph.split.values()] == [9498 + 7126, 4648, 6549]
    for rows in graph.split.values():
        assert graph.adjacency[rows].nnz == graph.adjacency[rows][:, rows].nnz
    tested = graph.subgraph(graph.split["test"])
    assert not (tested.adjacency != french.adjacency).nnz and not (tested.features != french.features).nnz
    assert (tested.labels.tolist(), tested.class_names) == (french.labels.tolist(), french.class_names)
