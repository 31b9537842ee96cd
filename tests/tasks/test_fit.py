"""The graph-aware `fit`, `evaluate` and `predict`, on a node classifier."""

import weakref

import keras
import numpy as np
import pytest
import scipy.sparse as sp

import tfgnn_zoo as zoo
from tests.small_graphs import communities
from tfgnn_zoo.tasks.nodes import NodeTask

GRAPH = communities()


def classifier(encoder=None, seed=0, **options):
    keras.utils.set_random_seed(seed)
    return zoo.NodeClassifier(encoder() if encoder else zoo.encoders.GCN([8, 3]), 3, head=None, **options)


@pytest.mark.parametrize(
    ("encoder", "options"),
    [
        (lambda: zoo.encoders.GCN([8, 3], kernel_regularizer="l2"), {}),
        (lambda: zoo.encoders.GAT([4, 3], heads=2), {}),
        (lambda: zoo.encoders.GraphSAGE([8, 3], norm="batch", use_bias=False), {}),
        (lambda: zoo.encoders.GraphSAGE([8, 3], aggregator="pool"), {"jit_compile": True}),
        (lambda: zoo.encoders.ChebNet([8, 3]), {"run_eagerly": True}),
    ],
)
def test_it_trains_exactly_as_kerass_own_loop_does(encoder, options):
    """Keras's loop computes every node and hoists nothing, so it checks both shortcuts."""
    ours, theirs = classifier(encoder), classifier(encoder)
    for model in (ours, theirs):
        model.adapt(GRAPH)
    theirs.set_weights(ours.get_weights())
    ours.compile(keras.optimizers.SGD(0.2), **options)
    theirs.compile(keras.optimizers.SGD(0.2))
    history = ours.fit(GRAPH, epochs=4, verbose=0).history
    validation = GRAPH.as_dataset("validation")
    expected = theirs.fit(GRAPH.as_dataset(), validation_data=validation, epochs=4, verbose=0).history
    assert set(history) == set(expected) == {"loss", "accuracy", "val_loss", "val_accuracy"}
    for name, values in expected.items():
        np.testing.assert_allclose(history[name], values, atol=1e-5)
    np.testing.assert_allclose(ours.predict(GRAPH), theirs.predict(GRAPH.as_dataset(), verbose=0), atol=1e-5)


def test_a_seed_repeats_exactly_and_other_labels_change_nothing():
    def weights(graph, seed):
        model = classifier(lambda: zoo.encoders.GraphSAGE([8, 3], aggregator="lstm", dropout=0.5), seed)
        model.fit(graph, epochs=3, verbose=0)
        return np.concatenate([array.ravel() for array in model.get_weights()])

    scrambled = np.where(np.isin(np.arange(90), GRAPH.split["train"]), GRAPH.labels, 0)
    first = weights(GRAPH, 1)
    np.testing.assert_array_equal(first, weights(GRAPH.with_labels(scrambled), 1))
    assert not np.allclose(first, weights(GRAPH, 2))


def test_callbacks_stop_early_checkpoint_log_and_set_the_rate(tmp_path):
    model = classifier()
    callbacks = [
        keras.callbacks.EarlyStopping(patience=3, restore_best_weights=True),
        keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True),
        keras.callbacks.TensorBoard(tmp_path / "logs", histogram_freq=5),
        keras.callbacks.LearningRateScheduler(lambda epoch: 0.05 if epoch < 8 else 0.0),
    ]
    losses = model.fit(GRAPH, epochs=100, callbacks=callbacks, verbose=0).history["val_loss"]
    assert len(losses) == 8 + 3
    for best in (model, keras.saving.load_model(tmp_path / "best.keras")):
        assert best.evaluate(GRAPH, split="validation")[0] == pytest.approx(min(losses))
    assert {path.parent.name for path in tmp_path.glob("logs/*/*tfevents*")} == {"train", "validation"}


def test_an_interrupted_fit_resumes(tmp_path):
    def interrupt(epoch, logs):
        if epoch == 3:
            raise KeyboardInterrupt

    model, backup = classifier(), keras.callbacks.BackupAndRestore(str(tmp_path / "backup"))
    model.adapt(GRAPH)
    with pytest.raises(KeyboardInterrupt):
        model.fit(
            GRAPH, epochs=6, callbacks=[backup, keras.callbacks.LambdaCallback(on_epoch_begin=interrupt)]
        )
    assert model.fit(GRAPH, epochs=6, callbacks=[backup], verbose=0).epoch == [3, 4, 5]


@pytest.mark.parametrize(("verbose", "shown"), [(0, False), ("auto", True), (2, True)])
def test_it_shows_progress(verbose, shown, capsys):
    classifier().fit(GRAPH, epochs=2, verbose=verbose)
    printed = "".join(capsys.readouterr())
    assert ("2/2" in printed and "val_accuracy" in printed) == shown


