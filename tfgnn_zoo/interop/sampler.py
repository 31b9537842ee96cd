"""Writes the input of TF-GNN's Apache Beam sampler, and runs it."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfgnn_zoo import arguments
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.interop.fields import EDGES, ID, NODES, Fields, dense, node_fields, text_ids
from tfgnn_zoo.interop.importing import import_tfgnn
from tfgnn_zoo.interop.records import SCHEMA, new_folder, require_new
from tfgnn_zoo.interop.subgraphs import METADATA, SAMPLING_SPEC, Subgraphs
from tfgnn_zoo.sampling.blocks import whole_graph

ROWS_PER_SHARD = 1_000_000  # Beam cannot split a TFRecord file between workers.
_ROWS_AT_ONCE = 256

# `tfgnn_sampler` itself, except that Beam gets --runner: the command allows only two of Beam's runners.
_LAUNCH = """
import logging, sys
logging.root.addFilter(lambda record: "type hint will be ignored" not in str(record.msg))
from tensorflow_gnn.experimental.sampler.beam import sampler
end = sys.argv.index("--")
sampler.define_flags()
sampler.flags.FLAGS(sys.argv[:end])
sampler.app_main(sys.argv[end:])
"""


def write_sampler_input(graph: Graph, folder: PathLike, fanouts: Sequence[int]) -> None:
    """Writes a graph's tables, seeds, schema and sampling spec in a new folder.

    Args:
        fanouts: How many sources to draw for a seed, then for each of those, and so on: one per hop.
    """
    tfgnn = import_tfgnn()
    if not np.ndim(fanouts) or not len(fanouts):
        raise ValueError(f"fanouts must list a number for each hop, such as [15, 10], not {fanouts!r}.")
    sizes = [arguments.positive("A fan-out", size) for size in fanouts]

    ids, whole, entries = text_ids(graph), whole_graph(graph.adjacency), graph.adjacency.tocoo()
    # The sampler walks from "#source" to "#target", and we need the nodes that send to a seed.
    # A self loop is kept on its node, since it must count whether or not it is drawn.
    others = entries.row != entries.col
    edges = {"#source": ids[entries.row[others]], "#target": ids[entries.col[others]]}
    if (entries.data != 1).any():
        edges["weight"] = entries.data[others]
    nodes = node_fields(graph) | {
        ID: ids,
        "row": whole.rows,
        "degree": whole.degrees,
        "self_loop": whole.loops,
        "num_sources": np.bincount(entries.row[others], minlength=graph.num_nodes),
    }
    nodes.pop("node_type", None)
    if not graph.split:
        del nodes["split"]

    schema = tfgnn.GraphSchema()
    schema.edge_sets[EDGES].source = schema.edge_sets[EDGES].target = NODES
    facts = {
        "directed": graph.directed,
        "class_names": graph.class_names,
        "integer_ids": graph.ids.dtype.kind == "i",
    }
    schema.node_sets[NODES].metadata.extra.add(key=METADATA, value=json.dumps(facts))
    with new_folder(folder) as draft:
        _describe(schema.node_sets[NODES], nodes, _write_table(draft / f"{NODES}.tfrecord", nodes))
        _describe(schema.edge_sets[EDGES], edges, _write_table(draft / f"{EDGES}.tfrecord", edges))
        for part, rows in {"all": whole.rows, **graph.split}.items():
            # Shuffled, because training shuffles only as much of the stream as it holds at once.
            seeds = ids[np.random.default_rng(0).permutation(rows)]
            _write_table(draft / f"seeds-{part}.tfrecord", {ID: seeds})
        tfgnn.write_schema(schema, str(draft / SCHEMA))
        spec = tfgnn.sampler.make_sampling_spec_tree(schema, NODES, sample_sizes=sizes)
        (draft / SAMPLING_SPEC).write_text(str(spec))


def run_sampler(
    folder: PathLike,
    output: PathLike,
    *,
    seeds: str = "all",
    shards: int = 16,
    beam_flags: Sequence[str] = (),
) -> Subgraphs:
    """Samples a subgraph around each seed, in another process. `Subgraphs(output)` opens the result again.

    Args:
        folder: What `write_sampler_input` wrote.
        output: A new folder.
        seeds: `"all"`, or a part of the graph's split.
        shards: The number of files to write.
        beam_flags: Beam's pipeline options. Without `--runner`, it runs in one local process.
    """
    import_tfgnn()
    folder, output = _absolute(folder), _absolute(output)
    if not tf.io.gfile.exists(f"{folder}/{SAMPLING_SPEC}"):
        raise FileNotFoundError(f"{folder} has no {SAMPLING_SPEC}. Make it with write_sampler_input.")
    if not tf.io.gfile.glob(seed_files := f"{folder}/seeds-{seeds}.tfrecord-*"):
        raise ValueError(f"{folder} has no {seeds!r} seeds. Pass 'all', or a part of the graph's split.")
    require_new(output)
    command = [
        *(sys.executable, "-c", _LAUNCH),
        f"--graph_schema={folder}/{SCHEMA}",
        f"--sampling_spec={folder}/{SAMPLING_SPEC}",
        f"--input_seeds={seed_files}",
        f"--output_samples={output}/subgraphs.tfrecord@{arguments.positive('shards', shards)}",
        # Beam's DirectRunner would first try to download a program. A later --runner overrides this one.
        *("--", "--runner=FnApiRunner", *beam_flags),
    ]
    if status := subprocess.run(command, env=os.environ | {"TF_USE_LEGACY_KERAS": "1"}).returncode:
        raise OSError(f"The sampler failed with status {status}; see its messages. Remove {output} to retry.")
    for name in (SAMPLING_SPEC, SCHEMA):  # Last, so that an unfinished folder cannot be opened.
        tf.io.gfile.copy(f"{folder}/{name}", f"{output}/{name}")
    return Subgraphs(output)


def _absolute(path: PathLike) -> str:
    return os.fspath(path) if "://" in os.fspath(path) else str(Path(path).resolve())


def _describe(piece: Any, fields: Fields, filename: str) -> None:
    piece.metadata.filename = filename
    for name in fields.keys() - {"#source", "#target"}:
        values, feature = fields[name], piece.features[name]
        dtype = {"O": tf.string, "f": tf.float32, "i": tf.int64}[values.dtype.kind]
        feature.dtype = dtype.as_datatype_enum
        for size in values.shape[1:]:
            feature.shape.dim.add(size=size)


def _write_table(path: Path, fields: Fields) -> str:
    """Writes an example for each row. Returns the pattern of the files' names."""
    count = next(iter(fields.values())).shape[0]
    shards = np.array_split(np.arange(count), count // ROWS_PER_SHARD + 1)
    for number, shard in enumerate(shards):
        with tf.io.TFRecordWriter(f"{path}-{number:05}-of-{len(shards):05}") as writer:
            for rows in np.array_split(shard, len(shard) // _ROWS_AT_ONCE + 1):
                for row in zip(*(dense(values[rows]) for values in fields.values()), strict=True):
                    features = dict(zip(fields, map(_feature, row), strict=True))
                    writer.write(tf.train.Example(features={"feature": features}).SerializeToString())
    return f"{path.name}@{len(shards)}"


def _feature(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        return {"bytes_list": {"value": [value.encode()]}}
    return {"float_list" if value.dtype.kind == "f" else "int64_list": {"value": value.ravel().tolist()}}
