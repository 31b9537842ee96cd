"""Input past each limit, and a large graph, under a memory cap. Run as a module, it prints what happened."""

import bz2
import gzip
import json
import resource
import shutil
import sys
import zipfile
from pathlib import Path

import h5py
import keras
import numpy as np
import openpyxl
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp
import tensorflow as tf

import tfgnn_zoo as zoo
from tfgnn_zoo import tensors
from tfgnn_zoo.files import checksum
from tfgnn_zoo.graph import storage

SPARE_BYTES = 2**30
SPARE_SECONDS = 120  # Only so that a lost limit cannot hang the tests.
NODES = 100_000  # Their square, at a bit each, is over the cap.
SMALL = zoo.Graph.from_edges([0], [1], features=np.ones((2, 300)), labels=[0, 1])
EDGE = pd.DataFrame({"source": ["0"], "target": ["1"]})


def table(name, content):
    Path(name).write_bytes(content)
    return zoo.read_tables(name)


def endless(path):
    """Makes a file 100 GB long, which takes no room on the disk."""
    with Path(path).open("ab") as file:
        file.truncate(10**11)
    return path


def parquet():
    rows = pa.table(dict.fromkeys(("source", "target"), pa.nulls(2**20, pa.int64())))
    with pq.ParquetWriter("rows.parquet", rows.schema) as writer:
        for _ in range(12):
            writer.write_table(rows)
    return zoo.read_tables("rows.parquet")


def read_inflated_workbook():
    with zipfile.ZipFile("cells.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**25)
    return zoo.read_tables("cells.xlsx")


def read_sparse_workbook():
    workbook = openpyxl.Workbook()
    for row in range(1, 2000):
        workbook.active.cell(row, 2**14, 1)
    workbook.save("sparse.xlsx")
    return zoo.read_tables("sparse.xlsx")


def labels(count, label):
    return zoo.read_tables(EDGE, pd.DataFrame({"id": range(count), "label": list(map(label, range(count)))}))


def copy_of(sample):
    shutil.rmtree("copy", ignore_errors=True)
    return Path(shutil.copytree(sample, "copy"))


def preset(change=None, **encoder):
    path = copy_of("preset") / "config.json"
    config = json.loads(path.read_text())
    if change:
        change(path.parent / "model.weights.h5")
    config["weights_sha256"] = checksum(path.parent / "model.weights.h5")
    lookup = config["model"]["config"]["encoder"]["config"]
    (lookup if "ids" in encoder else lookup["encoder"]["config"]).update(encoder)
    path.write_text(json.dumps(config))
    return zoo.NodeClassifier.from_preset(path.parent)


def hollow_array(path):
    with h5py.File(path, "a") as file:
        del file["encoder/vars/0"]
        file.create_dataset("encoder/vars/0", (30_000, 30_000), "f4", chunks=True)


def hollow_graph():
    path = copy_of("graph") / "labels.npy"
    header = storage._read_header(path.parent)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<i8", "fortran_order": False, "shape": (10**10,)}
        )
    header["files"][path.name] = {"bytes": path.stat().st_size, "sha256": checksum(path)}
    (path.parent / "graph.json").write_text(json.dumps(header | {"sha256": storage._digest(header)}))
    return zoo.Graph.load(path.parent)


def request(num_nodes):
    rows = dict.fromkeys(("source", "target", "feature_rows", "feature_columns"), tf.constant([0], tf.int64))
    sparse = SERVED[0].signatures["sparse"]
    return sparse(num_nodes=tf.constant([num_nodes], tf.int64), feature_values=tf.ones(1), **rows)


def two_hops_round_a_hub():
    star = zoo.Graph.from_edges(np.zeros(NODES), np.arange(NODES), num_nodes=NODES)
    return zoo.preprocessing.VirtualEdges()(tf.ones((NODES, 1)), tensors.to_block(star.adjacency))


def large_graph():
    """Draws negatives, makes one-hot ids, applies a Laplacian and decodes. Returns the recommendations."""
    graph = zoo.Graph.from_edges(*np.random.default_rng(0).integers(NODES, size=(2, NODES)), num_nodes=NODES)
    model = zoo.LinkPredictor(zoo.encoders.ChebNet([4]), preprocessing=[zoo.preprocessing.OneHotId()])
    split = zoo.splits.edges(graph, validation=0, test=0.001)
    model.fit(split, epochs=1, verbose=0)
    assert np.isfinite(model.evaluate(split)).all()
    return model.recommend(graph, [0, 1], k=3).rows.shape


