"""Refuses a model's config if building it could run code or read a file."""

from collections.abc import Iterator
from typing import Any

import keras

_MODULES = ("layers", "initializers", "regularizers", "constraints", "activations", "ops", "dtype_policies")
_TRUSTED = ("keras.src.models.", "keras.src.ops.", *(f"keras.{name}." for name in _MODULES))
_TOP_LEVEL = ("DTypePolicy", "Sequential")
_RUN_CODE = ("Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer")
_VALUES = (
    "__tuple__",
    "__keras_tensor__",
    "__numpy__",
    "__tensor__",
    "__slice__",
    "__ellipsis__",
    "__bytes__",
)


def check_config(config: Any) -> None:
    """Allows Keras's plain building blocks, and classes that the running program has itself registered."""
    for entry in entries(config):
        if "class_name" in entry and not _is_trusted(entry):
            raise ValueError(
                f"The model's config names {entry.get('module')}.{entry['class_name']}, which a preset may "
                "not hold. If the class is yours, decorate it with keras.saving.register_keras_serializable "
                "and import it first."
            )
        if isinstance(entry.get("vocabulary"), str):
            raise ValueError(f"The model's config names the file {entry['vocabulary']!r}. A preset may not.")


def entries(config: Any) -> Iterator[dict[str, Any]]:
    """Yields every dict in a config, at any depth."""
    waiting = [config]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            yield item
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item


def _is_trusted(entry: dict[str, Any]) -> bool:
    name, module = str(entry["class_name"]), str(entry.get("module"))
    is_function = name == "function"
    subject = str(entry.get("config") if is_function else name)
    registered = subject if is_function else str(entry.get("registered_name"))
    if name in _VALUES:
        return True
    if "module" not in entry:  # Keras reads that as its old format, and goes by the class name alone.
        return False
    if module.split(".")[0] == "keras":
        known = f"{module}.".startswith(_TRUSTED) or (module == "keras" and subject in _TOP_LEVEL)
        return known and subject not in _RUN_CODE and registered in (subject, "None")
    builtin_activation = is_function and module == "builtins" and hasattr(keras.activations, subject)
    return builtin_activation or keras.saving.get_registered_object(registered) is not None
