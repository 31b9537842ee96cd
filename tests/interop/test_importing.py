import os
import subprocess
import sys

import pytest

import tfgnn_zoo as zoo
from tests.small_graphs import communities


@pytest.mark.parametrize("module", ["tensorflow_gnn", "tf_keras", "apache_beam"])
def test_a_missing_package_says_what_to_install(monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"needs .*{module}.*--extra tensorflow-gnn"):
        zoo.interop.to_graph_tensor(communities())


def test_keras_3_alone_says_what_to_set(tfgnn):
    environment = {name: value for name, value in os.environ.items() if name != "TF_USE_LEGACY_KERAS"}
    program = "import tfgnn_zoo as zoo; zoo.interop.from_graph_tensor(None)"
    result = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert "Set TF_USE_LEGACY_KERAS=1 before starting Python" in result.stderr
