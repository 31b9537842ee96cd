import numpy as np
import pytest
from scipy.linalg import block_diag

from tfgnn_zoo.graph import Graph, GraphCollection, ranges


def random_graph(size):
    rng = np.random.default_rng(size)
    ids = [f"n{row}" for row in range(size)]
    return Graph(rng.integers(3, size=(size, size)), directed=True, features=rng.random((size, 2)), ids=ids)


def assert_same(graph, expected):
    np.testing.assert_array_equal(graph.adjacency.toarray(), expected.adjacency.toarray())
    np.testing.assert_array_equal(graph.features, expected.features)
    assert graph.ids.tolist() == expected.ids.tolist()


GRAPHS = [random_graph(size) for size in (3, 1, 5, 2)]


@pytest.fixture
def collection():
    return GraphCollection.from_graphs(GRAPHS, labels=["b", "a", "", "b"]).with_split([0, 2], test=[3])


def test_indexing_gives_the_graphs_back(collection):
    for graph, expected in zip(collection, GRAPHS, strict=True):
        assert_same(graph, expected)
    assert_same(collection[-1], GRAPHS[-1])
    assert (len(collection), collection.offsets.tolist()) == (4, [0, 3, 4, 9, 11])
    with pytest.raises(IndexError):
        collection[4]


def test_labels_and_the_split_are_over_graphs(collection):
    assert (collection.labels.tolist(), collection.class_names) == ([1, 0, -1, 1], ("a", "b"))
    assert collection.labelled_rows("train").tolist() == [0]
    chosen = collection[[3, 1]]
    assert_same(chosen[0], GRAPHS[3])
    assert (chosen.labels.tolist(), chosen.split["test"].tolist()) == ([1, 0], [0])
    assert len(collection[1:]) == 3
    with pytest.raises(AttributeError, match="immutable"):
        collection.graph = None


@pytest.mark.parametrize("rows", [[2], [3, 0, 2], [1, 1, 0]])
def test_a_batch_is_the_block_diagonal_of_its_graphs(collection, rows):
    adjacency, nodes, graph_index = collection.batch(rows)
    chosen = [GRAPHS[row] for row in rows]
    np.testing.assert_array_equal(adjacency.toarray(), block_diag(*[g.adjacency.toarray() for g in chosen]))
    assert adjacency.has_canonical_format
    np.testing.assert_array_equal(collection.graph.features[nodes], np.vstack([g.features for g in chosen]))
    assert graph_index.tolist() == [n for n, graph in enumerate(chosen) for _ in graph.ids]


@pytest.mark.parametrize("chunk_size", [3, 1000])
def test_overlapping_subgraphs_keep_only_their_own_edges(chunk_size, monkeypatch):
    monkeypatch.setattr(ranges, "CHUNK_SIZE", chunk_size)
    graph, subgraphs = random_graph(9), [[4, 0, 8], [8], [0, 4, 5, 1], [4, 0, 8]]
    for part, rows in zip(GraphCollection.from_subgraphs(graph, subgraphs), subgraphs, strict=True):
        assert_same(part, graph.subgraph(rows))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GraphCollection.from_graphs([]), "no graphs"),
        (lambda: GraphCollection.from_graphs(GRAPHS, labels=[0]), "the collection has 4 graphs"),
        (lambda: GraphCollection.from_graphs(GRAPHS).batch([4]), "a collection of 4 graphs"),
        (lambda: GraphCollection.from_subgraphs(GRAPHS[0], [[0], []]), r"subgraphs\[1\] must list"),
        (lambda: GraphCollection.from_subgraphs(GRAPHS[0], [[1, 1]]), "each once"),
        (lambda: GraphCollection(GRAPHS[0], [0, 2, 2]), "without gaps"),
        (lambda: GraphCollection(Graph(np.ones((2, 2))), [0, 1]), "joins graph 1 to graph 0"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
