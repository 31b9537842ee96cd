"""Graph neural network layers and trained models for Keras 3 and TensorFlow.

Names load on first use, so that importing the package does not import TensorFlow.
"""

import importlib
from typing import Any

from tfgnn_zoo import registration

_MODULES = (
    "baselines",
    "client",
    "datasets",
    "encoders",
    "interop",
    "layers",
    "metrics",
    "ops",
    "preprocessing",
    "presets",
    "report",
    "sampling",
    "splits",
    "tables",
    "tasks",
)
_HOMES = {
    "Backbone": "tasks.backbone",
    "Graph": "graph",
    "GraphClassifier": "tasks",
    "GraphCollection": "graph",
    "GraphRegressor": "tasks",
    "LinkPredictor": "tasks",
    "NodeClassifier": "tasks",
    "NodeEmbedder": "tasks",
    "NodeRegressor": "tasks",
    "WeightAveraging": "tasks.averaging",
    "disjoint_union": "graph",
    "export": "serving",
    "read_tables": "tables",
    "sampled_dataset": "tasks",
    "train": "auto",
}
__all__ = [*_MODULES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


registration.register_when_keras_loads()
