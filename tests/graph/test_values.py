import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp

from tfgnn_zoo.graph import Graph, disjoint_union

VECTOR_DTYPE = pd.ArrowDtype(pa.list_(pa.float64(), 2))


def make_graph(features):
    return Graph.from_edges([], [], features=features)


@pytest.mark.parametrize(
    "make_frame",
    [
        lambda array: pd.DataFrame(array, copy=False),
        lambda array: pd.DataFrame({"x": list(array)}),
        lambda array: pd.DataFrame({"x": [array[0], array[1, :1], array[2]]}),
        lambda array: pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(pa.array(array.ravel()))}, copy=False),
        lambda array: pd.DataFrame(
            {"x": pd.arrays.FloatingArray(array.ravel(), np.zeros(6, bool))}, copy=False
        ),
        lambda array: pd.DataFrame(
            {"x": pd.arrays.ArrowExtensionArray(pa.FixedSizeListArray.from_arrays(array.ravel(), 2))}
        ),
    ],
)
def test_features_do_not_alias_the_source_array(make_frame):
    array = np.ones((3, 2))
    graph = make_graph(make_frame(array))
    array[:] = 0
    assert (np.hstack(graph.features.iloc[:, 0].tolist()) == 1).all()


@pytest.mark.parametrize("cell", [list, tuple, np.array, lambda values: np.array(values, np.float32)])
def test_vector_and_datetime_columns_survive_storage_and_selection(cell, tmp_path):
    times = pd.to_datetime(["2024-01-01 00:00:01", None, "1999-12-31 23:00:00"], utc=True)
    graph = make_graph(pd.DataFrame({"vector": [cell([1, 2]), None, cell([3, 4])], "time": times}))
    graph.save(tmp_path / "graph")
    loaded = Graph.load(tmp_path / "graph")
    pd.testing.assert_frame_equal(loaded.features, graph.features)
    actual = disjoint_union([loaded.subgraph([2]), loaded.subgraph([1])]).features
    assert actual["vector"].dtype == VECTOR_DTYPE and actual["vector"].tolist() == [[3, 4], pd.NA]
    assert actual["time"].tolist() == [times[2], pd.NaT]


@pytest.mark.parametrize("weight", [1e-50, 1e-40, -1e-50, 1e39])
def test_weights_outside_float32_are_rejected(weight):
    dense = np.array([[0, weight], [0.5, 0]])
    for construct in (
        lambda: Graph.from_edges([0, 1], [1, 0], weight=[weight, 0.5], num_nodes=2, directed=True),
        lambda: Graph.from_scipy(sp.coo_array(dense)),
        lambda: Graph(dense, directed=True),
    ):
        with pytest.raises(ValueError, match="range of float32"):
            construct()


@pytest.mark.parametrize("edges", [([0, 0], [1, 2]), ([1, 2], [0, 0])])
def test_weighted_degrees_that_overflow_are_rejected(edges):
    with pytest.raises(ValueError, match="weights of row 0 sum to 1.8e"):
        Graph.from_edges(*edges, weight=[9e37, 9e37], num_nodes=3, directed=True)


def test_repeated_edges_are_merged_without_overflow():
    graph = Graph.from_edges([0] * 9, [1] * 9, weight=[9e37] * 9, num_nodes=2, merge="mean")
    np.testing.assert_allclose(graph.edges()[2], [9e37], rtol=1e-6)


@pytest.mark.parametrize("convert", [np.array, sp.csr_array])
def test_features_that_overflow_a_model_are_rejected(convert):
    with pytest.raises(ValueError, match=r"features\[1, 0\] is -1e\+30"):
        make_graph(convert([[0, 1], [-1e30, 2]]))


def test_a_matrix_column_that_float32_collapses_is_rejected():
    matrix = np.column_stack([np.full(60, 1_700_000_001), 1_700_000_000 + np.arange(60)])
    with pytest.raises(ValueError, match=r"features\[:, 1\] has 60 distinct values.*DataFrame"):
        make_graph(matrix)


def test_boolean_arrays_become_vectors():
    features = make_graph(pd.DataFrame({"x": [np.array([True, False]), None]})).features
    assert features["x"].dtype == VECTOR_DTYPE and features["x"][0] == [1, 0]
