"""What a served model takes and returns, as its server describes it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Tensors = dict[str, np.ndarray]
DEFAULT = "serving_default"
ERRORS = "errors"  # The output of a stored graph's signature that holds each row's error message, or "".
RAGGED_INPUTS = ("neighbors", "weight")  # Their rows are padded, with "" and 0, to any common width.

_DTYPES = {"DT_FLOAT": "float32", "DT_DOUBLE": "float64", "DT_STRING": "object"}


class Spec(NamedTuple):
    """A tensor's dtype, which is `object` for text, and its shape, with -1 for any length."""

    dtype: np.dtype
    shape: tuple[int, ...]

    @property
    def is_text(self) -> bool:
        return self.dtype.kind == "O"

    def cast(self, name: str, values: ArrayLike) -> np.ndarray:
        """Returns the values in this dtype. It refuses what a cast would change, such as an index of 1.5."""
        if self.is_text:
            return np.asarray(np.frompyfunc(_text, 1, 1)(np.array(values, object)), object)
        array = np.asarray(values)
        if array.size and not np.can_cast(array.dtype, self.dtype, "same_kind"):
            raise ValueError(
                f"The input {name!r} takes {self.dtype}, but holds {array.ravel()[:3].tolist()}."
            )
        return array.astype(self.dtype)


class Signature(NamedTuple):
    """One of a model's functions."""

    name: str
    inputs: dict[str, Spec]
    outputs: dict[str, Spec]

    @property
    def has_row_errors(self) -> bool:
        """Whether this is a stored graph's signature, which reports an invalid row in its outputs."""
        return ERRORS in self.outputs and "num_nodes" not in self.inputs

    def check_row_errors(self, outputs: Tensors) -> Tensors:
        """Raises `ValueError` if any row has an error. Returns the other outputs."""
        if not self.has_row_errors:
            return outputs
        if len(rows := np.flatnonzero(outputs[ERRORS] != "")):
            messages = "; ".join(f"row {row}: {outputs[ERRORS][row]}" for row in rows[:5])
            row_count = len(outputs[ERRORS])
            raise ValueError(f"{self.name!r} refused {len(rows):,} of {row_count:,} rows: {messages}")
        return {name: values for name, values in outputs.items() if name != ERRORS}

    def checked(self, inputs: Mapping[str, ArrayLike]) -> Tensors:
        """Returns each input in its dtype. None may be missing, nor spare: a REST server would ignore it."""
        if set(inputs) != set(self.inputs):
            raise ValueError(
                f"The signature {self.name!r} takes {sorted(self.inputs)}, but was given {sorted(inputs)}. "
                "The export's README describes each input."
            )
        return {name: self.inputs[name].cast(name, values) for name, values in inputs.items()}


def read_signatures(definitions: Mapping[str, Any]) -> dict[str, Signature]:
    """Reads `SignatureDef` messages by name, in the JSON form that the server's metadata has."""
    return {
        name: Signature(name, _specs(definition["inputs"]), _specs(definition["outputs"]))
        for name, definition in definitions.items()
        if not name.startswith("__")  # The loader's own, which fills the lookup tables.
    }


def _specs(tensors: Mapping[str, Any]) -> dict[str, Spec]:
    return {
        name: Spec(
            np.dtype(_DTYPES.get(info["dtype"], info["dtype"].removeprefix("DT_").lower())),
            tuple(int(axis.get("size", 0)) for axis in info["tensor_shape"].get("dim", [])),
        )
        for name, info in sorted(tensors.items())
    }


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
