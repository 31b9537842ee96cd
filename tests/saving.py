"""Every kind of save, on a full disk, killed, and beside a rival. As a module, it prints what happened."""

import hashlib
import json
import multiprocessing
import os
import resource
import signal
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pooch

import tfgnn_zoo as zoo
from tests.serving import echo
from tfgnn_zoo import files
from tfgnn_zoo.datasets import downloads
from tfgnn_zoo.datasets.cards import Card, RemoteFile
from tfgnn_zoo.tables import write_table


def graph_of(number):
    return zoo.Graph.from_edges(
        [0], [number], features=np.full((300, 2), number), ids=list(map(str, range(300)))
    )


def save_preset(path, number, report=""):
    model = zoo.NodeClassifier(zoo.encoders.GCN([2]), 1 + number)
    model.adapt(graph_of(number))
    model.documents = lambda _: {"report.html": report}
    model.save_to_preset(path, overwrite=True)


def read_graph(path):
    graph = zoo.Graph.load(path)
    (number,) = {*graph.edges()[1].tolist(), *graph.features.ravel().tolist()}
    return number


class Digits(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.path[1:].encode() * 5000)

    def log_message(self, *args):
        pass


def download(path, number):
    os.environ |= {"no_proxy": "127.0.0.1", "TFGNN_ZOO_DATA": ""}
    pooch.os_cache = lambda _: path.parent
    with HTTPServer(("127.0.0.1", 0), Digits) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        checksum = hashlib.sha256(str(number).encode() * 5000).hexdigest()
        file = RemoteFile(path.name, f"http://127.0.0.1:{server.server_port}/{number}", checksum)
        downloads.fetch(Card("digits", "", "", "", "", (file,)), download=True)


def read_download(path):
    (digit,) = set(path.read_text())
    return int(digit) if path.stat().st_size == 5000 else None


def read_table(path):
    return pd.read_csv(path)["id"].sum() / 3000


def read_preset(path):
    return zoo.NodeClassifier.from_preset(path).num_outputs - 1


# How to save a number, and how to read it back. An export's number is that of its latest version.
KINDS = {
    "preset": (save_preset, read_preset),
    "report": (lambda path, number: save_preset(path, number, report="x" * 10**6), read_preset),
    "export": (lambda path, _: echo.write(path), lambda path: len(list(path.glob("[0-9]/saved_model.pb")))),
    "graph": (lambda path, number: graph_of(number).save(path, overwrite=True), read_graph),
    "table": (lambda path, number: write_table(pd.DataFrame({"id": [number] * 3000}), path), read_table),
    "download": (download, read_download),
}
RIVALLED = ("preset", "graph", "table", "download")


def contents(folder):
    return {str(path): path.is_file() and files.checksum(path) for path in folder.rglob("*")}


@contextmanager
def files_up_to(size):
    """Makes a longer write fail, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def error_of(action, *arguments):
    try:
        action(*arguments)
    except Exception as error:
        return f"{'OSError' if isinstance(error, OSError) else type(error).__name__}: {error}"
    return None


def tell(kind, event, **facts):
    os.write(1, (json.dumps({"kind": kind, "event": event, **facts}) + "\n").encode())


def fill_the_disk_and_die(kind, path):
    save, _ = KINDS[kind]
    save(path, 1)
    before = contents(path.parent)
    sizes = sorted({file.stat().st_size for file in path.parent.rglob("*") if file.is_file()})
    # Just short of each file's end too, where only a buffer's last flush fails.
    for size in [0, sizes[-1] // 2, *(size - 8 for size in sizes if size > 8)]:
        with files_up_to(size):
            error = error_of(save, path, 2)
        tell(kind, "full", size=size, error=error, unchanged=contents(path.parent) == before)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Now the system kills the process in mid-write.
    with files_up_to(sizes[-1] // 2):
        save(path, 2)


def race(kind, path, number, barrier):
    """Both rivals have a whole draft before either renames: with nothing in place, then over a result."""
    (save, read), check = KINDS[kind], pooch.core.hash_matches
    files.flush = lambda _: barrier.wait(60)
    pooch.core.hash_matches = lambda *given, **named: (named and barrier.wait(60), check(*given, **named))[1]
    for turn in range(2):
        error = error_of(save, path, number + 2 * turn)
        barrier.wait(60)
        tell(kind, "race", turn=turn, number=number + 2 * turn, error=error, found=read(path))
        barrier.wait(60)


if __name__ == "__main__":
    # Forked, so that TensorFlow is imported once. This process must not run it.
    context, root = multiprocessing.get_context("fork"), Path(sys.argv[1])
    for kind in KINDS:
        victim = context.Process(target=fill_the_disk_and_die, args=(kind, root / kind / "saved"))
        victim.start()
        victim.join()
        tell(kind, "killed", status=victim.exitcode)
    for kind in RIVALLED:
        shared = root / f"raced-{kind}" / "saved", context.Barrier(2)
        rivals = [
            context.Process(target=race, args=(kind, shared[0], number, shared[1])) for number in (1, 2)
        ]
        for step in ("start", "join"):
            for rival in rivals:
                getattr(rival, step)()
