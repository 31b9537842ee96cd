"""Directories on the file systems of `tf.io.gfile`, such as `gs://`. TensorFlow is imported on first use."""

import re
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tfgnn_zoo.files import PathLike, parse_url

# A local path, or a URL. `Path` cannot hold a URL, because it collapses `://`.
Location = Path | str


def parse_location(path: PathLike) -> Location:
    """Returns a `Path` for a local path or a `file://` URL, and any other URL as a string."""
    url = parse_url(path)
    if url is None:
        return Path(path)
    return Path(re.sub("^file:(//[^/]*)?", "", str(path))) if url.startswith("file:") else url


@contextmanager
def open_file_system(url: str) -> Iterator[Any]:
    """Yields `tf.io.gfile` if it supports the scheme of `url`. TensorFlow's errors become `OSError`."""
    import tensorflow as tf

    scheme, supported = url.partition(":")[0], sorted(filter(None, tf.io.gfile.get_registered_schemes()))
    if scheme not in supported:
        raise ValueError(
            f"The URL {url} has the scheme {scheme!r}, but tf.io.gfile supports {supported}. Use a local "
            "path, or first import a plugin that registers the scheme, such as tensorflow_io."
        )
    try:
        yield tf.io.gfile
    except tf.errors.OpError as error:
        raise OSError(f"{url} could not be accessed: {error.message}") from error


def list_directory(directory: Location) -> list[str]:
    """Returns the sorted names in a directory, or none if it does not exist."""
    if isinstance(directory, Path):
        return sorted(path.name for path in directory.iterdir()) if directory.exists() else []
    with open_file_system(directory) as gfile:
        import tensorflow as tf

        try:
            return sorted({name.strip("/") for name in gfile.listdir(directory)})
        except tf.errors.NotFoundError:
            return []


@contextmanager
def download_files(url: str, size_limits: Mapping[str, float]) -> Iterator[Path]:
    """Yields a temporary directory with those of the files in `size_limits` that exist under `url`.

    An error that is raised meanwhile names `url` in place of the temporary directory.
    """
    with tempfile.TemporaryDirectory() as directory:
        with open_file_system(url) as gfile:
            for name in size_limits.keys() & list_directory(url):
                source, limit = f"{url}/{name}", size_limits[name]
                if (size := gfile.stat(source).length) > limit:
                    raise ValueError(f"{source} has {size:,} bytes, but the limit is {limit:,}.")
                gfile.copy(source, f"{directory}/{name}")
        try:
            yield Path(directory)
        except (ValueError, FileNotFoundError) as error:
            error_type = ValueError if isinstance(error, ValueError) else FileNotFoundError
            raise error_type(str(error).replace(directory, url)) from error


@contextmanager
def create_staging_directory(parent_url: str, prefix: str = ".partial-") -> Iterator[str]:
    """Yields the URL of a new, uniquely named directory, and deletes it on exit."""
    url = f"{parent_url}/{prefix}{uuid.uuid4().hex}"
    with open_file_system(parent_url) as gfile:
        gfile.makedirs(url)
    try:
        yield url
    finally:
        delete_directory(url)


def upload_directory(source: Path, staging_url: str, url: str, commit_file: str) -> None:
    """Uploads `source` to `staging_url`, then renames each file into `url`, `commit_file` last.

    Object stores cannot rename a directory atomically. A reader that needs `commit_file` finds all the rest.
    """
    names = [path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()]
    names.sort(key=lambda name: name == commit_file)
    with open_file_system(url) as gfile:
        for index, name in enumerate(names):
            gfile.copy(str(source / name), f"{staging_url}/{index}")
        for index, name in enumerate(names):
            gfile.makedirs(f"{url}/{name}".rpartition("/")[0])
            gfile.rename(f"{staging_url}/{index}", f"{url}/{name}", overwrite=True)


def delete_directory(url: str) -> None:
    """Deletes a directory tree if possible. A failure here must not hide the error that led to it."""
    with suppress(OSError), open_file_system(url) as gfile:
        gfile.rmtree(url)
