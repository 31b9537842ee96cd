"""Keeps the memory that a preset takes in proportion to its files, whatever sizes they claim."""

import math
from copy import deepcopy
from pathlib import Path
from typing import Any

import h5py
import keras
from keras.src.backend.common import global_state

from tfgnn_zoo.files import require_size
from tfgnn_zoo.presets.catalog import MAX_JSON_BYTES
from tfgnn_zoo.presets.trust import entries

MAX_CONFIG_VALUES = 2**26  # A parsed value takes tens of bytes, however short its text is.
MAX_STEPS = 1_000  # An encoder's layers, and a layer's hops.
_PENDING = "uninitialized_variables"


def check_config_size(path: Path) -> None:
    """Bounds the memory that parsing takes. A long string is one value, so a large training record passes."""
    require_size(path, MAX_JSON_BYTES)
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(2**24), b"")
        value_count = sum(chunk.count(delimiter) for chunk in chunks for delimiter in (b",", b"[", b"{"))
    if value_count > MAX_CONFIG_VALUES:
        raise ValueError(f"{path} has {value_count:,} JSON values, but the limit is {MAX_CONFIG_VALUES:,}.")


def check_steps(config: Any, max_ids: float = math.inf) -> None:
    """Refuses the numbers that a constructor would loop over for too long."""
    limits = {"units": MAX_STEPS, "order": MAX_STEPS, "hops": MAX_STEPS, "ids": max_ids}
    for entry in entries(config):
        for name, limit in limits.items():
            if (count := _count(name, entry.get(name))) > limit:
                what = "layers" if name == "units" else "hops" if name == "order" else name
                raise ValueError(f"It has {count:,} {what}, but the limit is {limit:,}.")


def check_weight_count(config: Any, limit: int) -> None:
    """Builds the model without allocating its variables, to count their values."""
    packages = {str(entry.get("registered_name")).rpartition(">")[0] for entry in entries(config)}
    if packages - {"", "tfgnn_zoo"}:  # The program's own layers may need real variables to be built.
        return
    try:
        with keras.StatelessScope(initialize_variables=False):
            keras.saving.deserialize_keras_object(deepcopy(config), safe_mode=True)
        count = sum(math.prod(variable.shape) for variable in global_state.get_global_attribute(_PENDING, ()))
    finally:
        global_state.set_global_attribute(_PENDING, [])  # Or Keras's next such scope would allocate them.
    if count > limit:
        raise ValueError(f"It asks for {count:,} weights, more than the weights file can hold.")


def check_weights_file(path: Path) -> None:
    """Refuses arrays that are larger than the file that holds them."""
    with h5py.File(path) as file:
        found: list[Any] = []
        file.visititems(lambda _, item: found.append(item))
        claimed = sum(item.nbytes for item in found if isinstance(item, h5py.Dataset))
    if claimed > path.stat().st_size:
        raise ValueError(f"Its arrays claim {claimed:,} bytes, more than the file has.")


def _count(name: str, value: Any) -> float:
    """Returns how many things a constructor would make in a loop. A list has a value for each layer."""
    if name == "units":
        return len(value) if isinstance(value, list) else 0
    if isinstance(value, dict) and value.get("class_name") == "__tuple__":
        value = value.get("config")
    values = value if isinstance(value, list) and name != "ids" else [value]
    return max((item for item in values if isinstance(item, int)), default=0)
