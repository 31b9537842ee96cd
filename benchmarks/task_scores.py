"""Scores the tasks on public data, as means over seeds. Only validation data chooses a model or an epoch.

python benchmarks/task_scores.py embeddings|proteins|twitch [--seeds N] [--first-seed N]
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import pandas as pd
import typer

import tfgnn_zoo as zoo
from tfgnn_zoo.presets import catalog, training

app = typer.Typer()
TWITCH = ("twitch_de", "twitch_engb", "twitch_es", "twitch_fr")


def report(name: str, scores: Sequence[float]) -> None:
    each = " ".join(f"{100 * score:.2f}" for score in scores)
    print(f"{name}: {100 * np.mean(scores):.1f} ± {100 * np.std(scores):.1f} ({each})", flush=True)


def fit_best_epoch(model: Any, data: Any, patience: int, **options: Any) -> float:
    """Leaves the model at its lowest validation loss, and returns that."""
    stop = keras.callbacks.EarlyStopping(patience=patience, restore_best_weights=True)
    return min(model.fit(data, callbacks=[stop], verbose=0, **options).history["val_loss"])


def test_score(candidates: Sequence[tuple[float, Any]], data: Any, metric: str) -> float:
    """Scores the model with the lowest validation loss."""
    _, best = min(candidates, key=lambda candidate: candidate[0])
    return best.evaluate(data, return_dict=True)[metric]


@app.command()
def embeddings(seeds: int = 5, first_seed: int = 0) -> None:
    """Logistic regression on Cora's unsupervised embeddings, with the public split."""
    sage = catalog.recipe("sage_embed_cora")
    table = {"class": "Lookup", "units": 64}
    deepwalk = replace(
        sage, task=sage.task | {"walk_length": 10}, encoder=table, learning_rate=0.01, epochs=200
    )
    for name, recipe in {"GraphSAGE": sage, "DeepWalk": deepwalk}.items():
        runs = (training.train(replace(recipe, seed=first_seed + number)) for number in range(seeds))
        report(name, [run.model.evaluate(run.data, return_dict=True)["accuracy"] for run in runs])


@app.command()
def proteins(seeds: int = 3, first_seed: int = 0) -> None:
    """10-fold accuracy. Each fold chooses its encoder and epoch on a tenth of its own training graphs."""
    graphs = zoo.datasets.load("proteins")
    # As a table, so that the unscaled attribute is standardised, on each fold's training graphs.
    nodes = graphs.graph.with_features(pd.DataFrame(graphs.graph.features))
    graphs = zoo.GraphCollection(nodes, graphs.graph_index, labels=graphs.labels)

    def trained(kind: type, fold: zoo.GraphCollection) -> tuple[float, zoo.GraphClassifier]:
        head = [
            keras.layers.BatchNormalization(momentum=0.8),
            keras.layers.Dropout(0.2),
            keras.layers.Dense(2),
        ]
        encoder = kind([32, 32], activate_output=True)
        model = zoo.GraphClassifier(encoder, 2, readout=["sum", "max"], head=keras.Sequential(head))
        return fit_best_epoch(model, fold, patience=8, epochs=40, batch_size=128), model

    means = []
    for seed in range(first_seed, first_seed + seeds):
        keras.utils.set_random_seed(seed)
        scores = []
        for fold in zoo.splits.folds(graphs, seed=seed):
            candidates = [trained(kind, fold) for kind in (zoo.encoders.GCN, zoo.encoders.GraphSAGE)]
            scores.append(test_score(candidates, fold, "accuracy"))
        report(f"Folds of seed {seed}", scores)
        means.append(float(np.mean(scores)))
    report("Seeds", means)


@app.command()
def twitch(seeds: int = 3, first_seed: int = 0, only: str | None = None, structural: bool = False) -> None:
    """AUC on each Twitch graph after training on the other three, with edges and without.

    A fifth of the training graphs' nodes choose the epoch and, with --structural, whether to add Degree
    and PageRank.
    """
    linked = {name: zoo.datasets.load(name).with_split() for name in TWITCH}
    unlinked = {name: graph.with_edges([], []) for name, graph in linked.items()}

    def trained(preprocessing: list[keras.Layer], graphs: list[zoo.Graph]) -> tuple[float, Any]:
        encoder = zoo.encoders.GraphSAGE([16], dropout=0.5, activate_output=True)
        model = zoo.NodeClassifier(encoder, 2, preprocessing=preprocessing)
        return fit_best_epoch(model, graphs, patience=10, epochs=100), model

    def auc(graphs: dict[str, zoo.Graph], held_out: str, seed: int) -> float:
        keras.utils.set_random_seed(seed)
        others = [zoo.splits.nodes(graphs[name], test=0, seed=seed) for name in TWITCH if name != held_out]
        choices = [[], [zoo.preprocessing.Degree(), zoo.preprocessing.PageRank()]] if structural else [[]]
        return test_score([trained(layers, others) for layers in choices], graphs[held_out], "auc")

    for held_out in [only] if only else TWITCH:
        for kind, graphs in {"with edges": linked, "without edges": unlinked}.items():
            report(f"{held_out}, {kind}", [auc(graphs, held_out, first_seed + n) for n in range(seeds)])


if __name__ == "__main__":
    app()
