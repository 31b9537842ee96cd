"""Sends requests to saved_models/ from 8 threads, a tenth of them malformed, and watches the memory.

    uv run python -m benchmarks.serving_load sage_mean_debian sage_mean_link_debian

They run in TF Serving's C++ loader, with no network between. Each answer is compared with the Keras model's.
"""

import json

import typer

import tfgnn_zoo as zoo
from scripts.build_saved_models import LISTING, REPOSITORY
from tests.serving import under_load
from tfgnn_zoo.tasks import Task


def main(names: list[str], requests: int = 10_000) -> None:
    for name in names:
        entry, (version,) = json.loads(LISTING.read_text())[name], (REPOSITORY / name).iterdir()
        model, graph = Task.from_preset(entry["preset"]), zoo.datasets.load(entry["graph"])
        result = under_load.run(model, version, graph, requests, variants=5)
        print(name, json.dumps(result), flush=True)
        if result["outcomes"]["wrong"]:
            raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
