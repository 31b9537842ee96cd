"""On a machine with a GPU, Keras compiles with XLA where it can, and the ops use segment sums."""

import keras
import numpy as np
import pandas as pd
import pytest

import tfgnn_zoo as zoo
from tests.tasks import cases
from tfgnn_zoo import ops, preprocessing


def trained(make, data, backend):
    keras.utils.set_random_seed(0)
    model = make()
    model.compile(keras.optimizers.SGD(0.05), jit_compile=backend == "segment")
    with ops.use_backend(backend):
        return model, model.fit(data, epochs=3, verbose=0).history


def assert_trains_alike(make, data):
    (model, found), (_, expected) = (trained(make, data, backend) for backend in ("segment", "csr"))
    for name in ["loss", *({"val_loss"} & set(expected))]:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-3)
    return model


@pytest.mark.filterwarnings("ignore:Model doesn't support `jit_compile=True`")
@pytest.mark.parametrize("name", cases.TASKS)
def test_every_task_trains_to_the_same_losses_as_on_a_cpu(name):
    case = cases.TASKS[name]
    model = assert_trains_alike(lambda: case.make(zoo.encoders.GCN([8])), case.data(30))
    # The shapes of the other tasks change with every step, so they decline XLA.
    assert model.jit_compile == name.startswith("Node")


def test_xla_trains_on_words_and_structural_features():
    graph = cases.communities(30)
    graph = graph.with_features(pd.DataFrame({"words": [f"some {row % 3} words" for row in range(30)]}))

    def make():
        steps = [preprocessing.VirtualEdges(), preprocessing.VirtualNode()]
        return zoo.NodeClassifier(zoo.encoders.GAT([4]), 3, preprocessing=steps)

    assert assert_trains_alike(make, graph).jit_compile
