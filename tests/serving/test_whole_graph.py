import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.serving.asking import Export, built
from tests.small_graphs import communities
from tests.tasks import cases
from tfgnn_zoo import preprocessing
from tfgnn_zoo.input_names import input_names
from tfgnn_zoo.serving.readme import signatures_of

GRAPH = communities(20)
ENTRIES = {"feature_rows": [19, 0, 19, 4], "feature_columns": [5, 2, 5, 0], "feature_values": [1, -2, -3, 0]}


@pytest.fixture(scope="module")
def weighted(tmp_path_factory):
    model = zoo.NodeClassifier(zoo.encoders.GCN([8]), 3, preprocessing=[preprocessing.RowNormalize()])
    return built(model, GRAPH), Export(model, tmp_path_factory.mktemp("weighted"), weighted=True)


def request(**changes):
    return cases.request_for(GRAPH) | {"weight": GRAPH.edges()[2]} | ENTRIES | changes


@pytest.mark.parametrize("name", ["NodeRegressor", "NodeEmbedder", "GraphClassifier", "LinkPredictor"])
def test_embed_and_sparse_match_the_model(name, tmp_path):
    case = cases.TASKS[name]
    model = built(case.make(zoo.encoders.GCN([8])), case.data())
    export, data = Export(model, tmp_path), case.data(30, 1)
    asked = case.request(data)
    np.testing.assert_allclose(export("embed", **asked)["embeddings"], model.embed(data), atol=1e-5)
    entries = sp.coo_array(asked["features"])
    asked |= {"feature_rows": entries.row, "feature_columns": entries.col, "feature_values": entries.data}
    np.testing.assert_allclose(export("sparse", **asked)[case.output], case.predict(model, data), atol=1e-5)


def test_sparse_entries_come_in_any_order_and_repeats_add_up(weighted):
    model, export = weighted
    rows, columns, values = ENTRIES.values()
    graph = GRAPH.with_features(sp.coo_array((values, (rows, columns)), shape=(20, 6)).toarray())
    np.testing.assert_allclose(
        export("sparse", **request())["probabilities"], model.predict(graph), atol=1e-6
    )
    empty = request(feature_rows=[], feature_columns=[], feature_values=[])
    blank = GRAPH.with_features(np.zeros((20, 6)))
    np.testing.assert_allclose(export("sparse", **empty)["probabilities"], model.predict(blank), atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_weighted_edges_are_read_as_from_edges_does(weighted, seed):
    model, export = weighted
    source, target = np.random.default_rng(seed).integers(20, size=(2, 150))
    weight = (source + target) % 4 / 2
    graph = zoo.Graph.from_edges(source, target, weight=weight, features=GRAPH.features)
    answer = export(**request(source=source, target=target, weight=weight))
    np.testing.assert_allclose(answer["probabilities"], model.predict(graph), atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num_nodes": [10**12]}, "num_nodes must be between 1 and 1,000,000"),
        ({"num_nodes": [-1]}, "num_nodes must be between"),
        ({"num_nodes": []}, "num_nodes must hold one number"),
        ({"feature_rows": [20, 0, 0, 0]}, "feature_rows holds an index that is out of range"),
        ({"feature_columns": [6, 0, 0, 0]}, "feature_columns holds an index that is out of range"),
        ({"feature_values": [1.0]}, "feature_rows, feature_columns and feature_values must have one length"),
        ({"feature_values": [0, np.nan, 0, 0]}, "NaN"),
        ({"source": [0], "target": [1], "weight": [1, 1]}, "source, target and weight must have one length"),
        ({"source": [0], "target": [1], "weight": [-1]}, "weight must be finite and not negative"),
        ({"source": [0, 1], "target": [1, 0], "weight": [1, 0]}, "repeated with different weights"),
        ({"source": [0, 0], "target": [1, 2], "weight": [3e38, 3e38]}, "Its sum at each node"),
        ({"source": [0], "target": [1], "weight": np.float32([1e-42])}, "or at least 1.18e-38"),
    ],
)
def test_a_bad_request_names_its_fault(weighted, changes, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        weighted[1]("sparse", **request(**changes))


def test_a_few_entries_cannot_ask_for_a_huge_dense_matrix(tmp_path):
    wide = GRAPH.with_features(np.ones((20, 300)))
    export = Export(built(zoo.NodeEmbedder(zoo.encoders.GCN([4, 4], skip="concat")), wide), tmp_path)
    with pytest.raises(tf.errors.InvalidArgumentError, match="nodes times width"):
        export("sparse", **request(num_nodes=[10**6]))


def test_every_op_is_pinned_to_the_cpu(weighted):
    functions = weighted[1].signatures["sparse"].graph.as_graph_def().library.function
    kernels = [node for function in functions for node in function.node_def if "SparseMatrix" in node.op]
    assert kernels and {node.device for node in kernels} == {"/device:CPU:0"}


def test_any_column_name_reaches_the_model_under_a_predictable_name(tmp_path):
    names = {
        "Größe (kB)": "gro_e_kb",
        "Café": "cafe",
        "Age": "age_2",
        "age": "age",
        "source": "column_source",
        "class": "column_class",
        "self": "column_self",
        "2020": "column_2020",
        "名前": "column_8",
        "unknown": "unknown",
        "unknown_0": "unknown_0",
        "features": "features",
        "name": "name",
        "values": "values",
    }
    assert input_names(names) == names
    rng = np.random.default_rng(0)
    table = pd.DataFrame({column: rng.normal(size=20) for column in names} | {"名前": list("ab") * 10})
    graph = GRAPH.with_features(table)
    model = built(zoo.NodeClassifier(zoo.encoders.GCN([4]), 3), graph)
    export = Export(model, tmp_path)
    inputs = signatures_of(export.folder)["serving_default"].inputs
    assert set(inputs) == {*names.values(), "num_nodes", "source", "target"}
    assert "as column_source" in export.readme and "no sparse signature" in export.readme

    asked = cases.request_for(graph) | {name: table[column].to_numpy() for column, name in names.items()}
    np.testing.assert_allclose(export(**asked)["probabilities"], model.predict(graph), atol=1e-5)
    for changes, message in [
        ({"cafe": np.full(20, np.inf)}, "infinite value.*cafe"),
        ({"age": [1]}, "length"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            export(**asked | changes)
