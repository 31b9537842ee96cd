"""Trains GCN and GAT with their papers' own settings, and prints the mean test accuracy over seeds.

uv run python benchmarks/papers.py
"""

import numpy as np
import typer

import tfgnn_zoo as zoo
from tfgnn_zoo.cli.quiet import start_tensorflow
from tfgnn_zoo.presets.papers import figures

PAPERS = {figure.model.lower(): figure.scores for figure in figures() if "cora" in figure.scores}
GAT_STOPS_ON = {"cora": ("loss", "accuracy"), "citeseer": ("accuracy",), "pubmed": ("loss",)}


def gcn(dataset: str, classes: int):
    """Kipf and Welling, section 5.2: 200 epochs, stopping once the loss is above its last 10's mean."""
    import keras

    losses = []

    def stop_when_rising(epoch: int, logs: dict) -> None:
        losses.append(logs["val_loss"])
        model.stop_training = epoch > 10 and losses[-1] > np.mean(losses[-11:-1])

    decay = [keras.regularizers.L2(5e-4 / 2), None]
    encoder = zoo.encoders.GCN(
        [16, classes], dropout=0.5, input_dropout=0.5, use_bias=False, kernel_regularizer=decay
    )
    model = zoo.NodeClassifier(encoder, classes, head=None, preprocessing=[zoo.preprocessing.RowNormalize()])
    model.compile(keras.optimizers.Adam(0.01))
    return model, {
        "epochs": 200,
        "callbacks": [keras.callbacks.LambdaCallback(on_epoch_end=stop_when_rising)],
    }


def gat(dataset: str, classes: int):
    """Veličković et al., section 3.3: it stops after 100 epochs without a better validation score."""
    import keras

    best = {"loss": np.inf, "accuracy": 0.0, "epoch": 0}

    def keep_best(epoch: int, logs: dict) -> None:
        loss, accuracy = logs["val_cross_entropy"], logs["val_accuracy"]  # Its loss leaves out the decay.
        improved = {"loss": loss <= best["loss"], "accuracy": accuracy >= best["accuracy"]}
        better = [improved[score] for score in GAT_STOPS_ON[dataset]]
        if all(better):
            best["weights"] = model.get_weights()
        if any(better):
            best.update(loss=min(best["loss"], loss), accuracy=max(best["accuracy"], accuracy), epoch=epoch)
        model.stop_training = epoch - best["epoch"] >= 100

    output_heads, decay, rate = (8, 1e-3, 0.01) if dataset == "pubmed" else (1, 5e-4, 0.005)
    encoder = zoo.encoders.GAT(
        [8, classes],
        heads=[8, output_heads],
        **dict.fromkeys(("dropout", "input_dropout", "attention_dropout", "value_dropout"), 0.6),
        **dict.fromkeys(("kernel_regularizer", "bias_regularizer"), keras.regularizers.L2(decay / 2)),
    )
    model = zoo.NodeClassifier(encoder, classes, head=None, preprocessing=[zoo.preprocessing.RowNormalize()])
    cross_entropy = keras.metrics.SparseCategoricalCrossentropy("cross_entropy")
    model.compile(keras.optimizers.Adam(rate), metrics=["accuracy", cross_entropy])
    restore = keras.callbacks.LambdaCallback(
        on_epoch_end=keep_best, on_train_end=lambda _: model.set_weights(best["weights"])
    )
    return model, {"epochs": 100_000, "callbacks": [restore]}


def accuracy_on(split: str, model, graph) -> float:
    return model.evaluate(graph, split=split, return_dict=True)["accuracy"]


def main(models: str = "gcn,gat", datasets: str = "cora,citeseer,pubmed", seeds: int = 10) -> None:
    start_tensorflow()
    import keras

    print("| Model | Dataset | Validation | Test | Paper |\n|---|---|--:|--:|--:|")
    for name in models.split(","):
        for dataset in datasets.split(","):
            graph, scores = zoo.datasets.load(dataset), []
            for seed in range(seeds):
                keras.utils.set_random_seed(seed)
                model, options = {"gcn": gcn, "gat": gat}[name](dataset, int(graph.labels.max()) + 1)
                model.fit(graph, verbose=0, **options)
                scores.append([100 * accuracy_on(part, model, graph) for part in ("validation", "test")])
            (validation, test), spread = np.mean(scores, axis=0), np.std(scores, axis=0)[1]
            cells = name, dataset, f"{validation:.1f}", f"{test:.2f} ± {spread:.1f}", PAPERS[name][dataset]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
