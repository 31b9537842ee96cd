"""Dataset cards: `datasets/NAME/card.toml` says what a dataset is, who made it and where it lives."""

import tomllib
from dataclasses import dataclass, field

from tfgnn_zoo.files import bundled


@dataclass(frozen=True)
class RemoteFile:
    """A file to download. `path` is its place under the data folder."""

    path: str
    url: str
    sha256: str


@dataclass(frozen=True)
class Card:
    """The facts about a dataset.

    Attributes:
        name: What `load` calls it.
        summary: What its nodes, edges and labels are.
        credit: Who made and labelled it.
        licence: The terms that it is published under.
        format: The layout of its files.
        files: What to download; nothing for a dataset that ships with the package or joins others.
        class_names: The names of the classes, where they are known and the files lack them.
        parts: For a dataset that joins others, the names of those that make up each part of its split.
        features: What its features mean, for the cards of the models that are trained on it.
        limits: What such a model should not be trusted with.
    """

    name: str
    summary: str
    credit: str
    licence: str
    format: str
    files: tuple[RemoteFile, ...] = ()
    class_names: tuple[str, ...] | None = None
    parts: dict[str, list[str]] = field(default_factory=dict)
    features: str = ""
    limits: str = ""


def names() -> list[str]:
    """Returns the name of every dataset, sorted."""
    return sorted(path.parent.name for path in bundled("datasets").glob("*/card.toml"))


def card(name: str) -> Card:
    """Returns a dataset's card, without downloading anything."""
    if name not in names():
        raise ValueError(f"There is no dataset called {name!r}. Choose one of: {', '.join(names())}.")
    fields = tomllib.loads((bundled("datasets") / name / "card.toml").read_text(encoding="utf-8"))
    files = tuple(RemoteFile(**file) for file in fields.pop("files", ()))
    class_names = tuple(fields.pop("class_names", ())) or None
    return Card(name, files=files, class_names=class_names, **fields)
