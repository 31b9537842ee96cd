"""Hits@100 of link presets' recipes, trained afresh on 70/10/20 splits. Each seed has its own split.

uv run python benchmarks/link_hits.py gcn_link_cora gat_link_pubmed

Only training edges carry messages, in validation and in testing alike.
"""

from dataclasses import replace

import keras
import numpy as np
import typer

from tfgnn_zoo import datasets, presets
from tfgnn_zoo.presets import papers, training

METRIC = "hits@100"


def main(names: list[str], seeds: int = 5) -> None:
    for name in names:
        recipe = presets.recipe(name)
        if recipe is None or recipe.dataset is None or recipe.edge_split is None:
            raise typer.BadParameter(f"{name} is not a link preset with a dataset of its own.")
        graph, scores = datasets.load(recipe.dataset), []
        for seed in range(seeds):
            keras.backend.clear_session()
            recipe = replace(recipe, seed=seed, edge_split={"validation": 0.1, "test": 0.2, "seed": seed})
            run = training.train(recipe, graph)
            scores.append(100 * run.model.scorer(run.data, "test")()[METRIC])
        published = [
            f"{figure.model}: {figure.scores[recipe.dataset]}" for figure in papers.figures_for(recipe)
        ]
        print(
            f"{name}: {np.mean(scores):.1f} ± {np.std(scores):.1f}, {seeds} seeds",
            *published,
            sep="; ",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
