"""Writes traced signatures as the next numbered SavedModel version."""

import random
import re
import tempfile
import time
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfgnn_zoo import remote_files
from tfgnn_zoo.files import flush, scratch_for
from tfgnn_zoo.remote_files import Location
from tfgnn_zoo.serving.meta_graph import SAVED_MODEL_FILE, annotate_meta_graph
from tfgnn_zoo.serving.readme import write_readme
from tfgnn_zoo.serving.warmup import write_warmup

Request = dict[str, np.ndarray]
# What TensorFlow makes of no room, a file that is too large, and a failure to close one.
_FULL_DISK = (tf.errors.ResourceExhaustedError, tf.errors.OutOfRangeError, tf.errors.DataLossError)


def check_model_directory(path: Location) -> None:
    """Refuses a URL with an unsupported scheme, and a directory that is a version itself."""
    if SAVED_MODEL_FILE in remote_files.list_directory(path):
        raise ValueError(
            f"{path} is a SavedModel itself. Export to the folder that holds the numbered versions."
        )


def write_version(
    module: tf.Module,
    signatures: dict[str, tf.types.experimental.ConcreteFunction],
    examples: dict[str, list[Request]],
    path: Location,
    options: tf.saved_model.SaveOptions,
    notes: list[str],
    config_files: dict[str, str],
) -> Location:
    """Writes `path/1`, or the next free number, and returns that directory.

    Args:
        module: Holds every variable and table that the signatures read.
        signatures: The traced functions, by the name a client asks for.
        examples: Valid requests for each signature, smallest first. Text is in arrays of dtype object.
        path: The model's directory in a model repository.
        options: Passed to `tf.saved_model.save`.
        notes: Sentences for whoever deploys the export.
        config_files: The content of the server's and the converter's configuration files, by file name.
    """
    # A server loads any child of `path` whose name is a number, and looks no deeper.
    temporary_directory: AbstractContextManager[Location] = (
        scratch_for(path, inside=path) if isinstance(path, Path) else tempfile.TemporaryDirectory()
    )
    with temporary_directory as scratch:
        draft = Path(scratch, "draft")
        try:
            tf.saved_model.save(module, str(draft), signatures, options)
            (draft / "assets.extra").mkdir()
            write_warmup(examples, draft / "assets.extra")
        except _FULL_DISK as error:
            raise OSError(error.message) from error
        annotate_meta_graph(draft, examples)
        for name, content in config_files.items():
            (draft / name).write_text(content, encoding="utf-8")
        write_readme(draft, Path(path).resolve().name, examples, notes)
        return _publish(draft, path) if isinstance(path, Path) else _upload_version(draft, path)


def _publish(draft: Path, path: Path) -> Path:
    """Renames the draft to the next number. If another export takes that first, the rename fails."""
    flush(draft)
    while True:
        version = path / str(max(_list_version_numbers(path), default=0) + 1)
        try:
            return draft.rename(version)
        except OSError:
            if not version.exists():
                raise


def _upload_version(source: Path, url: str) -> str:
    """Uploads the next version. Its staging directory reserves the number, since no rename is exclusive."""
    while True:
        number = max(_list_version_numbers(url), default=0) + 1
        with remote_files.create_staging_directory(url, f".partial-{number}-") as staging_url:
            if _list_version_numbers(url).count(number) <= 1:
                version = f"{url}/{number}"
                try:
                    remote_files.upload_directory(source, staging_url, version, SAVED_MODEL_FILE)
                except BaseException:
                    remote_files.delete_directory(version)
                    raise
                return version
        time.sleep(random.SystemRandom().uniform(0, 0.2))  # Or two exports could collide repeatedly.


def _list_version_numbers(path: Location) -> list[int]:
    """Returns the number of each version, and of each upload in progress."""
    names = remote_files.list_directory(path)
    matches = [re.fullmatch(r"([0-9]+)|\.partial-([0-9]+)-[0-9a-f]+", name) for name in names]
    return [int(match[1] or match[2]) for match in matches if match]
