"""Imports TF-GNN, or says what is in the way."""

from importlib.util import find_spec
from typing import Any


def import_tfgnn() -> Any:
    if missing := [name for name in ("tensorflow_gnn", "tf_keras", "apache_beam") if not find_spec(name)]:
        raise ImportError(
            f"zoo.interop needs {', '.join(missing)}. In a clone of tfgnn_zoo, run "
            "`uv sync --extra tensorflow-gnn` or `pip install '.[tensorflow-gnn]'`. Then set "
            "TF_USE_LEGACY_KERAS=1 before starting Python."
        )
    try:
        import tensorflow_gnn
    except ImportError as error:
        if "TF_USE_LEGACY_KERAS" not in str(error):
            raise
        raise ImportError(
            "TF-GNN needs Keras 2 beside Keras 3. Set TF_USE_LEGACY_KERAS=1 before starting Python. "
            "`import keras` and this package's models stay on Keras 3."
        ) from error
    return tensorflow_gnn
