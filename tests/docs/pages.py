"""Reads the Python snippets of a page, and runs them as a reader would: in order, in one session."""

import re
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import keras

from tests.auto.graphs import tables
from tfgnn_zoo import auto, datasets
from tfgnn_zoo.tasks import Task

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
NEEDS_TFGNN = ROOT / "docs/tf-gnn.md"
_FENCE = re.compile(
    r"(?:<!-- not run: (?P<excuse>.+) -->\n+)?^(?P<indent> *)```py(?:thon)?\n(?P<code>(?s:.*?))^ *```", re.M
)


class Snippet(NamedTuple):
    code: object
    excuse: str | None


def snippets(page):
    text, found = page.read_text(encoding="utf-8"), []
    for match in _FENCE.finditer(text):
        source = re.sub(f"^{match['indent']}", "", match["code"], flags=re.M)
        blank_lines = "\n" * text.count("\n", 0, match.start("code"))  # So that errors name the page's line.
        found.append(Snippet(compile(blank_lines + source, page, "exec"), match["excuse"]))
    return found


def run(page, dataset, folder, monkeypatch):
    """Runs the page in a folder with the two tables that the manual names, with training cut short."""
    monkeypatch.chdir(folder)
    edges, nodes = tables()
    edges.to_csv("edges.csv", index=False)
    nodes.rename(columns={"team": "churned"}).to_csv("nodes.csv", index=False)

    load, train = datasets.load, auto.train

    def load_offline(name, **options):
        with mock.patch.object(datasets, "load", load):
            return dataset(name, **options)

    monkeypatch.setattr(datasets, "load", load_offline)
    monkeypatch.setattr(auto, "train", lambda *given, **named: train(*given, **named | {"time_limit": 0.1}))
    for owner in (keras.Model, Task):
        monkeypatch.setattr(owner, "fit", _for_two_epochs(owner.fit))

    session = {"__name__": "__main__"}
    with mock.patch.dict(keras.saving.get_custom_objects()):
        for snippet in snippets(page):
            if not snippet.excuse:
                exec(snippet.code, session)


def _for_two_epochs(fit):
    return lambda *given, epochs=2, **named: fit(*given, epochs=min(epochs, 2), **named)
