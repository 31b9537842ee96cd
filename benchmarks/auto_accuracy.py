"""`zoo.train` with no options, from plain tables, beside its baselines. Each seed has its own weights and,
unless the tables have one, its own split. Finished runs are kept in --store, so it resumes.

    TFGNN_ZOO_DATA=data uv run python benchmarks/auto_accuracy.py
    TFGNN_ZOO_DATA=data uv run python benchmarks/auto_accuracy.py cora airports --task link --seeds 1
    TFGNN_ZOO_DATA=data uv run python benchmarks/auto_accuracy.py --blank 0.4

With --blank, that fraction of the labels is removed before training, and the predictions for those rows are
scored beside two baselines that use every remaining label and are scikit-learn's.
"""

import json
import os
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import typer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading

import tfgnn_zoo as zoo
from tfgnn_zoo.files import bundled, staged

GRAPHS = ["cora", "cora_few_labels", "twitch_engb", "airports", "tolokers", "chameleon_filtered", "debian"]
BLANKED_GRAPHS = ["cora", "twitch_engb", "airports", "chameleon_filtered"]


def read(name: str, store: Path) -> zoo.Graph:
    data, debian = Path(os.environ["TFGNN_ZOO_DATA"]), bundled("datasets") / "debian"
    if name.startswith("cora"):
        return zoo.read_tables(data / "cora_linqs/cora.cites", data / "cora_linqs/cora.content", label=-1)
    if name == "airports":
        return zoo.read_tables(
            data / "airports/usa-airports.edgelist", data / "airports/labels-usa-airports.txt"
        )
    if name == "debian":
        return zoo.read_tables(debian / "edges.csv.gz", debian / "nodes.csv.gz", "section")
    if name.startswith("twitch_"):
        language = name.removeprefix("twitch_").upper()
        paths = (data / "twitch" / language / f"{language}_{table}.csv" for table in ("edges", "target"))
        return zoo.read_tables(*paths, "mature", keep="first")
    graph, edges, nodes = zoo.datasets.load(name), store / "edges.csv", store / "nodes.csv"
    source, target, _ = graph.edges()
    pd.DataFrame({"source": source, "target": target}).to_csv(edges, index=False)
    features = graph.features.toarray() if hasattr(graph.features, "toarray") else graph.features
    pd.DataFrame(features).add_prefix("x").assign(label=graph.labels).to_csv(nodes, index_label="id")
    return zoo.read_tables(edges, nodes)


def with_few_labels(graph: zoo.Graph, seed: int) -> zoo.Graph:
    """The usual sizes for Cora: 20 training nodes of each class, and 500 to validate. The rest are tested."""
    order = np.random.default_rng(seed).permutation(graph.num_nodes)
    chosen = pd.Series(graph.labels[order]).groupby(graph.labels[order]).cumcount().to_numpy() < 20
    return graph.with_split(order[chosen], order[~chosen][:500], order[~chosen][500:])


def run_training(graph: zoo.Graph, task: str, seed: int, time_limit: float) -> tuple[Any, dict]:
    train, start = zoo.train, time.perf_counter()  # Importing TensorFlow is not timed.
    model = train(graph, task, seed=seed, time_limit=time_limit)
    return model, model.documents.scores | {"total_seconds": time.perf_counter() - start}


def run_with_blank_labels(graph: zoo.Graph, fraction: float, seed: int, time_limit: float) -> dict:
    blank_rows = np.random.default_rng(seed).permutation(graph.num_nodes)[: round(fraction * graph.num_nodes)]
    labels = graph.labels.copy()
    labels[blank_rows] = -1
    model, scores = run_training(blanked := graph.with_split().with_labels(labels), "node", seed, time_limit)
    predictions = {
        "model": model.predict(blanked).argmax(axis=1),
        "Label propagation": predict_by_propagation(graph.adjacency, labels),
        "Logistic regression": predict_by_logistic_regression(graph, labels),
    }
    accuracies = {
        name: {"accuracy": float(np.mean(classes[blank_rows] == graph.labels[blank_rows]))}
        for name, classes in predictions.items()
    }
    return scores | {"metric": "accuracy", "test": accuracies.pop("model"), "baselines": accuracies}


