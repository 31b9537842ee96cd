"""Writes every preset's model card, and the table in docs/presets.md, from the folders in models/.

    uv run python scripts/build_cards.py

It trains nothing. Run it after a preset, a dataset's card, models/papers.toml or the cards' wording changes.
"""

import re
from pathlib import Path

from tfgnn_zoo.files import bundled, staged
from tfgnn_zoo.presets import catalog, overview, papers
from tfgnn_zoo.presets.cards import model_card
from tfgnn_zoo.tasks import Task

MANUAL = Path(__file__).parents[1] / "docs" / "presets.md"
_TABLE = re.compile(r"^\| Preset \|.*\n(?:\|.*\n)+", re.MULTILINE)


def card(entry: overview.Entry, model: Task) -> str:
    return model_card(entry.name, model, entry.recipe, entry.scores)


def manual() -> str:
    """Returns the page with its table of presets brought up to date."""
    rows = [
        "| Preset | Task | Metric | Shipped weights | Over seeds | Published | Processor seconds |",
        "|---|---|---|--:|--:|---|--:|",
        *map(_row, overview.entries()),
    ]
    before, after = _TABLE.split(MANUAL.read_text(encoding="utf-8"))
    return before + "\n".join(rows) + "\n" + after


def _row(entry: overview.Entry) -> str:
    published = (
        f"{figure.scores[entry.recipe.dataset]} ({figure.model})"
        for figure in papers.figures_for(entry.recipe)
    )
    seconds = f"{entry.scores['cpu_seconds']:,.0f}" if "cpu_seconds" in entry.scores else ""
    link = f"[`{entry.name}`](../models/{entry.name})"
    cells = link, entry.task, entry.metric, entry.shipped, entry.over_seeds, ", ".join(published), seconds
    return f"| {' | '.join(cells)} |"


def main() -> None:
    texts = {MANUAL: manual()}
    for entry in overview.entries():
        texts[bundled("models") / entry.name / catalog.CARD] = card(entry, Task.from_preset(entry.name))
    for path, text in texts.items():
        with staged(path) as draft:
            draft.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
