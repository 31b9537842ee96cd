"""Rebuilds the exports in saved_models/ from the presets, as saved_models/exports.json lists them.

    uv run python scripts/build_saved_models.py

It records there the checksums of the preset's files, which a test compares with models/.
"""

import hashlib
from pathlib import Path

import tfgnn_zoo as zoo
from tfgnn_zoo.files import staged
from tfgnn_zoo.presets import catalog
from tfgnn_zoo.tasks import Task

REPOSITORY = Path(__file__).parents[1] / "saved_models"
LISTING = REPOSITORY / "exports.json"


def checksums(preset: str) -> dict[str, str]:
    folder = catalog.locate(preset)
    return {
        name: hashlib.sha256((folder / name).read_bytes()).hexdigest()
        for name in (catalog.CONFIG, catalog.WEIGHTS)
    }


def main() -> None:
    exports = catalog.read_json(LISTING)
    for name, entry in exports.items():
        graph = zoo.datasets.load(entry["graph"]) if entry["graph"] else None
        with staged(REPOSITORY / name, replace_folder=True) as draft:
            Task.from_preset(entry["preset"]).export(draft, graph=graph, target=entry["target"])
        entry["sha256"] = checksums(entry["preset"])
        print(f"Exported {name}.", flush=True)
    with staged(LISTING) as draft:
        draft.write_text(catalog.as_json(exports))


if __name__ == "__main__":
    main()