def test_another_graph_gets_its_own_answers_without_another_trace(monkeypatch):
    model, other = classifier(), communities(45, seed=1)
    model.fit(GRAPH, epochs=20, verbose=0)
    model.predict(GRAPH)
    monkeypatch.setattr(NodeTask, "encode", None)
    model.fit(other, epochs=1, verbose=0)
    scores, probabilities = model.evaluate(other, return_dict=True), model.predict(other)
    test = other.split["test"]
    assert scores["accuracy"] == pytest.approx(np.mean(probabilities[test].argmax(1) == other.labels[test]))
    assert scores["loss"] == pytest.approx(-np.log(probabilities[test, other.labels[test]]).mean(), rel=1e-5)


def test_a_graph_given_repeatedly_gets_the_current_weights_answer_and_can_be_freed():
    model, graph, other = classifier(), communities(seed=2), communities(seed=3)
    model.adapt(graph)
    for scale, given in enumerate([graph, graph, graph, other, other, graph, graph], 1):
        model.set_weights([np.sin(scale + array) for array in model.get_weights()])
        expected = model(given.as_dataset().get_single_element()[0])
        np.testing.assert_allclose(model.predict(given), expected, atol=1e-6)
    reference = weakref.ref(graph)
    del graph, given
    assert reference() is None


def test_freezing_the_encoder_between_fits_takes_effect():
    model = zoo.NodeClassifier(zoo.encoders.GCN([8]), 3)
    model.fit(GRAPH, epochs=1, verbose=0)
    model.encoder.trainable = False
    vectors, probabilities = model.embed(GRAPH), model.predict(GRAPH)
    model.fit(GRAPH, epochs=2, verbose=0)
    np.testing.assert_array_equal(model.embed(GRAPH), vectors)
    assert not np.allclose(model.predict(GRAPH), probabilities)


def test_classes_are_matched_by_name():
    model = classifier()
    model.fit(GRAPH, epochs=10, verbose=0)
    renumbered = GRAPH.with_labels(np.array(GRAPH.class_names)[GRAPH.labels])
    assert renumbered.class_names != GRAPH.class_names
    assert model.evaluate(renumbered) == model.evaluate(GRAPH)
    with pytest.raises(ValueError, match="'pink'"):
        model.evaluate(GRAPH.with_labels(GRAPH.labels, ["red", "green", "pink"]))


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_it_learns_under_mixed_precision(policy):
    keras.config.set_dtype_policy(policy)
    try:
        model = classifier(
            lambda: zoo.encoders.GAT([4, 3], heads=2, norm="layer", skip="residual", dropout=0.1)
        )
        model.fit(GRAPH.with_features(sp.csr_array(GRAPH.features)), epochs=40, verbose=0)
    finally:
        keras.config.set_dtype_policy("float32")
    assert model.predict(GRAPH).dtype == np.float32
    assert model.evaluate(GRAPH)[1] > 0.8


def test_a_graph_without_edges_or_features_gives_finite_answers():
    graph = zoo.Graph.from_edges([], [], features=np.zeros((6, 2)), labels=[0, 1, 2] * 2)
    model = classifier(preprocessing=[zoo.preprocessing.RowNormalize()])
    assert model.fit(graph, epochs=2, verbose=0).history["loss"] == pytest.approx([np.log(3)] * 2, abs=1e-3)
    np.testing.assert_allclose(model.predict(graph), 1 / 3, atol=0.02)


def test_bad_input_names_its_fault():
    model = classifier()
    with pytest.raises(ValueError, match="no weights yet"):
        model.predict(GRAPH)
    with pytest.raises(ValueError, match="A label is 7"):
        model.fit(GRAPH.with_labels(np.full(90, 7)))
    for method in (model.predict, model.evaluate, model.embed, model.fit):
        with pytest.raises(ValueError, match="width 4, but the model was built for width 6"):
            method(GRAPH.with_features(GRAPH.features[:, :4]))
    with pytest.raises(ValueError, match="has no features"):
        model.predict(GRAPH.with_features(None))
    with pytest.raises(ValueError, match="gives 5 outputs"):
        classifier(lambda: zoo.encoders.GCN([5])).fit(GRAPH)


def test_a_non_finite_output_is_an_error():
    model = classifier()
    model.adapt(GRAPH)
    model.set_weights([np.full_like(array, np.nan) for array in model.get_weights()])
    for method in model.predict, model.embed, model.prediction_table:
        with pytest.raises(ValueError, match="output for row 0 is not finite"):
            method(GRAPH)


def test_fit_draws_one_seed_from_the_global_generator_and_scoring_draws_none():
    model, expected = classifier(), np.random.RandomState(7)
    np.random.seed(7)
    model.fit(GRAPH, epochs=3, batch_size=16, fanouts=2, verbose=0)
    expected.randint(2**31)
    for method in (model.predict, model.embed, model.evaluate):
        method(GRAPH)
        method(GRAPH, batch_size=16)
    assert np.random.random() == expected.random()
