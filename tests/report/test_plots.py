import numpy as np
import pytest
from sklearn import calibration, metrics, neighbors

import tfgnn_zoo as zoo
from tests.report.reports import page, ready
from tests.tasks.cases import communities
from tfgnn_zoo import report


def guesses(num_classes, rows=500):
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.linspace(2, 0.5, num_classes), rows)
    classes = (np.log(probabilities) + rng.gumbel(size=probabilities.shape)).argmax(axis=1)
    names = [f"c{number}" for number in range(num_classes)]
    return classes, report.Outcomes(
        "classes", np.eye(num_classes)[classes], probabilities, names, "test", rows
    )


@pytest.mark.parametrize("num_classes", [3, 20])
def test_the_confusion_matrix_holds_scikit_learns_counts(num_classes):
    classes, outcomes = guesses(num_classes)
    (axes,) = report.plot_confusion(outcomes).axes
    shown = [int(text.get_text()[1:]) for text in axes.get_yticklabels()]
    drawn = np.zeros((len(shown), len(shown) + 1))
    for text in axes.texts:
        drawn[text.get_position()[::-1]] = int(text.get_text())
    expected = metrics.confusion_matrix(classes, outcomes.predictions.argmax(axis=1))
    np.testing.assert_array_equal(drawn[:, :-1], expected[shown][:, shown])
    np.testing.assert_array_equal(drawn.sum(axis=1), np.bincount(classes)[shown])
    assert sorted(drawn.sum(axis=1)) == sorted(np.bincount(classes))[-12:]


def test_a_binary_label_is_drawn_for_its_rarer_class():
    classes, outcomes = guesses(2)
    true, stated = calibration.calibration_curve(classes, outcomes.predictions[:, 1], n_bins=10)
    precision = metrics.average_precision_score(classes, outcomes.predictions[:, 1])
    swapped = report.Outcomes(
        "classes", outcomes.truth[:, ::-1], outcomes.predictions[:, ::-1], ["b", "a"], None, 500
    )
    for either in (outcomes, swapped):
        np.testing.assert_allclose(
            report.plot_calibration(either).axes[0].lines[1].get_data(), [stated, true]
        )
        recalls, precisions = report.plot_precision_recall(either).axes[0].lines[0].get_data()
        assert -np.diff(recalls) @ precisions[:-1] == pytest.approx(precision)


def test_outcomes_and_the_table_of_classes_agree_with_the_model():
    graph = communities()
    model = ready(zoo.NodeClassifier, graph, 3, temperature=2)
    outcomes, scores = report.outcomes(model, graph), model.evaluate(graph, return_dict=True)
    assert outcomes.claims()[0].mean() == pytest.approx(scores["accuracy"])
    assert -np.log(outcomes.predictions[outcomes.truth]).mean() == pytest.approx(scores["loss"], abs=1e-5)
    rows, html = graph.split["test"], page(model, graph)
    predicted = model.predict(graph)[rows].argmax(axis=1)
    by_class = metrics.precision_recall_fscore_support(graph.labels[rows], predicted, zero_division=np.nan)
    for name, (precision, recall, _, size) in enumerate(zip(*by_class, strict=True)):
        assert (
            f"<th>{name}</th><td>{size}</td><td>{recall:.1%}</td><td>{precision:.1%}".replace("nan%", "–")
            in html
        )


def test_link_outcomes_are_scored_without_the_held_out_edges():
    split = zoo.splits.edges(communities())
    model = ready(zoo.LinkPredictor, split)
    auc = metrics.roc_auc_score(*report.outcomes(model, split).claims())
    assert auc == pytest.approx(model.evaluate(split, return_dict=True)["auc"])


def test_validation_that_skips_epochs_is_drawn_at_its_own():
    (axes,) = report.plot_learning_curves({"loss": [5, 4, 3, 2, 1], "val_loss": [9, 8]}, "auc").axes
    np.testing.assert_array_equal(axes.lines[1].get_data(), [[2, 4], [9, 8]])
    with pytest.raises(ValueError, match="no loss"):
        report.plot_learning_curves({})


def test_the_map_keeps_classes_apart_and_equal_vectors_together():
    graph = communities(90)
    vectors = 10 * np.eye(8)[graph.labels] + np.random.default_rng(0).normal(size=(90, 8))
    groups = [dots.get_offsets() for dots in report.plot_embeddings(vectors, graph).axes[0].collections]
    nearest = neighbors.NearestNeighbors(n_neighbors=1).fit(np.vstack(groups)).kneighbors()[1][:, 0]
    np.testing.assert_array_equal(nearest // 30, np.arange(90) // 30)
    for dots in report.plot_embeddings(np.ones((90, 1)), graph).axes[0].collections:
        np.testing.assert_array_equal(dots.get_offsets(), np.zeros((30, 2)))
