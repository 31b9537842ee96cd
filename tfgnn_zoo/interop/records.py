"""TFRecords with a graph in each record, and the graph schema that describes them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tensorflow as tf

from tfgnn_zoo.files import PathLike, staged
from tfgnn_zoo.graph import Graph, GraphCollection
from tfgnn_zoo.interop.graph_tensors import from_graph_tensor, to_graph_tensor
from tfgnn_zoo.interop.importing import import_tfgnn

SCHEMA = "graph_schema.pbtxt"
MAX_RECORD_BYTES = 2**31 - 1  # Protocol buffers' own limit.


def write_records(graphs: Graph | Iterable[Graph], folder: PathLike) -> None:
    """Writes `graphs.tfrecord` and `graph_schema.pbtxt` in a new folder. The graphs must be of one kind."""
    tfgnn = import_tfgnn()
    if isinstance(graphs, GraphCollection) and (graphs.labels is not None or graphs.split):
        raise ValueError(
            "The records have no place for a collection's labels or split. To write the graphs alone, pass "
            "list(collection)."
        )
    schema = None
    with new_folder(folder) as draft:
        with tf.io.TFRecordWriter(str(draft / "graphs.tfrecord")) as writer:
            for number, graph in enumerate([graphs] if isinstance(graphs, Graph) else graphs):
                tensor = to_graph_tensor(graph, always_float64=not isinstance(graphs, Graph))
                own = tfgnn.create_schema_pb_from_graph_spec(tensor)
                if own != (schema := schema or own):
                    raise ValueError(
                        f"Graph {number} differs from graph 0 in its kind of features, labels, classes or "
                        "ids, so one schema cannot describe both. Write them to different folders."
                    )
                _check_size(number, tensor)
                writer.write(tfgnn.write_example(tensor).SerializeToString())
        if schema is None:
            raise ValueError("There are no graphs to write. Pass at least one.")
        tfgnn.write_schema(schema, str(draft / SCHEMA))


def read_records(files: PathLike, schema: PathLike | None = None, **options: Any) -> Iterator[Graph]:
    """Returns an iterator with a graph for each record, in order.

    Args:
        files: A folder of `*.tfrecord*` files, one file, a glob pattern, or `name@shards`.
        schema: The graph schema, by default `graph_schema.pbtxt` beside the files.
        **options: As in `from_graph_tensor`.
    """
    tfgnn = import_tfgnn()
    paths = find_records(files)
    spec = tfgnn.create_graph_spec_from_schema_pb(read_message(tfgnn.GraphSchema(), schema, paths, SCHEMA))
    parse = tf.function(lambda record: tfgnn.parse_single_example(spec, record), autograph=False)
    dataset = tf.data.TFRecordDataset(paths).map(parse)
    return (from_graph_tensor(tensor, **options) for tensor in parsed(dataset, files))


def find_records(files: PathLike) -> list[str]:
    from tensorflow_gnn.data import unigraph

    # os.path, because pathlib would spoil gs:// and other URLs.
    name = os.fspath(files)
    pattern = os.path.join(name, "*.tfrecord*") if tf.io.gfile.isdir(name) else name  # noqa: PTH118
    pattern = unigraph.expand_sharded_pattern(pattern)
    try:
        paths = sorted(tf.io.gfile.glob(pattern))
    except tf.errors.NotFoundError:
        paths = []
    if not paths:
        raise FileNotFoundError(f"No file matches {pattern}.")
    if pattern != name:  # A pattern of the user's own may mean to pick some shards.
        shards = filter(None, (re.fullmatch(r"(.*)-\d{5}-of-(\d{5})", path) for path in paths))
        for (base, total), count in Counter(shard.groups() for shard in shards).items():
            if count < int(total):
                raise FileNotFoundError(f"Only {count} files of {base}@{int(total)} exist. Add the others.")
    return paths


def read_message(message: Any, path: PathLike | None, records: list[str], default: str) -> Any:
    """Fills `message` from a text file, which by default lies beside the records."""
    from google.protobuf import text_format

    path = os.fspath(path or os.path.join(os.path.dirname(records[0]), default))  # noqa: PTH118, PTH120
    kind = type(message).__name__
    if not tf.io.gfile.exists(path):
        raise FileNotFoundError(f"{path} does not exist. Pass the path of the records' {kind}.")
    try:
        with tf.io.gfile.GFile(path, "rb") as file:
            return text_format.Parse(file.read(), message)
    except (text_format.ParseError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not a {kind} in text format: {error}") from error


def parsed(dataset: tf.data.Dataset, files: PathLike) -> Iterator[Any]:
    """Iterates over a dataset of parsed records, with errors that name the files."""
    try:
        yield from dataset
    except tf.errors.DataLossError as error:
        raise OSError(f"{files} is damaged, or is not an uncompressed TFRecord: {error.message}") from error
    except tf.errors.InvalidArgumentError as error:
        raise ValueError(f"A record of {files} does not fit the schema: {error.message}") from error


@contextmanager
def new_folder(folder: PathLike) -> Iterator[Path]:
    """Yields an empty folder for TensorFlow to write in, which becomes `folder` on success."""
    require_new(folder)
    with staged(folder) as draft:
        draft.mkdir()
        try:
            yield draft
        except (tf.errors.ResourceExhaustedError, tf.errors.OutOfRangeError) as error:
            raise OSError(f"{folder} was not written: {error.message}. Free some disk space.") from error


def require_new(folder: PathLike) -> None:
    name = os.fspath(folder)
    if tf.io.gfile.exists(name) and (not tf.io.gfile.isdir(name) or tf.io.gfile.listdir(name)):
        raise FileExistsError(f"{name} already exists. Remove it, or choose a new folder.")


def _check_size(number: int, tensor: Any) -> None:
    parts = tf.nest.flatten(tensor, expand_composites=True)
    size = sum(
        tf.strings.length(part).numpy().sum() if part.dtype == tf.string else 4 * part.shape.num_elements()
        for part in parts
    )
    if size > MAX_RECORD_BYTES:
        raise ValueError(
            f"Graph {number} takes about {size:,} bytes, but a record holds {MAX_RECORD_BYTES:,}. "
            "Use write_sampler_input, which writes a record per node and per edge."
        )
