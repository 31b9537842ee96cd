"""Makes the arrays that every side is given."""

from pathlib import Path

import numpy as np
import pandas as pd
import workloads

import tfgnn_zoo as zoo
from tfgnn_zoo import tensors
from tfgnn_zoo.files import staged


def _dataset(name: str) -> dict:
    data = zoo.datasets.load(name)
    graph, extra = data, {}
    if isinstance(data, zoo.GraphCollection):
        graph, extra = data.graph, {"graph_index": data.graph_index}
    features = graph.features
    if isinstance(features, pd.DataFrame):
        columns = zoo.preprocessing.ColumnEncoder.from_frame(features)
        features = tensors.to_host(columns(columns.tensors(features)))
    parts = {part: data.labelled_rows(part) for part in ("train", "validation")}
    return {"adjacency": graph.adjacency, "features": features, "labels": data.labels, **parts, **extra}


def save_graph(name: str, path: Path) -> None:
    """`name` is a dataset or random[_xSCALE]. +array stores its features densely; +filled leaves no zeros."""
    base, _, storage = name.partition("+")
    if base.startswith("random"):
        graph = workloads.random_graph(float(base.partition("_x")[2] or 1))
    else:
        graph = _dataset(base)
    if storage:
        graph["features"] = workloads.dense(graph["features"]) + np.float32(0.01 * (storage == "filled"))
    with staged(path) as beside, beside.open("wb") as file:
        workloads.save_graph(file, graph)
