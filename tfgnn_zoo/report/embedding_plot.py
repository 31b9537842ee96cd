"""A map of node vectors in two dimensions."""

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from tfgnn_zoo.graph import Graph
from tfgnn_zoo.report.drawing import GREY, PALETTE, label, panels
from tfgnn_zoo.report.held_out import sample

MAX_NODES = 1000


def plot_embeddings(vectors: np.ndarray, graph: Graph) -> Figure:
    """Maps a sample of `model.embed(graph)` by t-SNE, coloured by `coloring(graph)`."""
    if np.ndim(vectors) != 2 or len(vectors) != graph.num_nodes:
        raise ValueError(f"Expected a vector for each of {graph.num_nodes} nodes, not {np.shape(vectors)}.")
    rows = sample(graph.num_nodes, MAX_NODES)
    (x, y), size = _flattened(vectors[rows]).T, float(np.clip(12_000 / len(rows), 16, 70))
    figure, (axes,) = panels(1, 9, 5.2)
    axes.set_axis_off()
    title, values, names = coloring(graph)
    values = values[rows]
    if names is None:
        colors = {"c": values, "cmap": "viridis"}
        figure.colorbar(axes.scatter(x, y, size, **colors, linewidths=0), label=title, shrink=0.7)
        groups = [("(unknown)", np.isnan(values), GREY)]
    else:
        known = values >= 0
        counts = np.bincount(values[known], minlength=len(names))
        common = np.sort(np.argsort(-counts, kind="stable")[: len(PALETTE)])
        groups = [
            (names[group], values == group, color) for group, color in zip(common, PALETTE, strict=False)
        ]
        groups += [("(any other)", known & ~np.isin(values, common), GREY), ("(unknown)", ~known, "#dde1e6")]
    groups = [group for group in groups if group[1].any()]
    dots = [
        axes.scatter(x[members], y[members], size, color, linewidths=0, zorder=1 + (color in PALETTE))
        for _, members, color in groups
    ]
    if names is not None:
        figure.legend(
            dots,
            [label(name) for name, *_ in groups],
            loc="outside right center",
            frameon=False,
            markerscale=9 / size**0.5,
        )
    return figure


def coloring(graph: Graph) -> tuple[str, np.ndarray, list[str] | None]:
    """Returns what the colours show, its value for each node and, if the values are groups, their names."""
    labels, names = graph.labels, graph.class_names
    if labels is None:
        if graph.node_types is not None:
            return "side of the graph", graph.node_types.astype(int), ["Sources", "Targets"]
        return "number of neighbours (log₁₀)", np.log10(np.maximum(np.diff(graph.adjacency.indptr), 1)), None
    if labels.dtype.kind == "i":
        return "true class", labels, list(names or map(str, range(labels.max() + 1)))
    if labels.ndim == 1 or not np.isin(labels[~np.isnan(labels)], (0, 1)).all():
        return "true value", labels.reshape(len(labels), -1)[:, 0], None
    held = labels == 1
    rarest_first = np.argsort(held.sum(axis=0))
    groups = np.where(held.any(axis=1), rarest_first[held[:, rarest_first].argmax(axis=1)], held.shape[1])
    groups[np.isnan(labels).any(axis=1) & ~held.any(axis=1)] = -1
    return "rarest true label", groups, [*(names or map(str, range(held.shape[1]))), "(no label)"]


def _flattened(vectors: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE  # Here, because it takes a second to import.

    if not np.isfinite(vectors).all():
        raise ValueError("The vectors are not finite, so they cannot be mapped. Training may have diverged.")
    # Equal vectors are placed once: t-SNE would scatter them, and invent a difference.
    distinct, places = np.unique(vectors.astype(np.float64), axis=0, return_inverse=True)
    centred = np.pad(distinct - distinct.mean(axis=0), [(0, 2), (0, 1)])  # So that there are two axes.
    with threadpool_limits(1):  # At this size more threads only wait for each other.
        left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
        components = (left * lengths)[: len(distinct), :50] / (lengths[0] or 1)
        if len(distinct) < 30:
            return components[places, :2]
        perplexity = min(30, len(distinct) / 4)
        tsne = TSNE(
            perplexity=perplexity, init=components[:, :2] / 300, max_iter=400, angle=0.8, random_state=0
        )
        return tsne.fit_transform(components)[places]
