"""The checkpoints of one call of `train`: a subfolder for each recipe that it has begun."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

from tfgnn_zoo.files import PathLike, to_local_path
from tfgnn_zoo.presets.recipes import Recipe
from tfgnn_zoo.tasks import checkpoint_files, fingerprints
from tfgnn_zoo.tasks.resuming import Backup

_SECONDS_BETWEEN = 10.0


class Checkpoints:
    """`job` is the data and the arguments that must be the same for a later call to resume."""

    def __init__(self, folder: PathLike, *job: Any) -> None:
        self.folder, self._prefix = to_local_path(folder, "checkpoint"), f"train-{_short_hash(job)}-"
        saved = [path.parent.name for path in self.folder.glob(f"train-*/{checkpoint_files.NAME}")]
        if not all(name.startswith(self._prefix) for name in saved):
            raise ValueError(
                f"{folder} holds the checkpoints of an unfinished run with other data, or another task, "
                f"recipe or seed. {checkpoint_files.START_AFRESH}"
            )
        self.found = bool(saved)

    def backup_for(self, recipe: Recipe) -> Backup:
        """A finished recipe keeps its checkpoint, so that resuming does not train it again."""
        fields = asdict(recipe)
        fields["fit"].pop("batch_size", None)  # It follows the memory that is free, which differs each time.
        folder = self.folder / (self._prefix + _short_hash(json.dumps(fields, sort_keys=True)))
        return Backup(folder, delete_checkpoint=False, least_seconds=_SECONDS_BETWEEN, whole_history=True)

    @contextmanager
    def until_done(self) -> Iterator["Checkpoints"]:
        """Deletes the checkpoints if the block succeeds, and in any case the folders that hold none."""
        done = False
        try:
            yield self
            done = True
        finally:
            for folder in self.folder.glob(f"{self._prefix}*"):
                if done or not (folder / checkpoint_files.NAME).exists():
                    checkpoint_files.delete(folder)
            with suppress(OSError):
                self.folder.rmdir()


def _short_hash(value: Any) -> str:
    return fingerprints.of_data(value)[:12]