# Each makes its input and passes it. The text is part of the error that must follow.
REFUSALS = {
    "line of over 16,777,216 bytes": lambda: zoo.read_tables(endless("line.csv")),
    "rows.gz unpacks to over 200 times": lambda: table("rows.gz", gzip.compress(ROW * 1000) * 10**4),
    "rows.bz2 unpacks to over 200 times": lambda: table("rows.bz2", bz2.compress(ROW * 1000) * 10**4),
    "cells, over 200 for each byte": parquet,
    "1,000,001 columns, but the limit is 50,000": lambda: table(
        "wide.csv", b"source,target" + b"," * (10**6 - 1)
    ),
    "field larger than field limit (131072)": lambda: table("cell.csv", b'source,target\n"' + b"a\n" * 10**6),
    "cells.xlsx cannot be read as an .xlsx workbook: it unpacks to over 200 times": read_inflated_workbook,
    "sparse.xlsx cannot be read as an .xlsx workbook: it has": read_sparse_workbook,
    "declares the XML entity 'a'": lambda: table(
        "entities.graphml", b'<!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>'
    ),
    "it has 2,000,000,000 cells": lambda: table(
        "nodes.mtx", b"%%MatrixMarket matrix coordinate pattern general\n2000000000 2000000000 1\n1 2\n"
    ),
    "20,000 classes, but the limit is 10,000": lambda: labels(20_000, "c{}".format),
    "9,001 classes, but the limit is 2,684": lambda: labels(NODES, lambda row: f"a|{row % 9000}"),
    "num_nodes must be between 1 and 2,147,483,647": lambda: zoo.Graph.from_edges([], [], num_nodes=2**31),
    "2,147,483,648 nodes; the limit": lambda: zoo.Graph(sp.coo_array((2**31, 2**31))),
    "2,147,483,649 nodes; the limit": lambda: zoo.Graph.from_scipy(sp.coo_array((2**31 + 1, 2**31 + 1))),
    "graph.json has 100,000,000,000 bytes": lambda: zoo.Graph.load(
        endless(copy_of("graph") / "graph.json").parent
    ),
    "labels.npy": hollow_graph,
    "config.json has 100,000,000,000 bytes": lambda: zoo.NodeClassifier.from_preset(
        endless(copy_of("preset") / "config.json").parent
    ),
    "weights, more than the weights file can hold": lambda: preset(units=[10**9]),
    "1,001 layers, but the limit is 1,000": lambda: preset(units=[2] * 1001),
    "1,000,000,000 hops, but the limit is 1,000": lambda: preset(order=10**9),
    "10,000,000,000 ids": lambda: preset(ids=10**10),
    "bytes, more than the file has": lambda: preset(hollow_array),
    "num_nodes must be between 1 and 1,000,000": lambda: request(10**10),
    "The limit is 268,435,456": lambda: request(10**6),
    "max_paths=20000000": two_hops_round_a_hub,
}
ROW = b"a," + b"b" * 997 + b"\n"
SERVED = []


def outcome(action):
    try:
        return f"returned {action()}"
    except Exception as error:
        return f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    model = zoo.NodeClassifier(zoo.encoders.Lookup(2, zoo.encoders.ChebNet([2])), 2)
    model.adapt(SMALL)
    model.save_to_preset("preset")
    SMALL.save("graph")
    inputs = keras.Input((300,)), keras.Input((None,), sparse=True)
    plain = keras.Model(inputs, zoo.layers.GCNConv(2)(*inputs))
    SERVED.append(tf.saved_model.load(str(zoo.export(plain, "served"))))
    request(2)

    # Unlike the address space, this leaves out what allocators and threads only reserve.
    cap = psutil.Process().memory_info().data + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CPU, (SPARE_SECONDS, SPARE_SECONDS))
    checks = {"the cap": lambda: np.ones(NODES**2 // 8, np.uint8), "large graph": large_graph}
    json.dump({name: outcome(action) for name, action in (REFUSALS | checks).items()}, sys.stdout)
