"""Imports one side once, then runs each trial in a forked process, so that none inherits another's state.

It reads a trial from each line of standard input, and answers with a line. No side runs an operation
while it is imported, so there are no thread pools to be lost in the fork. It needs Linux.
"""

import importlib
import json
import os
import re
import resource
import signal
import sys
import traceback
import warnings
from pathlib import Path

import workloads

from timing.trial import Trial

_OUT_OF_MEMORY = re.compile("MemoryError|can't allocate memory|bad_alloc|ResourceExhausted|not enough memory")


def _status(name: str) -> int:
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _measure(side, path: str, cap: int, **fields) -> dict:
    if cap:
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    imported = _status("RssAnon")
    try:
        if fields["work"] == "save_graph":
            side.save_graph(fields["graph"], Path(path))
            return {}
        trial = Trial(**fields, data=workloads.load_graph(path) if path else {})
        getattr(side, trial.work)(trial)
    except Exception as error:
        if _OUT_OF_MEMORY.search(repr(error)):
            return {"stopped": "out of memory"}
        traceback.print_exc()
        return {"stopped": "failed"}
    # A fork maps the libraries' code anew, so those pages are left out.
    return {"memory": _status("VmHWM") - _status("RssFile") - imported} | trial.figures


def main(module: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # What a library prints must not be taken for an answer.
    warnings.simplefilter("ignore")
    side = importlib.import_module(f"timing.{module}")
    print(json.dumps(side.VERSIONS), file=answers)
    for line in sys.stdin:
        if not (child := os.fork()):
            print(json.dumps(_measure(side, **json.loads(line))), file=answers)
            os._exit(0)
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            print(json.dumps({"stopped": "slower" if code == -signal.SIGALRM else "failed"}), file=answers)


if __name__ == "__main__":
    main(sys.argv[1])
