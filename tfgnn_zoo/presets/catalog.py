"""Finds preset folders and reads their JSON files."""

import difflib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tfgnn_zoo.files import PathLike, bundled, require_replaceable
from tfgnn_zoo.presets.recipes import Recipe
from tfgnn_zoo.remote_files import Location, download_files, list_directory, parse_location

CONFIG, WEIGHTS, RECIPE, SCORES, CARD = (
    "config.json",
    "model.weights.h5",
    "recipe.json",
    "scores.json",
    "README.md",
)
REPORT = "report.html"
FILES = (CONFIG, WEIGHTS, RECIPE, SCORES, CARD, REPORT)
MAX_JSON_BYTES = 2**31  # The training record takes about 11 bytes per trained row or edge.


def names() -> list[str]:
    """Returns the names of the presets that ship with the package."""
    return sorted(path.parent.name for path in bundled("models").glob(f"*/{CONFIG}"))


def locate(preset: PathLike) -> Any:
    """Returns the `Path` of a preset, given its path or, failing that, its name. A URL stays a string."""
    folder = parse_location(preset)
    if isinstance(folder, str):
        return folder
    if (folder / CONFIG).is_file():
        return folder
    if str(preset) in names():
        return bundled("models") / folder
    if folder.exists():
        raise ValueError(f"{preset} is not a preset folder: it has no {CONFIG}.")
    close = difflib.get_close_matches(str(preset), names(), n=3)
    hint = f"Did you mean {' or '.join(close)}? " if close else ""
    raise ValueError(
        f"Unknown preset {str(preset)!r}: no preset or folder has that name. {hint}See `tfgnn-zoo list`."
    )


@contextmanager
def open_preset(preset: PathLike, *file_names: str) -> Iterator[Path]:
    """Yields a local directory with those of `file_names` that the preset has. A URL's are downloaded."""
    location: Location = locate(preset)
    if isinstance(location, Path):
        yield location
        return
    if CONFIG not in list_directory(location):
        raise ValueError(f"{location} is not a preset folder: it has no {CONFIG}.")
    size_limits = {name: MAX_JSON_BYTES if name.endswith(".json") else math.inf for name in file_names}
    with download_files(location, size_limits) as directory:
        yield directory


def check_writable(folder: PathLike, overwrite: bool) -> None:
    """Fails if saving a preset there would destroy anything but a preset that may be overwritten."""
    folder = parse_location(folder)
    if isinstance(folder, Path):
        require_replaceable(folder)
    held = list_directory(folder)
    foreign = [name for name in held if name not in FILES or not {CONFIG, RECIPE} & set(held)]
    if foreign:
        raise FileExistsError(
            f"{folder} holds {foreign[0]}, which is not part of a preset. Choose another folder."
        )
    if held and not overwrite:
        raise FileExistsError(
            f"{folder} already holds a preset. Choose another folder, or ask to overwrite it."
        )


def recipe(preset: PathLike) -> Recipe | None:
    """Returns how to train a preset again, if its folder says."""
    with open_preset(preset, RECIPE) as directory:
        return read_recipe(directory / RECIPE) if (directory / RECIPE).is_file() else None


def scores(preset: PathLike) -> dict[str, Any]:
    """Returns a preset's measured scores, or nothing if its folder has none."""
    with open_preset(preset, SCORES) as directory:
        return read_json(directory / SCORES) if (directory / SCORES).is_file() else {}


def read_recipe(path: Path) -> Recipe:
    content = read_json(path)
    try:
        return Recipe(**content)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a recipe: {str(error).rstrip('.')}.") from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except RecursionError:
        raise ValueError(f"{path} is damaged: it is nested too deeply.") from None
    except ValueError as error:
        raise ValueError(f"{path} is damaged: it is not valid JSON ({error}).") from error
    if not isinstance(content, dict):
        raise ValueError(f"{path} is damaged: it must hold one JSON object.")
    return content


def as_json(content: Any) -> str:
    return json.dumps(content, indent=1) + "\n"
