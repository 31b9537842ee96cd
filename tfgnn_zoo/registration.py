"""Makes our classes known to `keras.saving.load_model` without importing Keras early."""

import importlib
import sys
from types import ModuleType

import wrapt

_TENSOR_SIDE = [
    f"tfgnn_zoo.{name}"
    for name in ("ops", "tensors", "layers", "preprocessing", "encoders", "tasks", "tasks.backbone")
]
_TRIGGERS = ["keras", "tensorflow", *_TENSOR_SIDE]


def register_when_keras_loads() -> None:
    for name in _TRIGGERS:
        wrapt.register_post_import_hook(_import_tensor_side, name)


def _import_tensor_side(finished: ModuleType) -> None:
    # These modules import each other, so only the last to finish can start the rest without a cycle.
    others = [sys.modules[name] for name in _TRIGGERS if name in sys.modules and name != finished.__name__]
    if "keras" in sys.modules and not any(getattr(m.__spec__, "_initializing", False) for m in others):
        for name in _TENSOR_SIDE:
            importlib.import_module(name)
