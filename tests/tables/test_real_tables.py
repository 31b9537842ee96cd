import os
from pathlib import Path

import pytest

from tfgnn_zoo.files import bundled
from tfgnn_zoo.tables import read_tables


def public(*names):
    paths = [Path(os.environ.get("TFGNN_ZOO_DATA", "")) / name for name in names]
    if not all(path.exists() for path in paths) and not os.environ.get("CI"):
        pytest.skip(f"{names[0]} is not under TFGNN_ZOO_DATA")
    return paths


def test_debian_has_the_counts_on_its_card():
    folder = bundled("datasets") / "debian"
    graph = read_tables(edges=folder / "edges.csv.gz", nodes=folder / "nodes.csv.gz", label="section")
    card = (folder / "README.md").read_text()
    parts = " / ".join(f"{len(graph.split[name]):,}" for name in ("train", "validation", "test"))
    assert f"| {graph.num_nodes:,} |" in card and f"| {graph.num_edges:,} (" in card
    assert f"{len(graph.labelled_rows()):,} ({parts})" in card
    assert len(graph.class_names) == 21 and list(graph.features) == ["keywords"]
    assert graph.labels[graph.rows(["libasound2"])] == -1
    assert sum(path.stat().st_size for path in folder.iterdir()) < 2_000_000


def test_cora_without_headers():
    graph = read_tables(*public("cora_linqs/cora.cites", "cora_linqs/cora.content"), label=-1)
    assert (graph.num_edges, graph.features.shape, len(graph.class_names)) == (5278, (2708, 1433), 7)


def test_airports():
    graph = read_tables(*public("airports/usa-airports.edgelist", "airports/labels-usa-airports.txt"))
    assert (graph.num_nodes, graph.num_edges, len(graph.class_names)) == (1190, 13599, 4)


def test_twitch_with_a_second_id_and_rows_that_disagree():
    paths = public("twitch/FR/FR_edges.csv", "twitch/FR/FR_target.csv")
    with pytest.raises(ValueError, match="line 1511: new_id '3754' is also on line 1388, where views"):
        read_tables(*paths, "mature")
    graph = read_tables(*paths, "mature", keep="first")
    assert (graph.num_nodes, graph.num_edges) == (6549, 112666)
    assert list(graph.features) == ["days", "views", "partner"] and graph.class_names == ("False", "True")
