"""Where the bundled files are, and writing that never leaves half a result."""

import errno
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


def bundled(folder: str) -> Path:
    """Returns `models` or `datasets`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "_bundled"
    return (installed if installed.is_dir() else package.parent) / folder


def parse_url(path: PathLike) -> str | None:
    """Returns `path` as a URL without a trailing slash, or None if it has no scheme.

    `Path("gs://a/b")` is `gs:/a/b`, so one slash counts too. A scheme of one letter is a Windows drive.
    """
    match = re.match(r"([a-zA-Z][a-zA-Z0-9+.-]+)://?(.*)", os.fspath(path), re.DOTALL)
    return f"{match[1]}://{match[2].rstrip('/')}" if match else None


def to_local_path(path: PathLike, name: str = "The destination") -> Path:
    """Refuses a URL, which `pathlib` would treat as a relative directory such as `gs:`."""
    if url := parse_url(path):
        raise ValueError(
            f"{name} must be a local or mounted path, not the URL {url}. Only export, save_to_preset and "
            "from_preset take URLs."
        )
    return Path(path)


def checksum(path: Path) -> str:
    """Returns a file's SHA-256, reading it a piece at a time."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def staged(destination: PathLike, replace_folder: bool = False) -> Iterator[Path]:
    """Yields a path beside `destination` to write a file or folder at, and renames it on success.

    The rename replaces a file or an empty folder. It fails on any other folder, unless `replace_folder`.
    """
    destination = to_local_path(destination).resolve()
    with scratch_for(destination, destination.parent) as scratch:
        draft = scratch / destination.name
        yield draft
        flush(draft)
        if destination.exists():
            shutil.copymode(destination, draft)  # What was private stays private.
        try:
            if replace_folder and destination.is_dir():
                _swap(draft, destination)
            else:
                draft.replace(destination)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOENT):
                raise
            raise FileExistsError(
                f"{destination} was not written: it holds files, which another process may just have put "
                "there. Choose another folder."
            ) from error


def require_replaceable(destination: PathLike) -> None:
    """Fails now, before any long work, where `staged` would fail at the end."""
    destination = to_local_path(destination).resolve()
    if destination.is_mount():
        raise OSError(f"{destination} is a mount point, which cannot be replaced. Name a folder inside it.")
    holder = next(folder for folder in destination.parents if folder.exists())
    if not (holder.is_dir() and os.access(holder, os.W_OK | os.X_OK)):
        raise OSError(f"{destination} cannot be written, because {holder} is not a writable folder.")


@contextmanager
def scratch_for(destination: Path, inside: Path) -> Iterator[Path]:
    """Yields a hidden folder for drafts. A failure of the disk is reported under the destination's name."""
    try:
        inside.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=inside, prefix=".partial-") as scratch:
            yield Path(scratch)
    except OSError as error:
        if type(error) is not OSError:  # A subclass, such as PermissionError, has its cause in its name.
            raise
        reason = os.strerror(error.errno) if error.errno else f"the disk may be full ({error})"
        raise OSError(f"{destination} could not be written, and is as it was: {reason}.") from error


def flush(draft: Path) -> None:
    """Waits until a file, or a folder's files, are stored. Some disks say only then that they are full."""
    for path in filter(Path.is_file, [draft, *draft.rglob("*")]):
        with path.open("r+b") as file:
            os.fsync(file.fileno())


@contextmanager
def unreplaced(header: Path) -> Iterator[None]:
    """Fails if the folder of `header` is replaced meanwhile, since what was read could be part of each."""

    def identity() -> tuple[int, int] | None:
        try:
            status = header.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    before = identity()
    try:
        yield
    finally:
        if identity() != before:
            raise OSError(f"{header.parent} was replaced while it was being read. Try again.")


def require_size(path: Path, limit: int) -> None:
    """Refuses a file that is too large to be read whole."""
    if path.stat().st_size > limit:
        raise ValueError(f"{path} has {path.stat().st_size:,} bytes, but the limit is {limit:,}.")


def _swap(draft: Path, destination: Path) -> None:
    """Folders cannot be swapped in one step. The old one stays whole, in plain sight, until the new is in."""
    previous = destination.rename(f"{destination}{draft.parent.name.replace('partial', 'previous', 1)}")
    try:
        draft.rename(destination)
    finally:
        previous.rename(draft.parent / previous.name if destination.exists() else destination)
