"""A checkpoint as one file, so that a kill at any moment leaves the old one or the new one, whole."""

import json
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tfgnn_zoo.files import staged

NAME = "checkpoint.npz"
FORMAT_VERSION = 1
START_AFRESH = "Delete it to start afresh, or name another folder."


def write(folder: Path, state: dict[str, Any]) -> None:
    """`state` nests lists, tuples, dicts, arrays and what JSON holds."""
    arrays: dict[str, Any] = {}
    text = json.dumps({"format_version": FORMAT_VERSION, "state": _packed(state, arrays)})
    with staged(folder / NAME) as draft, draft.open("wb") as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(folder: Path) -> dict[str, Any] | None:
    path = folder / NAME
    if not path.exists():
        return None
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            version = header["format_version"]
            if version == FORMAT_VERSION:
                return _unpacked(header["state"], arrays)
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError, NotImplementedError, RuntimeError) as error:
        raise ValueError(f"The checkpoint {path} is damaged ({error}). {START_AFRESH}") from error
    raise ValueError(
        f"The checkpoint {path} has format version {version}, not {FORMAT_VERSION}. {START_AFRESH}"
    )


def delete(folder: Path) -> None:
    """Deletes the checkpoint and what interrupted writes left, and then the folder if that was all."""
    (folder / NAME).unlink(missing_ok=True)
    for scratch in folder.glob(".partial-*"):
        if {path.name for path in scratch.iterdir()} <= {NAME}:
            shutil.rmtree(scratch)
    with suppress(OSError):
        folder.rmdir()


def _packed(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        name = str(len(arrays))
        arrays[name] = value
        return {"array": name}
    if isinstance(value, dict):
        return {"dict": {key: _packed(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": [_packed(item, arrays) for item in value]}
    return value


def _unpacked(value: Any, arrays: Any) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        return arrays[content][()]
    if kind == "dict":
        return {key: _unpacked(item, arrays) for key, item in content.items()}
    return {"list": list, "tuple": tuple}[kind](_unpacked(item, arrays) for item in content)
