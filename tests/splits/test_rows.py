import numpy as np
import pytest

from tfgnn_zoo import splits
from tfgnn_zoo.graph import Graph, GraphCollection


def labelled(labels):
    return Graph.from_edges([], [], labels=labels)


GRAPH = labelled(np.repeat([0, -1, 1, 3], [100, 7, 50, 10]))


def class_counts(graph):
    return {name: np.bincount(graph.labels[rows], minlength=4).tolist() for name, rows in graph.split.items()}


@pytest.mark.parametrize("seed", range(3))
def test_classes_keep_their_proportions(seed):
    counts = class_counts(splits.nodes(GRAPH, validation=0.1, test=0.3, seed=seed))
    assert counts == {"train": [60, 30, 0, 6], "validation": [10, 5, 0, 1], "test": [30, 15, 0, 3]}


def test_a_rare_class_is_always_trained_on():
    graph = splits.nodes(labelled([0] * 38 + [1, 2]), validation=0.4, test=0.5)
    assert class_counts(graph)["train"] == [2, 1, 1, 0]


def test_a_seed_gives_one_split_for_good():
    # Saved models are scored on these rows, so they must not move with NumPy or with this code.
    values = labelled(np.linspace(0, 1, 10))
    assert splits.nodes(values, seed=0).split["test"].tolist() == [5, 9]
    assert splits.nodes(values, seed=1).split["test"].tolist() != [5, 9]


def test_a_collection_is_split_by_graph_and_an_empty_part_is_left_out():
    collection = GraphCollection.from_graphs([GRAPH] * 4, labels=[0, 0, 1, 1])
    counts = class_counts(splits.nodes(collection, validation=0, test=0.5))
    assert counts == {"train": [1, 1, 0, 0], "test": [1, 1, 0, 0]}


def test_validation_rows_come_from_labelled_training_rows_only():
    graph = splits.validation_from_train(GRAPH.with_split(train=range(50, 157), test=[3, 4]), 0.2)
    assert class_counts(graph.with_split(validation=graph.split["validation"])) == {
        "validation": [10, 10, 0, 0]
    }
    assert sorted([*graph.split["train"], *graph.split["validation"]]) == list(range(50, 157))
    assert graph.split["test"].tolist() == [3, 4]
    with pytest.raises(ValueError, match="already has validation"):
        splits.validation_from_train(graph)


def test_folds_test_each_labelled_row_once():
    folds = splits.folds(GRAPH, 5, validation=0.125)
    assert sorted(np.concatenate([fold.split["test"] for fold in folds])) == GRAPH.labelled_rows().tolist()
    for fold in folds:
        assert class_counts(fold) == {
            "train": [70, 35, 0, 7],
            "validation": [10, 5, 0, 1],
            "test": [20, 10, 0, 2],
        }


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (lambda: splits.nodes(GRAPH, validation=0.5, test=0.5), "less than 1"),
        (lambda: splits.nodes(GRAPH, test=-0.1), "fractions"),
        (lambda: splits.nodes(labelled([0, 1, -1])), "only 2 labelled rows"),
        (lambda: splits.nodes(labelled([-1])), "only 0 labelled rows"),
        (lambda: splits.folds(labelled([0, 1, 0]), 4), "between 2 and the 3"),
    ],
)
def test_impossible_splits_are_refused(split, message):
    with pytest.raises(ValueError, match=message):
        split()
