import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.serving.asking import EveryLayer, Export, built, named
from tests.serving.servers import read_flags, serving
from tests.tasks import cases
from tfgnn_zoo import preprocessing
from tfgnn_zoo.client import RestClient
from tfgnn_zoo.serving.meta_graph import read_saved_model

SIZES = [(16, 128), (256, 2048)]


def compiled_functions(export):
    (graph,) = read_saved_model(export.folder).meta_graphs
    functions = {function.signature.name: function for function in graph.graph_def.library.function}
    compiled = {name: function for name, function in functions.items() if function.attr["_XlaMustCompile"].b}
    return compiled, graph.meta_info_def.function_aliases


@pytest.fixture(scope="module")
def for_tpu(tmp_path_factory):
    """Words, ids, a virtual node and a stored graph: all that must stay outside the compiled part."""
    graph = cases.communities(60, ids=named(60))
    graph = graph.with_features(pd.DataFrame({"words": [f"some {row % 7} words {row}" for row in range(60)]}))
    encoder = zoo.encoders.Lookup(8, zoo.encoders.GraphSAGE([8]))
    steps = [preprocessing.PageRank(), preprocessing.VirtualNode()]
    model = built(zoo.NodeClassifier(encoder, 3, preprocessing=steps, known_labels=True), graph)
    return model, graph, Export(model, tmp_path_factory.mktemp("tpu"), graph=graph, target="tpu", sizes=SIZES)


def table_request(model, graph):
    extras = {"words": graph.features.words, "ids": graph.ids, "known_labels": model.known_labels_of(graph)}
    return cases.request_for(graph) | extras


@pytest.mark.parametrize("nodes", [1, 15, 16, 60])
def test_padding_changes_no_answer_on_either_side_of_a_size(for_tpu, nodes):
    model, whole, export = for_tpu
    graph = whole.subgraph(np.arange(nodes)[::-1])
    answer = export(**table_request(model, graph))
    np.testing.assert_allclose(answer["probabilities"], model.predict(graph), atol=1e-5)
    stored = export("lookup", ids=graph.ids)["probabilities"]
    np.testing.assert_allclose(stored, model.predict(whole)[:nodes][::-1], atol=1e-5)


def test_the_aliased_functions_are_static_and_hold_nothing_that_a_tpu_lacks(for_tpu):
    compiled, aliases = compiled_functions(for_tpu[2])
    assert len(compiled) == len(SIZES) and aliases == dict.fromkeys(compiled, "tpu_func")
    for function in compiled.values():
        shapes = [tf.TensorShape(shape) for shape in function.attr["_input_shapes"].list.shape]
        arguments = zip(function.signature.input_arg, shapes, strict=True)
        assert all(shape.is_fully_defined() for argument, shape in arguments if argument.type != tf.resource)
        assert not [node.op for node in function.node_def if "Sparse" in node.op or node.op == "Assert"]
        assert not [
            node for node in function.node_def for attr in node.attr.values() if attr.type == tf.string
        ]
        assert not any(node.device for node in function.node_def)
        assert function.ByteSize() < 100_000


def test_the_tpu_converter_reaches_each_aliased_function(for_tpu):
    """The converter's function_tree.cc follows calls, While and If, and no other op."""
    (graph,) = read_saved_model(for_tpu[2].folder).meta_graphs
    functions = {function.signature.name: function for function in graph.graph_def.library.function}
    followed_ops = {"PartitionedCall", "While", "If"}
    reached, pending = set(), list(graph.graph_def.node)
    while pending:
        node = pending.pop()
        if node.op.removeprefix("Stateful").removeprefix("Stateless") in followed_ops:
            callees = {attr.func.name for attr in node.attr.values() if attr.func.name} - reached
            reached |= callees
            pending += [node for name in callees for node in functions[name].node_def]
    assert len(reached.intersection(graph.meta_info_def.function_aliases)) == len(SIZES)
    options = (for_tpu[2].folder / "converter_options.pbtxt").read_text().splitlines()
    assert {'tpu_functions { function_alias: "tpu_func" }', "bfloat16_optimization: DISABLED"} < set(options)


def test_only_the_compiled_functions_weights_may_leave_the_cpu(for_tpu):
    model, _, export = for_tpu
    (graph,) = read_saved_model(export.folder).meta_graphs
    variables = {node.name: node for node in graph.graph_def.node if node.op == "VarHandleOp"}
    unpinned = {name for name, node in variables.items() if node.device != "/device:CPU:0"}
    assert len(unpinned) == len(model.weights) < len(variables)
    lookup_call = graph.signature_def["lookup"].outputs["probabilities"].name.partition(":")[0]
    (inputs,) = (set(node.input) for node in graph.graph_def.node if node.name == lookup_call)
    assert inputs & set(variables) and not inputs & unpinned


