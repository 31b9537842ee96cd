"""Link prediction scores on 85/5/10 splits, as means over seeds. Each seed has its own split and weights.

uv run python benchmarks/link_accuracy.py cora citeseer pubmed
uv run python benchmarks/link_accuracy.py airports ppi_node2vec cora citeseer --model default
uv run python benchmarks/link_accuracy.py random --decoder dot --seeds 3
"""

import keras
import numpy as np
import pandas as pd
import typer

import tfgnn_zoo as zoo
from tfgnn_zoo import arguments
from tfgnn_zoo.presets import training
from tfgnn_zoo.presets.recipes import Recipe

# Chosen on the validation edges of seed 0. Other graphs take Cora's settings.
WIDTH_RATE_SHARE_EPOCHS = {"cora": (256, 0.003, 1 / 3, 300), "pubmed": (128, 0.02, 0.2, 350)}


def load(name: str) -> zoo.Graph:
    if name != "random":
        return zoo.datasets.load(name)
    rng = np.random.default_rng(0)
    return zoo.Graph.from_edges(*rng.integers(1000, size=(2, 10_000)), features=rng.normal(size=(1000, 16)))


def linear(name: str, split: zoo.splits.EdgeSplit, decoder: str) -> zoo.LinkPredictor:
    """A linear three-hop encoder, at the epoch with the best validation AUC."""
    width, rate, share, epochs = WIDTH_RATE_SHARE_EPOCHS.get(name, WIDTH_RATE_SHARE_EPOCHS["cora"])
    recipe = Recipe(
        task={"class": "LinkPredictor", "decoder": decoder},
        encoder={"class": "APPNP", "units": [width], "hops": 3, "teleport": 0.2, "use_bias": False},
        learning_rate=rate,
        epochs=epochs,
        monitor="auc",
        patience=100,
        fit={"supervised_share": share},
        seed=split.seed,
    )
    return training.train(recipe, split).model


def default(name: str, split: zoo.splits.EdgeSplit, decoder: str) -> zoo.LinkPredictor:
    """What a user gets who sets nothing."""
    keras.utils.set_random_seed(split.seed)
    model = zoo.LinkPredictor(zoo.encoders.GraphSAGE([256, 256]), decoder)
    model.fit(split, epochs=200, verbose=0, validation_freq=200)
    return model


def adamic_adar_auc(split: zoo.splits.EdgeSplit) -> float:
    pairs = split.test, split.negatives("test")
    return zoo.metrics.auc(*(zoo.baselines.adamic_adar(split.train_graph, part) for part in pairs))


def main(
    datasets: list[str], model: str = "linear", decoder: str = "common_neighbors", seeds: int = 5
) -> None:
    trainers = {"linear": linear, "default": default}
    train = trainers[arguments.one_of("--model", model, trainers)]
    for name in datasets:
        graph, rows = load(name), []
        for seed in range(seeds):
            split = zoo.splits.edges(graph, seed=seed)
            trained = train(name, split, decoder)
            rows.append(
                {"validation_auc": trained.scorer(split, "validation")()["auc"]}
                | trained.evaluate(split, return_dict=True)
                | {"adamic_adar_auc": adamic_adar_auc(split)}
            )
        summary = 100 * pd.DataFrame(rows).drop(columns="loss").agg(["mean", "std"])
        print(f"{name}, {model}, {decoder}, {seeds} seeds\n{summary.round(2).to_string()}", flush=True)


if __name__ == "__main__":
    typer.run(main)
