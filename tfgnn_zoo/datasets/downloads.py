"""Finds a dataset's files, downloading those that are missing, and checks them."""

import os
from pathlib import Path

import pooch

from tfgnn_zoo.datasets.cards import Card, RemoteFile

DATA_VARIABLE = "TFGNN_ZOO_DATA"
TIMEOUT_SECONDS = 10


def fetch(card: Card, download: bool) -> list[Path]:
    """Returns the checked path of each of the card's files, in the card's order.

    The user's data folder is only ever read. Downloads go to the cache.
    """
    folder = Path(os.environ[DATA_VARIABLE]).expanduser() if os.environ.get(DATA_VARIABLE) else None
    cache = pooch.os_cache("tfgnn_zoo")
    paths = {
        file: folder / file.path if folder and (folder / file.path).exists() else cache / file.path
        for file in card.files
    }
    for file, path in paths.items():
        if _is_intact(file, path):
            continue
        if path != cache / file.path:
            raise OSError(
                f"{path} is damaged or is another file: its SHA-256 is {pooch.file_hash(path)}, not "
                f"{file.sha256}. Replace it with {file.url}"
            )
        if not download:
            raise _unavailable(card, paths, folder or cache, "downloads are off")
        try:
            downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
            pooch.retrieve(file.url, file.sha256, fname=path.name, path=path.parent, downloader=downloader)
        except (OSError, ValueError) as error:  # pooch's ValueError is a wrong checksum.
            reason = f"the download of {path.name} failed ({error})"
            raise _unavailable(card, paths, folder or cache, reason) from error
    return list(paths.values())


def _is_intact(file: RemoteFile, path: Path) -> bool:
    return path.exists() and pooch.file_hash(path) == file.sha256


def _unavailable(card: Card, paths: dict[RemoteFile, Path], folder: Path, reason: str) -> FileNotFoundError:
    wanted = "".join(
        f"\n  {file.url}\n    as {folder / file.path}"
        for file, path in paths.items()
        if not _is_intact(file, path)
    )
    return FileNotFoundError(
        f"The dataset {card.name!r} is not on this machine, and {reason}.\n"
        f"Set {DATA_VARIABLE} to a folder that holds it, or save:{wanted}"
    )
