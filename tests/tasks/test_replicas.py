import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import keras
import numpy as np
import pytest
import scipy.sparse as sp

import tfgnn_zoo as zoo
from tests.tasks.replicated import GRAPH, IDLE, UNEVEN, classifier, outcome
from tests.tasks.test_logs import assert_logs_equal, compute_expected_logs
from tfgnn_zoo.tasks import static_shapes
from tfgnn_zoo.tasks.replicas import ReplicaStep


def run_together(folder, *arguments_of_each):
    with ExitStack() as stack:
        processes = []
        for number, arguments in enumerate(arguments_of_each):
            log = stack.enter_context((folder / f"{number}.log").open("w"))
            command = [sys.executable, "-m", "tests.tasks.replicated", *map(str, arguments)]
            processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log))
            stack.callback(processes[-1].kill)
        printed = [process.communicate(timeout=600)[0] for process in processes]
    for number, process in enumerate(processes):
        assert process.returncode == 0, (folder / f"{number}.log").read_text()[-4000:]
    return [json.loads(text.splitlines()[-1]) for text in printed]


def assert_alike(found, expected):
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], atol=2e-5, err_msg=name)


@pytest.fixture(scope="module")
def one_replica():
    model = classifier()
    return {"uneven": outcome(model, UNEVEN), "idle": outcome(model, IDLE)}


def test_two_devices_give_the_update_of_one_on_the_joined_batch(one_replica, tmp_path):
    (found,) = run_together(tmp_path, [])
    for name, expected in one_replica.items():
        assert_alike(found[name], expected)
    assert_alike(found["padded"], outcome(classifier(clipped=True), IDLE))
    for split, prefix in (("train", ""), ("validation", "val_")):
        expected_logs = compute_expected_logs(np.array(found["probabilities"]), split)
        assert_logs_equal(found["array logs"], expected_logs, prefix)
    assert "Pass batch_size" in found["whole graph"]
    assert "outside the strategy" in found["misplaced"]


def test_two_worker_processes_do_too_and_stop_and_resume_together(one_replica, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        addresses = [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]
    second_epoch = {name: values[name != "weights" :] for name, values in one_replica["idle"].items()}
    for found in run_together(tmp_path, *([number, tmp_path / "backup", *addresses] for number in (0, 1))):
        assert_alike(found["uneven"], one_replica["uneven"])
        assert_alike(found["resumed"], second_epoch)
        assert "same data" in found["other data"]


def losses_and_weights(make, graph, xla, **options):
    keras.utils.set_random_seed(0)
    model = make()
    metrics = {"metrics": ["accuracy"], "weighted_metrics": ["accuracy"]}
    model.compile(keras.optimizers.SGD(0.1), jit_compile=xla, **metrics if model.default_metrics() else {})
    history = model.fit(graph, epochs=3, verbose=0, **options).history
    return history | {"weights": np.concatenate([weight.ravel() for weight in model.get_weights()])}


@pytest.mark.parametrize(
    ("make", "sparse", "options"),
    [
        (lambda: zoo.NodeClassifier(zoo.encoders.GAT([4, 4]), 3), True, {"fanouts": [3, 2]}),
        (lambda: zoo.NodeEmbedder(zoo.encoders.Lookup(4)), False, {"subgraphs": zoo.sampling.KHop(1)}),
    ],
)
def test_the_padded_step_compiles_once_and_changes_nothing(make, sparse, options, monkeypatch):
    graph = GRAPH.with_split(GRAPH.split["train"])
    graph = graph.with_features(sp.csr_array(graph.features.clip(0))) if sparse else graph
    shapes, trace = [], ReplicaStep._replica_gradients

    def spy(step, fixed, batch, real):
        assert zoo.ops.current_backend() == "segment"  # On a CPU, only inside XLA.
        shapes.append([tensor.shape for tensor in keras.tree.flatten(batch)])
        return trace(step, fixed, batch, real)

    monkeypatch.setattr(ReplicaStep, "_replica_gradients", spy)
    found, expected = (losses_and_weights(make, graph, xla, batch_size=7, **options) for xla in (True, False))
    assert_alike(found, expected)
    assert len(shapes) == 1 and all(shape.is_fully_defined() for shape in shapes[0])


def test_padding_grows_rather_than_drop_an_edge_and_never_shrinks():
    star = zoo.Graph.from_edges(np.zeros(99, int), np.arange(1, 100), labels=np.arange(100) % 2)
    model = zoo.NodeClassifier(zoo.encoders.GCN([2]), 2)
    model.adapt(star)
    padding, sizes = static_shapes.Padding(), []
    for seed, degree in [(1, 1), (0, 99), (2, 1)]:
        feed = model.feed(star, np.array([seed]), (np.zeros(1, np.int32),), True, batch_size=1)
        _, (block,), *_ = static_shapes.unpacked(*padding(list(feed.batches())))
        assert np.sum(block.weights) == degree
        sizes.append(len(block.weights))
    assert sizes[0] < sizes[1] == sizes[2]


def test_each_fit_pads_to_sizes_of_its_own():
    graph, found = GRAPH.with_split(GRAPH.split["train"]), []
    for padded in (True, False):
        model = classifier()
        for options in {"fanouts": 2}, {"subgraphs": zoo.sampling.KHop(1)}:
            np.random.seed(0)
            history = model.fit(graph, epochs=1, batch_size=40, padded=padded, verbose=0, **options).history
        found.append(history)
    assert_alike(*found)


def test_a_head_that_would_read_the_padding_is_refused():
    normed = keras.Sequential([keras.layers.BatchNormalization(), keras.layers.Dense(3)])
    for head in normed, keras.layers.Dense(3, activity_regularizer="l2"):
        with pytest.raises(ValueError, match="may read the padding"):
            zoo.NodeClassifier(zoo.encoders.GCN([4]), 3, head=head).fit(GRAPH, batch_size=8, padded=True)


@pytest.mark.parametrize(
    ("norm", "loss", "options", "message"),
    [
        ("batch", None, {"batch_size": 8}, "batch norm"),
        (None, None, {}, "Pass batch_size"),
        (None, keras.losses.SparseCategoricalCrossentropy(reduction="sum"), {"batch_size": 8}, "mean over"),
    ],
)
def test_what_padding_would_change_is_refused(norm, loss, options, message):
    model = zoo.NodeClassifier(zoo.encoders.GCN([4, 4], norm=norm), 3)
    model.compile(loss=loss)
    with pytest.raises(ValueError, match=message):
        model.fit(GRAPH, padded=True, **options)
