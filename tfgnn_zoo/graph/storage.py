"""A graph as a folder: NumPy and Arrow files, and a header that holds their checksums. Nothing is pickled."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tfgnn_zoo.files import PathLike, checksum, require_size, staged, unreplaced
from tfgnn_zoo.graph import frame_files
from tfgnn_zoo.graph.labelled import SPLITS
from tfgnn_zoo.graph.labels import mask_unknown_classes
from tfgnn_zoo.graph.node_data import Features, read_only

if TYPE_CHECKING:
    from tfgnn_zoo.graph.graph import Graph

G = TypeVar("G", bound="Graph")

FORMAT_VERSION = 1
HEADER = "graph.json"
MAX_HEADER_BYTES = 2**26
CSR_PARTS = ("data", "indices", "indptr")
FILES = frozenset(
    [f"{name}.npy" for name in ("features", "ids", "labels", "node_types", *SPLITS)]
    + [f"{name}.{part}.npy" for name in ("adjacency", "features") for part in CSR_PARTS]
    + ["features.arrow", "ids.arrow"]
)
REMEDY = "Copy the folder again, or save the graph again."


def save(graph: "Graph", folder: PathLike, overwrite: bool) -> None:
    """Implements `Graph.save`."""
    _check_writable(Path(folder), overwrite)
    parts = {
        "adjacency": graph.adjacency,
        "features": graph.features,
        "ids": pd.DataFrame({"id": graph.ids}, dtype=object) if graph.ids.dtype == object else graph.ids,
        "labels": graph.labels,
        "node_types": graph.node_types,
        **graph.split,
    }
    with staged(folder, replace_folder=overwrite) as draft:
        draft.mkdir()
        for name, values in parts.items():
            _write(draft, name, values)
        header = {
            "format_version": FORMAT_VERSION,
            "num_nodes": graph.num_nodes,
            "width": 0 if graph.features is None else graph.features.shape[1],
            "directed": graph.directed,
            "class_names": graph.class_names,
            "table_options": dict(graph.table_options),
            "files": {
                path.name: {"bytes": path.stat().st_size, "sha256": checksum(path)}
                for path in sorted(draft.iterdir())
            },
        }
        (draft / HEADER).write_text(json.dumps(header | {"sha256": _digest(header)}, indent=1) + "\n")
        require_size(draft / HEADER, MAX_HEADER_BYTES)


def load(kind: type[G], folder: PathLike, verify_features: bool) -> G:
    """Implements `Graph.load`."""
    folder = Path(folder)
    with unreplaced(folder / HEADER):
        header = _read_header(folder)
        try:
            for name, expected in header["files"].items():
                _check_file(folder, name, expected, verify_features or not name.startswith("features"))
            return _assemble(kind, {name: folder / name for name in header["files"]}, header)
        except (FileNotFoundError, PermissionError, MemoryError):
            raise
        except Exception as error:  # NumPy, SciPy and Arrow meet wrong contents with errors of every kind.
            cause = str(error).rstrip(".")
            raise ValueError(f"The graph in {folder} is damaged: {cause}. {REMEDY}") from error


def _check_writable(folder: Path, overwrite: bool) -> None:
    if folder.is_file():
        raise FileExistsError(f"{folder} is a file, but a graph is saved as a folder. Choose another name.")
    held = sorted(path.name for path in folder.iterdir()) if folder.exists() else []
    foreign = [name for name in held if name not in {HEADER, *FILES} or HEADER not in held]
    if foreign:
        raise FileExistsError(f"{folder} holds {foreign[0]}, not saved with a graph. Choose another folder.")
    if held and not overwrite:
        raise FileExistsError(f"{folder} already holds a graph. Choose another, or pass overwrite=True.")


def _write(folder: Path, name: str, values: Any) -> None:
    if isinstance(values, pd.DataFrame):
        frame_files.write(values, folder / f"{name}.arrow")
    elif sp.issparse(values):
        for part in CSR_PARTS:
            _write(folder, f"{name}.{part}", getattr(values, part))
    elif values is not None:
        np.save(folder / f"{name}.npy", values, allow_pickle=False)


def _digest(header: dict[str, Any]) -> str:
    """Hashes what the header says, however it is laid out."""
    return hashlib.sha256(json.dumps(json.loads(json.dumps(header)), sort_keys=True).encode()).hexdigest()


def _read_header(folder: Path) -> dict[str, Any]:
    path = folder / HEADER
    if not path.is_file():
        raise FileNotFoundError(f"There is no {path}. Name a folder that Graph.save wrote.")
    require_size(path, MAX_HEADER_BYTES)
    try:
        header = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: it is not valid JSON ({error}). {REMEDY}") from error
    version = header.get("format_version") if isinstance(header, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, but this release reads version {FORMAT_VERSION}. "
            "Upgrade tfgnn-zoo."
        )
    if version != FORMAT_VERSION or header.pop("sha256", None) != _digest(header):
        raise ValueError(f"{path} is damaged or was edited: it does not match its checksum. {REMEDY}")
    return header


def _check_file(folder: Path, name: str, expected: dict[str, Any], verify: bool) -> None:
    if name not in FILES:
        raise ValueError(f"{HEADER} names {name!r}, which is not part of a graph")
    path = folder / name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing. {REMEDY}")
    if path.stat().st_size != expected["bytes"]:
        raise ValueError(f"{name} has {path.stat().st_size:,} bytes instead of {expected['bytes']:,}")
    if verify and checksum(path) != expected["sha256"]:
        raise ValueError(f"{name} does not match its checksum")


def _assemble(kind: type[G], paths: dict[str, Path], header: dict[str, Any]) -> G:
    """The checksums vouch for what was checked before saving, such as symmetry, which costs a copy."""
    num_nodes = header["num_nodes"]
    arrays = {
        name: _read_array(paths[f"{name}.npy"])
        for name in ("ids", "labels", "node_types", *SPLITS)
        if f"{name}.npy" in paths
    }
    if "ids.arrow" in paths:
        arrays["ids"] = frame_files.read(paths["ids.arrow"], num_nodes)["id"]
    split = {name: arrays.pop(name) for name in SPLITS if name in arrays}
    graph = kind.__new__(kind)
    graph._hold(
        _read_csr(paths, "adjacency", (num_nodes, num_nodes), mapped=False),
        header["directed"],
        _read_features(paths, (num_nodes, header["width"])),
        labels=mask_unknown_classes(arrays.pop("labels", None)),
        class_names=header["class_names"],
        **arrays,
    )
    return graph.with_split(**split)._with(table_options=header["table_options"])


def _read_features(paths: dict[str, Path], shape: tuple[int, int]) -> Features:
    if not shape[1]:
        return None
    if "features.data.npy" in paths:
        return _read_csr(paths, "features", shape, mapped=True)
    if "features.arrow" in paths:
        features = frame_files.read(paths["features.arrow"], shape[0])
    else:
        features = _read_array(paths["features.npy"], [np.float32], mapped=True)
    if features.shape != shape:
        raise ValueError(f"the features have shape {features.shape} instead of {shape}")
    return features


def _read_csr(paths: dict[str, Path], name: str, shape: tuple[int, int], mapped: bool) -> sp.csr_array:
    parts = [
        _read_array(
            paths[f"{name}.{part}.npy"], [np.float32] if part == "data" else [np.int32, np.int64], mapped
        )
        for part in CSR_PARTS
    ]
    matrix = sp.csr_array(tuple(parts), shape=shape)
    # Sparse kernels trust their indices. Neither check allocates anything per entry.
    matrix.check_format(full_check=True)
    if not matrix.has_canonical_format:
        raise ValueError(f"the indices of the {name} are out of order")
    return read_only(matrix)


def _read_array(path: Path, dtypes: list[type] | None = None, mapped: bool = False) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(
            path, "r"
        )  # Unlike reading, it takes no memory on the shape's word.
    except ValueError as error:
        raise ValueError(f"{path.name} is not a whole array of plain values ({error})") from error
    if (dtypes and array.dtype not in dtypes) or not array.itemsize:
        raise ValueError(f"{path.name} holds {array.dtype} values")
    # As a plain array, since np.memmap slows every indexing down.
    return np.asarray(array) if mapped else np.load(path, allow_pickle=False)
