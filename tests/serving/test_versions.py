import re
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from markdown_it import MarkdownIt

from tests.serving import echo
from tests.serving.own_requests import curl_answers
from tests.serving.servers import ROOT, read_warmup_requests, serving
from tfgnn_zoo.serving.readme import read_notes
from tfgnn_zoo.serving.versions import check_model_directory

NAME = "my model's $(touch injected) <i>"
NOTES = ["It contains <script>your</script> *graph* \\ [a](b).", "`new_nodes` is _left_ out: a&lt;b."]


@pytest.fixture(scope="module")
def version(tmp_path_factory):
    return echo.write(tmp_path_factory.mktemp("versions") / NAME, NOTES)


@pytest.fixture(scope="module")
def rivals(tmp_path_factory):
    root = tmp_path_factory.mktemp("rivals")
    command = [sys.executable, "-m", "tests.serving.echo", root]
    return root, subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)


def test_two_processes_that_pick_one_number_both_get_a_version(rivals):
    root, result = rivals
    assert sorted(result.stdout.split()) == ["1", "2"], result.stderr
    assert sorted(path.name for path in (root / "shared").iterdir()) == ["1", "2"]
    assert all(len(read_warmup_requests(path)) == 3 for path in (root / "shared").iterdir())


def test_a_killed_export_leaves_nothing_that_a_server_would_load(rivals):
    folder = rivals[0] / "killed"
    (left,) = folder.iterdir()
    assert list(left.rglob("saved_model.pb")), "It should have been killed with the model written."
    assert not re.fullmatch(r"\s*[+-]?\d+\s*", left.name)  # What the server's safe_strto64 accepts.
    assert echo.write(folder) == folder / "1"


def test_the_number_follows_the_highest_that_a_server_would_load(tmp_path):
    for name in ("9", "010", "12-old", "٩٩"):
        (tmp_path / name).mkdir()
    assert echo.write(tmp_path) == tmp_path / "11"


def test_a_version_is_not_taken_for_a_models_folder(version):
    with pytest.raises(ValueError, match="folder that holds the numbered versions"):
        check_model_directory(version)


def test_the_warmup_file_holds_every_example_in_the_servers_own_message(version):
    examples = [(name, request) for name, requests in echo.EXAMPLES.items() for request in requests]
    for request, (name, example) in zip(read_warmup_requests(version), examples, strict=True):
        assert request.model_spec.signature_name == name
        assert dict(request.inputs) == {key: tf.make_tensor_proto(values) for key, values in example.items()}


def test_users_text_stays_text_in_the_readme(version):
    page = MarkdownIt().render((version / "README.md").read_text())
    assert set(re.findall(r"<(\w+)", page)) == {"h1", "h2", "p", "code", "pre", "ul", "li"}
    assert read_notes(version) == NOTES


def test_the_curl_lines_work_and_run_nothing_else(version):
    with serving({NAME: version}) as server:
        default, wide = curl_answers(version, server)
    assert default == {"outputs": {"text": [echo.TEXT], "rows": []}}
    np.testing.assert_array_equal(wide["outputs"], np.full((1, 400), np.nan))
    assert not (version / "injected").exists()
