from itertools import product

import numpy as np
import pytest

import tfgnn_zoo as zoo
from tfgnn_zoo.presets.splitting import completed

LABELS = np.r_[np.arange(99) % 3, 3, [-1] * 10]  # One class has a single node.
GRAPH = zoo.Graph.from_edges([0], [1], labels=LABELS)
PARTS = {"train": np.arange(50, 110), "validation": np.arange(20), "test": np.arange(20, 40)}


@pytest.mark.parametrize("given", list(product([False, True], repeat=3)))
def test_every_part_gets_labelled_nodes_and_held_out_parts_are_kept(given):
    own = {name: rows for (name, rows), wanted in zip(PARTS.items(), given, strict=True) if wanted}
    split = completed(GRAPH.with_split(**own)).split
    assert all(len(rows) and (LABELS[rows] >= 0).all() for rows in split.values()) and len(split) == 3
    assert 99 in split["train"]
    for name in set(own) - {"train"}:
        assert split[name].tolist() == own[name].tolist()
    if "train" in own:
        assert set(split["train"]) <= set(own["train"])


def test_the_default_is_sixty_twenty_twenty_and_completing_again_changes_nothing():
    graph = completed(GRAPH, seed=1)
    assert [len(rows) for rows in graph.split.values()] == [60, 20, 20]
    assert all(np.array_equal(rows, graph.split[name]) for name, rows in completed(graph, 2).split.items())
    assert not np.array_equal(completed(GRAPH, seed=2).split["test"], graph.split["test"])
