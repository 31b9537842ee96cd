"""Feeds damaged files to the table reader, the preset loader and `Graph.load`, for a bounded time.

    uv run python scripts/fuzz_readers.py --seconds 90 --seed 0

Each case must give a result, or a ValueError or OSError that names the file. Anything else is printed with
the arguments that repeat it, and the status is 1. Checksums are made right again after the damage, so that
it reaches the code behind them. It needs Linux, where it caps its own memory.
"""

import argparse
import faulthandler
import gzip
import io
import json
import random
import resource
import shutil
import signal
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fuzz_damage as damage
import networkx as nx
import pandas as pd
import psutil
import scipy.io
import scipy.sparse as sp

import tfgnn_zoo as zoo
from tfgnn_zoo.files import checksum
from tfgnn_zoo.graph import storage
from tfgnn_zoo.presets import catalog

SECONDS_PER_CASE = 5
SPARE_BYTES = 2**31
EDGES = "source,target,weight\nann,bob,1.5\nbob,007,2\n007,é,0.25\né,ann,3\n"
NODES = (
    "id,age,paid,plan,note,label,split,seen,vector\n"
    "ann,30.5,yes,gold,likes red shoes,left,train,2024-01-31,[1 2]\n"
    'bob,,no,NA,"sent it back, twice",stayed,val,,\n'
    "007,41,yes,gold,asked for help,,,25/12/2023 10:30,[0.5 3]\n"
    "é,7,no,basic,new this week,stayed,test,2024-02-01,[4 5]\n"
)
OPTIONS: dict[str, list[Any]] = {
    "label": ["age", "note", ["age", "paid"], -1, False],
    "label_kind": ["classes", "multilabel", "regression"],
    "kinds": [
        {"age": "text"},
        {"plan": "number"},
        {"note": "category"},
        {"age": "vector"},
        {"age": "datetime"},
    ],
    "bipartite": [True, False],
    "edge_header": [True, False],
    "node_header": [True, False],
    "delimiter": [",", " ", ";", "::", "é", "\\"],
    "encoding": ["cp1252", "utf-16"],
    "date_format": ["%d/%m/%Y"],
    "missing_labels": ["", "left"],
    "decimal": [".", ","],
    "keep": ["first"],
    "merge": ["sum"],
}
Case = Callable[[random.Random, Path], Callable[[], object]]


class Hang(BaseException):
    """Not an Exception, so that no reader can report it as bad input."""


def frames() -> list[pd.DataFrame]:
    return [pd.read_csv(io.StringIO(text), dtype={"id": str}) for text in (EDGES, NODES)]


def tables(_: Path) -> Case:
    def case(rng: random.Random, folder: Path) -> Callable[[], object]:
        paths, victim = [], rng.randrange(2)
        for number, (text, frame) in enumerate(zip((EDGES, NODES), frames(), strict=True)):
            suffix = rng.choices([".csv", ".csv.gz", ".parquet"], [8, 1, 2])[0]
            if suffix == ".parquet" and rng.random() < 0.5:
                data = (damage.frame(rng, frame) if number == victim else frame).to_parquet()
            else:
                data = frame.to_parquet() if suffix == ".parquet" else text.encode()
                data = gzip.compress(data, mtime=0) if suffix == ".csv.gz" else data
                data = (
                    (damage.text if suffix == ".csv" else damage.binary)(rng, data)
                    if number == victim
                    else data
                )
            paths.append(folder / f"{number}{suffix}")
            paths[-1].write_bytes(data)
        options = {name: rng.choice(values) for name, values in OPTIONS.items() if rng.random() < 0.06}
        if victim == 0 and "label" not in options and rng.random() < 0.7:
            paths.pop()
        return lambda: zoo.read_tables(*paths, **options)

    return case


def graph_files(_: Path) -> Case:
    """Workbooks, Matrix Market, GraphML, GML and edge lists with attribute dictionaries."""
    edges, nodes = frames()
    network = nx.from_pandas_edgelist(edges, edge_attr=True)
    nx.set_node_attributes(network, nodes.set_index("id")[["age", "note"]].dropna().to_dict("index"))
    matrix, workbook = io.BytesIO(), io.BytesIO()
    scipy.io.mmwrite(matrix, nx.to_scipy_sparse_array(network))
    edges.to_excel(workbook, index=False)
    with zipfile.ZipFile(workbook) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    documents = {
        "mtx": matrix.getvalue(),
        "graphml": "\n".join(nx.generate_graphml(network)).encode(),
        "gml": "\n".join(nx.generate_gml(network)).encode(),
        "txt": "\n".join(nx.generate_edgelist(network)).encode(),
    }

    def case(rng: random.Random, directory: Path) -> Callable[[], object]:
        suffix = rng.choice([*documents, "xlsx"])
        path = directory / f"graph.{suffix}"
        if suffix == "xlsx":
            damaged = rng.choice(["xl/worksheets/sheet1.xml", *members])
            with zipfile.ZipFile(path, "w") as archive:
                for name, data in members.items():
                    archive.writestr(name, damage.text(rng, data) if name == damaged else data)
        else:
            path.write_bytes(damage.text(rng, documents[suffix]))
        return lambda: zoo.read_tables(path)

    return case