def test_a_server_loads_the_export_with_its_batching_flags_only_without_warmup(for_tpu):
    model, graph, export = for_tpu
    flags = read_flags(export.folder, "batching_server_flags.txt")
    with serving({"m": export.folder}, flags) as server:
        actual = RestClient("m", server.rest).send({"ids": graph.ids}, "lookup")["probabilities"]
    np.testing.assert_allclose(actual, model.predict(graph), atol=1e-5)
    flags.remove("--enable_model_warmup=false")
    with pytest.raises(AssertionError, match="equal 0th-dimension"), serving({"m": export.folder}, flags):
        pass


def test_no_call_on_the_way_to_a_compiled_function_is_pinned_to_the_cpu(for_tpu):
    functions = for_tpu[2].signatures["serving_default"].graph.as_graph_def().library.function
    reaching = {function.signature.name for function in functions if function.attr["_XlaMustCompile"].b}
    calls = []
    while reaching:
        callers = [
            (function.signature.name, node)
            for function in functions
            for node in function.node_def
            if any(
                callee.name in reaching
                for attr in node.attr.values()
                for callee in [attr.func, *attr.list.func]
            )
        ]
        reaching, calls = {name for name, _ in callers}, calls + [node for _, node in callers]
    assert len(calls) > len(SIZES) and not any(node.device for node in calls)


def test_checks_still_run_and_a_graph_past_the_largest_size_is_refused(for_tpu):
    model, graph, export = for_tpu
    source, target = np.indices((60, 60)).reshape(2, -1)
    for changes, message in [
        ({"source": [60], "target": [0]}, "out of range"),
        ({"num_nodes": [257]}, "between 1 and 256|must equal"),
        ({"source": source, "target": target}, "limit is 256 nodes and 2,048 edges"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            export(**table_request(model, graph) | changes)


@pytest.mark.parametrize(
    ("name", "encoder"),
    [
        ("NodeEmbedder", lambda: EveryLayer(norm="batch", skip="residual")),
        ("NodeRegressor", cases.functional_encoder),
        ("GraphClassifier", lambda: zoo.encoders.GIN([8])),
        ("LinkPredictor", lambda: zoo.encoders.GCN([8])),
    ],
)
def test_every_task_and_layer_compiles_and_matches(name, encoder, tmp_path):
    case = cases.TASKS[name]
    data = case.data(30)
    model = built(case.make(encoder()), data)
    export = Export(model, tmp_path, target="gpu", sizes=SIZES[1:])
    asked = case.request(data)
    np.testing.assert_allclose(export(**asked)[case.output], case.predict(model, data), atol=1e-5)
    np.testing.assert_allclose(export("embed", **asked)["embeddings"], model.embed(data), atol=1e-5)
    compiled, aliases = compiled_functions(export)
    assert len(compiled) == 1 and not aliases


def test_sparse_entries_reach_a_compiled_model_of_ids_and_label_propagation(tmp_path):
    graph = cases.communities(30)
    steps, encoder = [preprocessing.OneHotId()], zoo.encoders.LabelPropagation(3, steps=3)
    model = built(zoo.NodeClassifier(encoder, 3, head=None, known_labels=True, preprocessing=steps), graph)
    entries = {"feature_rows": [29], "feature_columns": [3], "feature_values": [2.0]}
    asked = cases.request_for(graph) | entries | {"known_labels": model.known_labels_of(graph)}
    answer = Export(model, tmp_path, target="gpu", sizes=SIZES[1:])("sparse", **asked)
    np.testing.assert_allclose(answer["probabilities"], model.predict(graph), atol=1e-5)


@pytest.mark.parametrize("target", ["cpu", "gpu"])
def test_bfloat16_is_close_and_leaves_the_model_as_it_was(target, tmp_path):
    graph = cases.communities(30, ids=named(30))
    model = built(zoo.NodeClassifier(zoo.encoders.GAT([8, 8], norm="layer"), 3), graph)
    export = Export(model, tmp_path, graph=graph, target=target, bfloat16=True)
    assert {layer.compute_dtype for layer in model._flatten_layers()} == {"float32"}
    for answer in export(**cases.request_for(graph)), export("lookup", ids=graph.ids):
        assert answer["probabilities"].dtype == np.float32
        assert 1e-5 < np.abs(answer["probabilities"] - model.predict(graph)).max() < 0.03


def test_a_model_that_would_read_the_padding_is_refused(tmp_path):
    features, adjacency = keras.Input((4,)), keras.Input((None,), sparse=True)
    hidden = zoo.layers.GCNConv(4)(features, adjacency)
    model = keras.Model([features, adjacency], hidden - keras.ops.mean(hidden, axis=0, keepdims=True))
    with pytest.raises(ValueError, match="Padding would change"):
        zoo.export(model, tmp_path, target="gpu", sizes=SIZES[:1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "npu"}, "target"),
        ({"sizes": SIZES}, "takes no sizes"),
        ({"target": "gpu", "sizes": SIZES[::-1]}, "must ascend"),
        ({"target": "gpu", "sizes": [16, 128]}, "must list pairs"),
    ],
)
def test_bad_options_are_refused(for_tpu, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        for_tpu[0].export(tmp_path, **options)
