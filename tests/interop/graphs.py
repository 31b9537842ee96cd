import numpy as np
import pandas as pd

from tfgnn_zoo import Graph


def one_way(nodes=30, loops=False, weighted=True, **options):
    """A directed graph in which no node has more than three other sources, and node 0 has none."""
    rng = np.random.default_rng(0)
    target = np.repeat(np.arange(1, nodes), 3)
    source = (target + rng.integers(1, nodes, len(target))) % nodes
    if loops:
        source, target = np.append(source, [2, 3, 4]), np.append(target, [2, 3, 4])
    weight = rng.uniform(1, 2, len(source)) if weighted else None
    options = {"features": rng.normal(size=(nodes, 5))} | options
    return Graph.from_edges(source, target, weight=weight, directed=True, merge="max", **options)


def assert_same(graph, expected):
    assert (graph.directed, graph.class_names) == (expected.directed, expected.class_names)
    assert graph.ids.tolist() == expected.ids.tolist()
    np.testing.assert_array_equal(graph.adjacency.toarray(), expected.adjacency.toarray())
    np.testing.assert_array_equal(graph.labels, expected.labels)
    np.testing.assert_array_equal(graph.node_types, expected.node_types)
    assert {part: set(rows) for part, rows in graph.split.items()} == {
        part: set(rows) for part, rows in expected.split.items()
    }
    if isinstance(expected.features, pd.DataFrame):
        pd.testing.assert_frame_equal(graph.features, expected.features, check_like=True)
    else:
        np.testing.assert_array_equal(graph.features, expected.features)
