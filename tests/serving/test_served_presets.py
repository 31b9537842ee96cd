"""saved_models/, as a server runs it."""

import json
import re

import pytest
from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

import tfgnn_zoo as zoo
from scripts.build_saved_models import LISTING, REPOSITORY, checksums
from tests.serving import questions, under_load
from tests.serving.served import check_served
from tests.serving.servers import read_flags, read_warmup_requests, serving
from tfgnn_zoo.client import RestClient
from tfgnn_zoo.tasks import Task

EXPORTS = json.loads(LISTING.read_text())


@pytest.mark.parametrize("name", EXPORTS)
def test_saved_models_match_the_presets(name, dataset):
    entry, advice = EXPORTS[name], "Run scripts/build_saved_models.py."
    assert entry["sha256"] == checksums(entry["preset"]), advice
    model, data = Task.from_preset(entry["preset"]), dataset(zoo.presets.recipe(entry["preset"]).dataset)
    (version,) = (REPOSITORY / name).iterdir()
    # The larger graph is past the first size that an accelerator's export pads to.
    graphs = [questions.piece(model, data, size) for size in (40, 600)]
    check_served(model, version, graphs, entry["graph"] and dataset(entry["graph"]))


@pytest.mark.parametrize("name", [name for name, entry in EXPORTS.items() if entry["target"] == "cpu"])
def test_a_server_that_batches_would_accept_the_warmup(name):
    requests = read_warmup_requests(REPOSITORY / name / "1")
    assert {tensor.tensor_shape.dim[0].size for each in requests for tensor in each.inputs.values()} == {1}


def test_saved_models_are_small_and_all_listed():
    assert {path.name for path in REPOSITORY.iterdir() if path.is_dir()} == set(EXPORTS)
    assert {entry["target"] for entry in EXPORTS.values()} == {"cpu", "gpu", "tpu"}
    assert sum(path.stat().st_size for path in REPOSITORY.rglob("*")) < 15e6


def test_the_config_serves_the_cpu_exports_from_where_compose_mounts_them():
    config = text_format.Parse((REPOSITORY / "models.config").read_text(), ModelServerConfig())
    assert {
        (model.name, model.base_path, model.model_platform) for model in config.model_config_list.config
    } == {
        (name, f"/models/{name}", "tensorflow") for name, entry in EXPORTS.items() if entry["target"] == "cpu"
    }
    compose = (REPOSITORY / "compose.yaml").read_text()
    assert "- .:/models:ro" in compose and "--model_config_file=/models/models.config" in compose
    assert re.findall(r'- "(.*)\d{4}:\d{4}"', compose) == ["127.0.0.1:"] * 2


@pytest.mark.parametrize(
    ("service", "names", "file_name"),
    [
        ("serving", ["sage_mean_debian", "sage_mean_link_debian"], "server_flags.txt"),
        ("batching", ["sage_mean_debian", "sage_mean_link_debian"], "batching_server_flags.txt"),
        ("gpu", ["sage_mean_debian_gpu"], "server_flags.txt"),
    ],
)
def test_each_compose_service_has_exactly_its_exports_flags(service, names, file_name):
    compose = (REPOSITORY / "compose.yaml").read_text()
    block = re.search(rf"^  {service}:.*\n((?:    .*\n)+)", compose, re.MULTILINE)[1]
    flags = re.findall(r"- (--(?!model_config_file)\S+)", block)
    assert all(flags == read_flags(REPOSITORY / name / "1", file_name) for name in names)
    assert f"--rest_api_timeout_in_ms={RestClient('any').timeout * 1000}" in flags


def test_the_gpu_export_does_not_load_without_its_xla_flag():
    version = REPOSITORY / "sage_mean_debian_gpu" / "1"
    flags = [flag for flag in read_flags(version) if "xla" not in flag]
    with pytest.raises(AssertionError, match="XLA compilation disabled"), serving({"gpu": version}, flags):
        pass


@pytest.mark.parametrize("name", [name for name, entry in EXPORTS.items() if entry["graph"]])
def test_threads_that_mix_in_malformed_requests_get_no_wrong_answer(name, dataset, monkeypatch):
    # With a heap for each thread, glibc adds 170 to 330 MB that vary from run to run.
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    model, (version,) = Task.from_preset(EXPORTS[name]["preset"]), (REPOSITORY / name).iterdir()
    result = under_load.run(model, version, dataset(EXPORTS[name]["graph"]), count=400, variants=1)
    assert result["outcomes"] == {"right": 360, "refused": 40, "wrong": 0}
    assert result["distinct"]["malformed"] <= 40, "Each fault should have been sent."
    assert max(result["megabytes"]) < 400  # One tensor of nodes by the highest degree would take 1,800.
