"""Times a command from its start to its exit."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timing.cells import COMMANDS

_REPEATS = {"help": 5, "list": 5, "import tensorflow": 3, "predict": 3}
# A process's peak memory starts at its parent's, so the parent must be small. Linux counts KiB.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _run(command: list) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *command]
        done = subprocess.run(launch, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return [float(word) for word in done.stdout.split()]


def time_command(name: str) -> dict:
    program, words = Path(sys.executable).with_name("tfgnn-zoo"), COMMANDS[name].split()
    command = [program, *words] if words else [sys.executable, "-c", name]
    seconds, memory = zip(*(_run(command) for _ in range(_REPEATS.get(name, 1))), strict=True)
    return {"seconds": statistics.median(seconds), "memory": int(max(memory))}
