"""Run as a script, this file is the process that gets killed."""

import os
import signal
import subprocess
import sys

import keras
import numpy as np
import pandas as pd
import pytest
from keras.callbacks import BackupAndRestore

import tfgnn_zoo as zoo
from tests.tasks import cases
from tfgnn_zoo.tasks import checkpoint_files, fingerprints

GRAPH = cases.communities()
# Wrong validation labels, so that the best epoch is an early one, and stopping comes long after it.
MISLEADING = GRAPH.with_labels((GRAPH.labels + np.isin(np.arange(60), GRAPH.split["validation"])) % 3)


class Killed(Exception):
    pass


def kill_before(epoch):
    def check(begun, logs):
        if begun == epoch:
            raise Killed

    return keras.callbacks.LambdaCallback(on_epoch_begin=check)


def classifier(seed=0, optimizer="adam", **options):
    keras.utils.set_random_seed(seed)
    model = zoo.NodeClassifier(zoo.encoders.GCN([8, 8], **{"dropout": 0.5} | options), 3)
    model.compile(optimizer)
    return model


def fit_with_stopping(*callbacks, seed=0):
    model = classifier(seed, keras.optimizers.Adam(0.1))
    stopping = keras.callbacks.EarlyStopping(patience=9, restore_best_weights=True)
    slowing = keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=3)
    history = model.fit(MISLEADING, epochs=50, callbacks=[*callbacks, stopping, slowing], verbose=0)
    return model, history, stopping


