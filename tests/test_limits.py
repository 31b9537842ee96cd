"""Input past a limit is refused before it can fill memory, and nothing grows with the nodes squared."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.capped import REFUSALS
from tfgnn_zoo.graph import adjacency, storage
from tfgnn_zoo.presets import sizes
from tfgnn_zoo.serving import checks
from tfgnn_zoo.tables import limits

ROOT = Path(__file__).parents[1]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the memory cap.")


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    # Each thread's stack counts towards the cap, so their number must not grow with the machine.
    threads = dict.fromkeys(("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"), "2")
    result = subprocess.run(
        [sys.executable, "-m", "tests.capped"],
        cwd=tmp_path_factory.mktemp("capped"),
        env=os.environ | threads | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    outcomes = json.loads(result.stdout)
    assert outcomes["the cap"].startswith("MemoryError")
    return outcomes


@linux_only
@pytest.mark.parametrize("message", REFUSALS)
def test_input_past_a_limit_is_refused_under_a_memory_cap(outcomes, message):
    assert outcomes[message].startswith(("ValueError", "InvalidArgumentError"))
    assert message in outcomes[message]


@linux_only
def test_negatives_one_hot_ids_a_laplacian_and_a_decoder_never_take_nodes_squared(outcomes):
    assert outcomes["large graph"] == "returned (2, 3)"


@pytest.mark.parametrize(
    "module", [adjacency, storage, sizes, checks, limits], ids=lambda module: module.__name__
)
def test_the_manual_states_each_limit(module):
    page = (ROOT / "docs/limits.md").read_text()
    stated = {name: f" {value:,} " in page for name, value in vars(module).items() if name.startswith("MAX_")}
    assert stated and all(stated.values()), stated