def graphs(samples: Path) -> Case:
    table = zoo.read_tables(*frames())
    matrix = zoo.Graph.from_edges([0, 1], [1, 2], features=sp.eye_array(4), node_types=[0, 1, 0, 1])
    dense = matrix.with_features(matrix.features.toarray()).with_labels([0.5, 1, 2, 3]).with_split([0], [1])
    for number, graph in enumerate([table, matrix, dense]):
        graph.save(samples / str(number))

    def case(rng: random.Random, folder: Path) -> Callable[[], object]:
        shutil.copytree(samples / str(rng.randrange(3)), folder, dirs_exist_ok=True)
        header = storage._read_header(folder)
        if rng.random() < 0.3:
            header = damage.document(rng, header)
        else:
            path = folder / rng.choice(sorted(header["files"]))
            change = damage.array if path.suffix == ".npy" and rng.random() < 0.6 else damage.binary
            path.write_bytes(change(rng, path.read_bytes()))
            header["files"][path.name] = {"bytes": path.stat().st_size, "sha256": checksum(path)}
        (folder / storage.HEADER).write_text(json.dumps(header | {"sha256": storage._digest(header)}))
        return lambda: repr(zoo.Graph.load(folder))

    return case


def presets(samples: Path) -> Case:
    import keras

    graph = zoo.read_tables(*frames())
    inputs = keras.Input((4,)), keras.Input((None,), sparse=True)
    own = keras.Model(inputs, keras.layers.Dense(2)(zoo.layers.ChebConv(2)(*inputs)))
    models = [
        zoo.NodeClassifier(zoo.encoders.GAT([2], heads=2), 2, known_labels=True),
        zoo.LinkPredictor(zoo.encoders.Lookup(2, zoo.encoders.APPNP([2]), ids=4)),
        zoo.NodeRegressor(zoo.encoders.Lookup(4, own), preprocessing=[zoo.preprocessing.Degree()]),
    ]
    models[0].plan(graph)  # Records the split, without the cost of a step.
    for number, model in enumerate(models):
        model.adapt(graph)
        model.save_to_preset(samples / str(number))

    def case(rng: random.Random, folder: Path) -> Callable[[], object]:
        shutil.copytree(samples / str(rng.randrange(3)), folder, dirs_exist_ok=True)
        path, weights, choice = folder / catalog.CONFIG, folder / catalog.WEIGHTS, rng.random()
        config = json.loads(path.read_bytes())
        if choice < 0.1:
            path.write_bytes(damage.text(rng, path.read_bytes()))
        elif choice < 0.3:
            weights.write_bytes(damage.binary(rng, weights.read_bytes()))
            path.write_text(json.dumps(config | {"weights_sha256": checksum(weights)}))
        else:
            path.write_text(json.dumps(damage.document(rng, config)))
        return lambda: zoo.tasks.Task.from_preset(folder)

    return case


READERS = {"tables": tables, "graph_files": graph_files, "graphs": graphs, "presets": presets}


def outcome(read: Callable[[], object], folder: Path) -> str:
    """Returns "read", "refused", or what went wrong and where."""
    signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_CASE)
    try:
        read()
    except (Exception, Hang) as error:
        if isinstance(error, ValueError | OSError) and str(folder) in str(error):
            return "refused"
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "tfgnn_zoo" in frame.filename][-1]
        return f"{type(error).__name__} at {Path(ours.filename).name}:{ours.lineno}\n  {str(error)[:200]}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "read"


def fuzz(name: str, seed: int, first: int, seconds: float, scratch: Path) -> int:
    """Runs one reader's cases, and returns how many were faults."""
    case, counts, folder = READERS[name](scratch / name), Counter[str](), scratch / "case"
    cap = psutil.Process().memory_info().vms + SPARE_BYTES
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (cap, limits[1]))
    deadline = time.process_time() + seconds
    while not counts or time.process_time() < deadline:
        again = f"--readers {name} --seed {seed} --first {first + counts.total()} --seconds 0"
        (scratch / "running.txt").write_text(again)  # In case the process crashes.
        folder.mkdir()
        result = outcome(case(random.Random(f"{seed} {first + counts.total()}"), folder), folder)
        shutil.rmtree(folder)
        kind, _, message = result.partition("\n")
        if message and kind not in counts:
            print(f"{result}\n  {again}", flush=True)
        counts[kind] += 1
    resource.setrlimit(resource.RLIMIT_AS, limits)
    faults = counts.total() - counts["read"] - counts["refused"]
    print(f"{name}: {counts['read']:,} read, {counts['refused']:,} refused, {faults:,} faults", flush=True)
    return faults


def hang(*_: object) -> None:
    print("A case ran out of time.", flush=True)  # Keras swallows even a BaseException while it builds.
    raise Hang(f"It took over {SECONDS_PER_CASE} seconds.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--readers", nargs="+", choices=READERS, default=list(READERS))
    parser.add_argument("--seconds", type=float, default=90, help="CPU time, shared among the readers")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    options = parser.parse_args()
    faulthandler.enable()
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, hang)
    with tempfile.TemporaryDirectory(prefix="fuzz-") as scratch:
        share = options.seconds / len(options.readers)
        faults = sum(
            fuzz(name, options.seed, options.first, share, Path(scratch)) for name in options.readers
        )
    raise SystemExit(faults > 0)


if __name__ == "__main__":
    main()
