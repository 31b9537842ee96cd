"""Saves a task as a preset folder, and loads it back."""

import io
import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import keras

from tfgnn_zoo import remote_files
from tfgnn_zoo.files import PathLike, checksum, staged, unreplaced
from tfgnn_zoo.presets import catalog, sizes
from tfgnn_zoo.presets.trust import check_config
from tfgnn_zoo.tasks import Task

FORMAT_VERSION = 2
# The versions differ only in the keys of the task config, which `Task.from_config` migrates.
READABLE_VERSIONS = (1, FORMAT_VERSION)


class _WeightsInMemory(io.BytesIO):
    """HDF5 crashes the process if the disk fills while it writes. Keras asks only for a name that fits."""

    def __str__(self) -> str:
        return catalog.WEIGHTS


def save(
    model: Task, folder: PathLike, overwrite: bool = False, texts: Mapping[str, str] | None = None
) -> None:
    """Writes the folder whole or not at all. `texts` are further files, by name."""
    if not model.built:
        raise ValueError("The model has no weights to save yet. Call fit first.")
    catalog.check_writable(folder, overwrite)
    if texts is None and model.documents:
        texts = model.documents(folder)
    config = json.loads(json.dumps(keras.saving.serialize_keras_object(model)), object_hook=_uncompiled)
    config.pop("compile_config", None)
    # Saving a rebuilt copy proves that the folder will load, and leaves out the optimizer's state.
    with _explained("The model cannot be saved as a preset"):
        check_config(config)
        sizes.check_steps(config)
        copy = _rebuild(config)
    copy.set_weights(model.get_weights())
    copy.save_weights(weights := _WeightsInMemory())
    with _write_directory(remote_files.parse_location(folder), overwrite) as draft:
        (draft / catalog.WEIGHTS).write_bytes(weights.getbuffer())
        header = {"format_version": FORMAT_VERSION, "weights_sha256": checksum(draft / catalog.WEIGHTS)}
        for name, text in {
            catalog.CONFIG: catalog.as_json(header | {"model": config}),
            **(texts or {}),
        }.items():
            (draft / name).write_text(text, encoding="utf-8")
        sizes.check_config_size(draft / catalog.CONFIG)


def load(preset: PathLike) -> Task:
    with catalog.open_preset(preset, catalog.CONFIG, catalog.WEIGHTS) as directory:
        return _load_directory(directory)


@contextmanager
def _write_directory(destination: remote_files.Location, overwrite: bool) -> Iterator[Path]:
    """Yields an empty local directory, whose files become the preset at `destination` on success."""
    if isinstance(destination, Path):
        with staged(destination, replace_folder=overwrite) as directory:
            directory.mkdir()
            yield directory
        return
    with tempfile.TemporaryDirectory() as temporary_path:
        yield (directory := Path(temporary_path))
        # A bucket's root has no parent to stage in.
        parent = destination.rpartition("/")[0] if destination.count("/") > 2 else destination
        with remote_files.create_staging_directory(parent) as staging_url:
            remote_files.upload_directory(directory, staging_url, destination, commit_file=catalog.CONFIG)
        stale_names = set(catalog.FILES) - set(remote_files.list_directory(directory))
        with remote_files.open_file_system(destination) as gfile:
            for name in stale_names.intersection(remote_files.list_directory(destination)):
                gfile.remove(f"{destination}/{name}")


def _load_directory(folder: Path) -> Task:
    path, weights = folder / catalog.CONFIG, folder / catalog.WEIGHTS
    with unreplaced(path):
        content = _read_config(path)
        if not weights.is_file():
            raise FileNotFoundError(f"The weights file {weights} is missing.")
        if checksum(weights) != content["weights_sha256"]:
            raise ValueError(
                f"The weights file {weights} is damaged: its checksum is not the one in {catalog.CONFIG}. "
                "Copy the folder again, or train the model again."
            )
        with _explained(f"No model can be built from {path}"):
            check_config(content["model"])
            sizes.check_steps(content["model"], max_ids=weights.stat().st_size)
            sizes.check_weight_count(content["model"], limit=weights.stat().st_size)
            model = _rebuild(content["model"])
        with _explained(f"{weights} does not hold the weights of the model in {catalog.CONFIG}"):
            sizes.check_weights_file(weights)
            model.load_weights(weights)
    return model


def _read_config(path: Path) -> dict[str, Any]:
    sizes.check_config_size(path)
    content = catalog.read_json(path)
    # The version comes first, since a newer format may have other keys.
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, but this release reads versions up to "
            f"{FORMAT_VERSION}. Upgrade tfgnn-zoo."
        )
    if version not in READABLE_VERSIONS or not {"weights_sha256", "model"} <= set(content):
        raise ValueError(
            f"{path} is not a preset's config: it needs a format_version in {READABLE_VERSIONS}, "
            "weights_sha256 and model."
        )
    return content


def _rebuild(config: dict[str, Any]) -> Task:
    # A copy, because a Functional model empties the config that it is built from.
    model = keras.saving.deserialize_keras_object(deepcopy(config) | {"build_config": None}, safe_mode=True)
    if not isinstance(model, Task):
        raise ValueError(f"The config describes a {type(model).__name__}, which is not a task.")
    model.build(config["build_config"]["input_shape"])  # Left to Keras, a failure would be only a warning.
    return model


def _uncompiled(entry: dict[str, Any]) -> dict[str, Any]:
    """Drops the optimizer and the loss of an encoder that was trained by itself."""
    return entry | {"compile_config": {}} if entry.get("compile_config") else entry


@contextmanager
def _explained(problem: str) -> Iterator[None]:
    """Keras meets a wrong value with any kind of error, and wraps it in others that quote the config."""
    try:
        yield
    except Exception as error:
        cause: BaseException = error
        while "Exception encountered" in str(cause) and cause.__context__:
            cause = cause.__context__
        kind = "" if isinstance(cause, ValueError) else f"{type(cause).__name__}: "
        raise ValueError(f"{problem}. {kind}{str(cause)[:400]}") from error
