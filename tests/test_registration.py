"""Each test starts a fresh interpreter, because what matters is the order of the first imports."""

import subprocess
import sys

import pytest

import tfgnn_zoo as zoo
from tests.small_graphs import communities


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model = zoo.NodeClassifier(zoo.encoders.GAT([4]), 3, preprocessing=[zoo.preprocessing.RowNormalize()])
    model.adapt(communities())
    model.save(path := tmp_path_factory.mktemp("saved") / "model.keras")
    return path


@pytest.mark.parametrize(
    "imports",
    ["tfgnn_zoo, keras", "keras, tfgnn_zoo", "tfgnn_zoo, tensorflow, keras", "tfgnn_zoo.layers.gcn, keras"],
)
def test_importing_the_package_is_all_that_load_model_needs(saved, imports):
    program = f"import sys, {imports}; print(type(keras.saving.load_model(sys.argv[1])).__name__)"
    result = subprocess.run([sys.executable, "-c", program, saved], capture_output=True, text=True)
    assert result.stdout == "NodeClassifier\n", result.stderr


def test_a_backbone_is_registered_without_being_imported():
    code = "import tfgnn_zoo, keras; assert keras.saving.get_registered_object('tfgnn_zoo>Backbone')"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