def predict_by_propagation(adjacency: sp.csr_array, labels: np.ndarray) -> np.ndarray:
    """Zhou et al.'s label spreading, with the alpha that five-fold cross-validation selects.

    scikit-learn's `LabelSpreading` takes the adjacency as its kernel. Unreached nodes get the modal class.
    """

    def predict_classes(known: np.ndarray, alpha: float) -> np.ndarray:
        spreading = LabelSpreading(
            lambda *_: sp.csr_matrix(adjacency, dtype=float), alpha=alpha, max_iter=1000
        )
        distributions = spreading.fit(np.zeros((len(known), 1)), known).label_distributions_
        modal_class = np.bincount(known[known >= 0]).argmax()
        return np.where(
            distributions.any(axis=1), spreading.classes_[distributions.argmax(axis=1)], modal_class
        )

    def count_correct(alpha: float) -> int:
        folds = np.where(labels >= 0, np.random.default_rng(0).integers(5, size=len(labels)), -1)
        masks = (folds == fold for fold in range(5))
        return sum(
            (predict_classes(np.where(mask, -1, labels), alpha) == labels)[mask].sum() for mask in masks
        )

    return predict_classes(labels, max((0.5, 0.8, 0.9), key=count_correct))


def predict_by_logistic_regression(graph: zoo.Graph, labels: np.ndarray) -> np.ndarray:
    """On the features, or else the degree. Counts get log(1 + x), and C is cross-validated."""
    degrees = np.diff(graph.adjacency.indptr)[:, None]
    features = np.array(degrees if graph.features is None else graph.features, float)
    is_count = (features.max(axis=0) > 1) & (features.min(axis=0) >= 0)
    if is_count.any():
        features[:, is_count] = StandardScaler().fit_transform(np.log1p(features[:, is_count]))
    features, rows = sp.csr_array(features), np.flatnonzero(labels >= 0)
    search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": [0.1, 1, 10]}, cv=3)
    return search.fit(features[rows], labels[rows]).predict(features)


def main(
    graphs: Annotated[list[str] | None, typer.Argument()] = None,
    task: str = "node",
    seeds: int = 5,
    first_seed: int = 0,
    blank: Annotated[float, typer.Option(min=0, max=0.9)] = 0,
    time_limit: float = 120,
    store: Path = Path("build/auto_accuracy"),
) -> None:
    store.mkdir(parents=True, exist_ok=True)
    mode = f"blank{blank:g}" if blank else task
    for name in graphs or (BLANKED_GRAPHS if blank else GRAPHS):
        graph, runs = None, []
        for seed in range(first_seed, first_seed + seeds):
            path = store / f"{name}-{mode}-{time_limit:g}s-{seed}.json"
            if not path.exists():
                graph = graph or read(name, store)
                if blank:
                    scores = run_with_blank_labels(graph, blank, seed, time_limit)
                else:
                    data = with_few_labels(graph, seed) if name.endswith("few_labels") else graph
                    _, scores = run_training(data, task, seed, time_limit)
                with staged(path) as draft:
                    draft.write_text(json.dumps(scores))
            runs.append(json.loads(path.read_text()))
        metric = runs[0]["metric"]
        rows = [
            {"model": scores.get("training_graph", scores["test"]), **scores["baselines"]} for scores in runs
        ]
        table = pd.DataFrame([{key: 100 * value[metric] for key, value in row.items()} for row in rows])
        table["seconds"] = [scores["total_seconds"] for scores in runs]
        print(f"{name}, {metric}, {seeds} seeds; chose {[scores['chosen'] for scores in runs]}")
        print(table.agg(["mean", "std", "median"]).round(1).to_string(), flush=True)


if __name__ == "__main__":
    typer.run(main)
