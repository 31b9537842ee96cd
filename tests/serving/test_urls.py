"""Presets and exports on a `tf.io.gfile` file system. Only `ram://` is accessed."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.cli.test_commands import run
from tests.serving import echo
from tests.serving.asking import built
from tests.small_graphs import communities
from tests.tasks import cases
from tfgnn_zoo import remote_files
from tfgnn_zoo.files import parse_url
from tfgnn_zoo.remote_files import list_directory
from tfgnn_zoo.serving import versions
from tfgnn_zoo.tables import write_table

GRAPH = communities(20)


@pytest.fixture(scope="module")
def model():
    return built(zoo.NodeClassifier(zoo.encoders.GCN([4]), 3), GRAPH)


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """Yields a new URL, and checks that nothing is written to the working directory."""
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    yield f"ram://bucket-{uuid.uuid4().hex}"
    assert not list((tmp_path / "cwd").iterdir())


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("ram://a/b/", "ram://a/b"),
        (Path("ram://a/b"), "ram://a/b"),
        ("C:/models", None),
        ("models/12:30/a", None),
        ("run:1", None),
    ],
)
def test_parse_url(path, expected):
    assert parse_url(path) == expected


def test_a_preset_is_saved_overwritten_and_loaded(model, bucket, monkeypatch):
    url = f"{bucket}/preset"
    with monkeypatch.context() as patch:
        patch.setattr(model, "documents", lambda _: {"scores.json": '{"test": 1}'})
        model.save_to_preset(url)
    assert zoo.presets.scores(url) == {"test": 1} and zoo.presets.recipe(url) is None
    with pytest.raises(FileExistsError, match="already holds a preset"):
        model.save_to_preset(url)
    model.save_to_preset(Path(url), overwrite=True)
    assert list_directory(bucket) == ["preset"]
    assert list_directory(url) == ["config.json", "model.weights.h5"]
    np.testing.assert_array_equal(zoo.NodeClassifier.from_preset(url).predict(GRAPH), model.predict(GRAPH))

    tf.io.write_file(f"{url}/model.weights.h5", "other")
    with pytest.raises(ValueError, match=f"{url}/model.weights.h5 is damaged"):
        zoo.NodeClassifier.from_preset(url)
    with pytest.raises(ValueError, match=f"{bucket}/absent is not a preset"):
        zoo.NodeClassifier.from_preset(f"{bucket}/absent")


def test_the_command_exports_from_one_url_to_another(model, bucket):
    model.save_to_preset(f"{bucket}/preset")
    assert f"Exported to {bucket}/served/1." in run("export", f"{bucket}/preset", f"{bucket}/served/")
    assert list_directory(f"{bucket}/served") == ["1"]
    assert {"assets.extra", "server_flags.txt"} < set(list_directory(f"{bucket}/served/1"))
    loaded = tf.saved_model.load(f"{bucket}/served/1")
    signature, request = loaded.signatures["serving_default"], cases.request_for(GRAPH)
    specs = signature.structured_input_signature[1]
    outputs = signature(**{name: tf.constant(request[name], spec.dtype) for name, spec in specs.items()})
    np.testing.assert_allclose(outputs["probabilities"], model.predict(GRAPH), atol=1e-5)


def test_a_file_url_is_a_local_path(model, bucket, tmp_path):
    model.save_to_preset(f"file://{tmp_path}/preset")
    assert zoo.presets.locate(Path(f"file://{tmp_path}/preset")) == tmp_path / "preset"


def test_the_model_file_comes_last_and_a_failed_upload_leaves_no_version(bucket, monkeypatch):
    assert echo.write(bucket) == f"{bucket}/1"
    rename, names_before_commit = tf.io.gfile.rename, []

    def fail_to_commit(source, destination, overwrite):
        if destination.endswith("saved_model.pb"):
            names_before_commit.extend(list_directory(f"{bucket}/2"))
            raise tf.errors.UnavailableError(None, None, "connection lost")
        rename(source, destination, overwrite)

    monkeypatch.setattr(tf.io.gfile, "rename", fail_to_commit)
    with pytest.raises(OSError, match=f"{bucket}/2 could not be accessed: connection lost"):
        echo.write(bucket)
    assert {*names_before_commit, "saved_model.pb"} == set(list_directory(f"{bucket}/1"))
    assert list_directory(bucket) == ["1"]


def test_two_uploads_that_pick_one_number_both_get_a_whole_version(bucket, tmp_path, monkeypatch):
    waits, create_directory = [Barrier(2).wait] * 2, remote_files.create_staging_directory

    def create_together(url, prefix):
        if waits:  # Only the first attempt of each upload.
            waits.pop()(60)
        return create_directory(url, prefix)

    def upload(content):
        (source := tmp_path / content).mkdir()
        for name in ("saved_model.pb", "README.md"):
            (source / name).write_text(content)
        return versions._upload_version(source, bucket)

    monkeypatch.setattr(remote_files, "create_staging_directory", create_together)
    with ThreadPoolExecutor(2) as pool:
        urls = list(pool.map(upload, "ab"))
    assert len(list_directory(bucket)) == 2
    for url, content in zip(urls, (b"a", b"b"), strict=True):
        assert {tf.io.read_file(f"{url}/{name}").numpy() for name in list_directory(url)} == {content}


@pytest.mark.parametrize("url", ["unregistered://bucket/model", Path("unregistered://bucket/model")])
def test_an_unsupported_scheme_is_refused(model, bucket, url):
    for function in (model.export, model.save_to_preset, zoo.NodeClassifier.from_preset):
        with pytest.raises(ValueError, match="scheme 'unregistered', but tf.io.gfile supports .*ram"):
            function(url)


@pytest.mark.parametrize("path_type", [str, Path])
def test_the_local_writers_refuse_a_url(bucket, path_type):
    for write in (GRAPH.save, lambda path: write_table(pd.DataFrame({"id": [1]}), path)):
        with pytest.raises(ValueError, match=f"local or mounted path, not the URL {bucket}/out.csv"):
            write(path_type(f"{bucket}/out.csv"))
