"""The scores that papers report, from `models/papers.toml`."""

import tomllib
from dataclasses import dataclass

from tfgnn_zoo.files import bundled
from tfgnn_zoo.presets.recipes import Recipe


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One model's published test scores, in percent, by dataset. The file describes the fields."""

    model: str
    paper: str
    task: str
    metric: str
    protocol: str
    scores: dict[str, float]
    encoder: str | None = None
    edge_split: list[float] | None = None


def figures() -> list[Figure]:
    content = tomllib.loads((bundled("models") / "papers.toml").read_text(encoding="utf-8"))
    return [Figure(**fields) for fields in content["figures"]]


def figures_for(recipe: Recipe) -> list[Figure]:
    """Returns the figures for the recipe's task, data and split: its encoder's, or else those for any."""
    split = recipe.edge_split and [recipe.edge_split.get(part) for part in ("validation", "test")]
    alike = [
        figure
        for figure in figures()
        if recipe.dataset in figure.scores
        and (figure.task, figure.edge_split) == (recipe.task["class"], split)
    ]
    own = [figure for figure in alike if figure.encoder == recipe.encoder["class"]]
    return own or [figure for figure in alike if figure.encoder is None]
