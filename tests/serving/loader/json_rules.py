"""How TF Serving reads a columnar REST request and writes its answer (api_rest.md, util/json_tensor.cc)."""

import json

import numpy as np

from tests.serving.loader.c_api import INVALID_ARGUMENT, StatusError

# The JSON values that each dtype accepts. Neither `null` nor `true` is a number, and 1.0 is no integer.
_ACCEPTED = {
    "DT_FLOAT": ("float32", {float, int}),
    "DT_DOUBLE": ("float64", {float, int}),
    "DT_INT32": ("int32", {int}),
    "DT_INT64": ("int64", {int}),
    "DT_BOOL": ("bool", {bool}),
    "DT_STRING": ("object", {str}),
}


def decode(body, definitions):
    """Returns the signature's name and its tensors. Shapes come from the JSON alone, as in the server."""
    try:
        request = json.loads(body)  # Like the server, this reads NaN and Infinity.
        signature = request.get("signature_name") or "serving_default"
        wanted, given = definitions[signature]["inputs"], request["inputs"]
        return signature, {name: _tensor(given[name], info["dtype"]) for name, info in wanted.items()}
    except (ValueError, KeyError, OverflowError) as error:
        raise StatusError(INVALID_ARGUMENT, f"The server would refuse this JSON: {error!r}") from error


def encode(outputs):
    values = {name: tensor.tolist() for name, tensor in outputs.items()}
    return json.dumps({"outputs": values if len(values) > 1 else values.popitem()[1]})


def _tensor(value, kind):
    dtype, accepted = _ACCEPTED[kind]
    cells = np.array(value, object)  # Lists of different lengths stay as cells, and are refused.
    if strays := set(map(type, cells.flat)) - accepted:
        raise ValueError(f"{strays} is not of the expected type {kind}")
    return cells.astype(dtype)
