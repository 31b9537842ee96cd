"""Starts each side's worker when it is first needed, and hands it trials."""

import json
import math
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

from timing.cells import Cell

MEMORY_CAP = 12 * 10**9
_MODULES = {"zoo": "zoo_trials", "pyg": "pyg_trials", "pyg_extensions": "pyg_trials", "tfgnn": "tfgnn_trials"}


class Workers(ExitStack):
    """`versions` is filled in as the sides start. `cache` keeps the graphs and what torch.compile makes."""

    def __init__(self, pythons: dict[str, Path], cache: Path, versions: dict) -> None:
        super().__init__()
        self.pythons, self.cache, self.versions = pythons, cache.resolve(), versions
        self._started: dict[str, subprocess.Popen] = {}

    def run(
        self, side: str, cell: Cell, mode: str = "", limit: float = 0.0, once_over: float = math.inf
    ) -> dict:
        path = self.cache / f"{cell.graph}.npz" if cell.graph else ""
        if path and not path.exists() and cell.work != "save_graph":
            self.run("zoo", Cell("save_graph", cell.graph))
        worker = self._started.get(side) or self._start(side)
        cap = 0 if side == "zoo" else MEMORY_CAP
        trial = cell._asdict() | {
            "mode": mode,
            "limit": limit,
            "once_over": once_over,
            "path": str(path),
            "cap": cap,
        }
        print(json.dumps(trial), file=worker.stdin, flush=True)
        return self._answer(side)

    def _start(self, side: str) -> subprocess.Popen:
        settings = {"TF_CPP_MIN_LOG_LEVEL": "3", "TORCHINDUCTOR_CACHE_DIR": str(self.cache / "inductor")}
        settings |= {"TF_USE_LEGACY_KERAS": "1"} if side == "tfgnn" else {}
        process = subprocess.Popen(
            [self.pythons[side].absolute(), "-m", "timing.worker", _MODULES[side]],
            cwd=Path(__file__).parents[1],
            env=os.environ | settings | {"TORCHINDUCTOR_COMPILE_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._started[side] = self.enter_context(process)
        self.versions[side] = self._answer(side)
        return process

    def _answer(self, side: str) -> dict:
        if not (line := self._started[side].stdout.readline()):
            raise RuntimeError(f"The worker for {side} ended. Its error is above.")
        return json.loads(line)