def be_killed_while_writing(folder):
    savez = np.savez

    def write_half(file, **arrays):
        savez(file, **arrays)
        if b'"epochs": 7' in arrays["header"].tobytes():
            file.truncate(file.tell() // 2)
            os.kill(os.getpid(), signal.SIGKILL)

    np.savez = write_half
    fit_with_stopping(BackupAndRestore(folder))


def test_a_kill_during_a_write_resumes_to_the_same_weights_as_no_kill(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    killed = subprocess.run(
        [sys.executable, "-m", "tests.tasks.test_resuming", tmp_path], capture_output=True
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr.decode()
    assert len(list(tmp_path.glob(".partial-*/checkpoint.npz"))) == 1

    whole, expected, stopping = fit_with_stopping()
    assert stopping.best_epoch < 5 and 8 < len(expected.epoch) < 50
    resumed, history, _ = fit_with_stopping(BackupAndRestore(str(tmp_path)), seed=1)
    assert history.epoch == expected.epoch[6:]
    for name in ("loss", "val_loss", "learning_rate"):
        np.testing.assert_allclose(history.history[name], expected.history[name][6:], rtol=1e-5)
    for found, wanted in zip(resumed.get_weights(), whole.get_weights(), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-6)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    assert resumed.fit(GRAPH, epochs=2, verbose=0).epoch == [0, 1]


@pytest.mark.parametrize("swap_on_epoch", [None, False, True])
def test_resuming_with_ema_gives_the_weights_of_an_uninterrupted_run(swap_on_epoch, tmp_path):
    def fit_model(epochs, *callbacks):
        model = classifier(optimizer=keras.optimizers.Adam(0.1, use_ema=True, ema_momentum=0.7))
        swaps = [] if swap_on_epoch is None else [keras.callbacks.SwapEMAWeights(swap_on_epoch)]
        history = model.fit(GRAPH, epochs=epochs, callbacks=[*swaps, *callbacks], verbose=0).history
        return np.concatenate([weight.ravel() for weight in model.get_weights()]), history.get("val_loss")

    expected_weights, expected_losses = fit_model(6)
    backup = BackupAndRestore(str(tmp_path), delete_checkpoint=False)
    fit_model(2, backup)  # A completed run, which the next extends.
    with pytest.raises(Killed):
        fit_model(6, backup, kill_before(4))
    weights, losses = fit_model(6, backup)
    np.testing.assert_allclose(losses, expected_losses[4:], rtol=1e-6)
    np.testing.assert_allclose(weights, expected_weights, atol=1e-6)
    np.testing.assert_allclose(fit_model(6, backup)[0], expected_weights, atol=1e-6)  # No epoch is left.


def test_resuming_continues_logs_schedules_and_periodic_checkpoints(tmp_path):
    def fit_model(directory, *callbacks):
        directory.mkdir(exist_ok=True)
        stateful = [
            keras.callbacks.LearningRateScheduler(lambda epoch, rate: 0.8 * rate),
            keras.callbacks.CSVLogger(directory / "log.csv"),
            keras.callbacks.ModelCheckpoint(
                directory / "{epoch}.weights.h5", save_weights_only=True, save_freq=3
            ),
        ]
        classifier().fit(GRAPH, epochs=7, callbacks=[*stateful, *callbacks], verbose=0)
        return pd.read_csv(directory / "log.csv"), sorted(path.name for path in directory.iterdir())

    expected_log, expected_files = fit_model(tmp_path / "uninterrupted")
    backup = BackupAndRestore(str(tmp_path / "backup"))
    with pytest.raises(Killed):
        fit_model(tmp_path / "resumed", backup, kill_before(4))
    log, files = fit_model(tmp_path / "resumed", backup)
    pd.testing.assert_frame_equal(log, expected_log)
    assert files == expected_files == ["3.weights.h5", "6.weights.h5", "log.csv"]


def test_the_model_fingerprint_ignores_the_training_record():
    model = classifier()
    model.fit(GRAPH, epochs=0, verbose=0)
    record, expected = model.get_config()["training_record"], fingerprints.of_model(model)
    model.fit(cases.communities(30, seed=1), epochs=0, verbose=0, unrelated=True)
    assert model.get_config()["training_record"] != record
    assert fingerprints.of_model(model) == expected


@pytest.fixture(scope="module")
def left_behind(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backup")
    with pytest.raises(Killed):
        classifier().fit(
            GRAPH, epochs=3, callbacks=[BackupAndRestore(str(folder)), kill_before(2)], verbose=0
        )
    return folder


@pytest.mark.parametrize(
    ("settings", "graph", "message"),
    [
        ({}, MISLEADING, "other data"),
        ({"activation": "tanh"}, GRAPH, "another model"),
        ({"optimizer": "adamw"}, GRAPH, "another model"),
    ],
)
def test_another_runs_checkpoint_is_neither_used_nor_lost(left_behind, settings, graph, message):
    with pytest.raises(ValueError, match=message):
        classifier(**settings).fit(graph, callbacks=[BackupAndRestore(str(left_behind))], verbose=0)
    assert checkpoint_files.read(left_behind)["epochs"] == 2


def test_a_damaged_checkpoint_is_named(left_behind, tmp_path):
    whole = (left_behind / "checkpoint.npz").read_bytes()
    for damaged in (b"", whole[:-30], whole[:300] + b"?" + whole[301:]):
        (tmp_path / "checkpoint.npz").write_bytes(damaged)
        with pytest.raises(ValueError, match="checkpoint.npz is damaged.*Delete"):
            checkpoint_files.read(tmp_path)


def test_every_part_of_the_data_is_in_its_fingerprint():
    table = pd.DataFrame({"kind": pd.Categorical(list("ab") * 30), "size": np.arange(60.0)})
    others = [
        GRAPH,
        MISLEADING,
        GRAPH.with_features(GRAPH.features[::-1]),
        GRAPH.with_features(table),
        GRAPH.with_features(table[::-1]),
        GRAPH.with_features(table.rename(columns={"size": "age"})),
        *(GRAPH.with_features(table.assign(vector=list(GRAPH.features * scale))) for scale in (1, 2)),
        GRAPH.with_edges([0], [1]),
        GRAPH.with_edges([0], [1], [2.0]),
        GRAPH.with_split(GRAPH.split["train"]),
        cases.communities(ids=list(map(str, range(60)))),
        [GRAPH, GRAPH],
        *(zoo.splits.edges(GRAPH, seed=seed) for seed in (0, 1)),
        *(cases.small_graphs(seed=seed) for seed in (0, 1)),
    ]
    assert len(set(map(fingerprints.of_data, others))) == len(others)
    assert fingerprints.of_data(cases.communities()) == fingerprints.of_data(GRAPH)


def test_a_users_own_encoder_has_the_same_fingerprint_whatever_its_layers_are_called():
    def fingerprint():
        model = zoo.NodeClassifier(cases.functional_encoder(), 3)
        model.compile()
        model.adapt(GRAPH)
        return fingerprints.of_model(model)

    assert fingerprint() == fingerprint()


if __name__ == "__main__":
    be_killed_while_writing(sys.argv[1])
