"""Streams the Beam sampler's subgraphs as batches of blocks."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
import tensorflow as tf

from tfgnn_zoo import arguments
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.graph import Graph, Labelled
from tfgnn_zoo.graph.labelled import SPLITS
from tfgnn_zoo.graph.labels import find_unknown_labels, mask_unknown_classes
from tfgnn_zoo.interop.fields import ID, Fields, Layout, decoded
from tfgnn_zoo.interop.importing import import_tfgnn
from tfgnn_zoo.interop.records import SCHEMA, find_records, parsed, read_message
from tfgnn_zoo.sampling.blocks import HostBlock, NeighborSampler, whole_graph
from tfgnn_zoo.tasks.streams import STATISTICS, SeedBatch, SeedStream

SAMPLING_SPEC = "sampling_spec.pbtxt"
METADATA = "tfgnn_zoo"
SHUFFLED_BATCHES = 8


class Subgraphs(SeedStream):
    """The records that TF-GNN's Beam sampler wrote. They are read again on each pass, a batch at a time.

    A record's first node is its seed. A node receives messages from the nodes that were sampled for it.
    A node task's `fit`, `evaluate` and `prediction_table` take them in place of a graph, with `batch_size`.

    Args:
        files, schema: As in `read_records`.
        sampling_spec: What the sampler ran, by default `sampling_spec.pbtxt` beside the files.
        **names: As in `from_graph_tensor`.
    """

    def __init__(
        self,
        files: PathLike,
        schema: PathLike | None = None,
        sampling_spec: PathLike | None = None,
        **names: Any,
    ) -> None:
        tfgnn = import_tfgnn()
        self.files, self._paths = files, find_records(files)
        message = read_message(tfgnn.GraphSchema(), schema, self._paths, SCHEMA)
        spec = tfgnn.create_graph_spec_from_schema_pb(message)
        self._parse = tf.function(
            lambda records: tfgnn.parse_example(spec, records).merge_batch_to_components(), autograph=False
        )
        self._layout = Layout.of(spec, (ID, "split", *STATISTICS), **names)
        nodes = message.node_sets[self._layout.nodes]
        present = set(nodes.features) - {*names.get("ignore", ())}
        if ID not in present:
            raise ValueError(f"The subgraphs have no ids. Add the node feature {ID!r} to the schema.")
        self.split = SPLITS if "split" in present else ()
        self.has_statistics = present.issuperset(STATISTICS)
        self._facts = json.loads({item.key: item.value for item in nodes.metadata.extra}.get(METADATA, "{}"))
        self.directed = self._facts.get("directed", True)
        self.weighted = self._layout.weight is not None

        plan = read_message(tfgnn.sampler.SamplingSpec(), sampling_spec, self._paths, SAMPLING_SPEC)
        if not plan.HasField("seed_op"):
            raise ValueError("The sampling spec has no seed_op. Only subgraphs around one node are read.")
        depths = {plan.seed_op.op_name: 0}
        for step in plan.sampling_ops:
            depths[step.op_name] = 1 + max(depths[name] for name in step.input_op_names)
        self.hops = max(depths.values())

    def __repr__(self) -> str:
        size = sum(tf.io.gfile.stat(path).length for path in self._paths)
        return f"Subgraphs({self.files}, files={len(self._paths)}, bytes={size}, {self._layout})"

    def batches(
        self, hops: int, batch_size: int, part: str | None = None, shuffle: bool = False
    ) -> Iterator[SeedBatch]:
        for tensor, fields, seeds in self._read(batch_size, part, shuffle):
            whole = self._block(tensor, fields)
            blocks = NeighborSampler(whole).blocks(seeds, [None] * hops)
            ids = decoded(fields[ID][seeds]).ravel()
            yield SeedBatch(
                ids.astype(np.int64) if self._facts.get("integer_ids") else ids,
                self._labelled(fields, seeds),
                self._nodes(fields, blocks[0].rows),
                [block._replace(rows=whole.rows[block.rows]) for block in blocks],
            )

    def training_sample(self, limit: int, batch_size: int) -> tuple[Graph, Labelled]:
        seeds: dict[Any, Fields] = {}
        others: dict[Any, Fields] = {}
        rng = _create_generator()
        for _, fields, rows in self._read(batch_size, "train" if self.split else "all", shuffle=True):
            ids = fields[ID].ravel()
            for found, chosen in (seeds, rows), (others, rng.permutation(len(ids))):
                for row in chosen[: limit - len(found)]:
                    found[ids[row]] = {name: values[[row]] for name, values in fields.items()}
            if len(seeds) == limit:
                break
        nodes = [*seeds.values(), *(node for key, node in others.items() if key not in seeds)]
        fields = {name: np.concatenate([node[name] for node in nodes]) for name in nodes[0]}
        rows = np.arange(len(nodes))
        # Unlabelled rows are included, so that a regressor can reject integer targets of -1.
        unlabelled = np.setdiff1d(rows, self._labelled(fields, rows).labelled_rows())
        return self._nodes(fields, rows), self._labelled(fields, np.union1d(rows[: len(seeds)], unlabelled))

    def _read(
        self, batch_size: int, part: str | None, shuffle: bool
    ) -> Iterator[tuple[Any, Fields, np.ndarray]]:
        """Yields joined subgraphs, their nodes' features, and the rows of the seeds."""
        if part and not self._layout.label:
            raise ValueError(f"The subgraphs in {self.files} have no labels. Name their feature as label=.")
        found, classes = False, np.zeros(0, np.int64)
        for tensor in parsed(self._dataset(batch_size, part, shuffle), self.files):
            nodes = tensor.node_sets[self._layout.nodes]
            fields, sizes = self._layout.node_fields(tensor), nodes.sizes.numpy()
            if not sizes.all():
                raise ValueError(f"A record of {self.files} has no nodes in {self._layout.nodes!r}.")
            seeds = np.cumsum(sizes) - sizes
            if part:
                if (labels := fields[str(self._layout.label)]).dtype.kind == "i" and labels.size == len(
                    labels
                ):
                    classes = np.union1d(classes, labels)
                seeds = seeds[self._labelled(fields, seeds).labelled_rows()]
            if len(seeds):
                found = True
                yield tensor, fields, seeds
        self._check_minus_one(classes)
        if not found:
            wanted = "" if part is None else "labelled " if part == "all" else f"labelled {part} "
            raise ValueError(f"{self.files} has no {wanted}seeds. Run the sampler on some.")

    def _check_minus_one(self, classes: np.ndarray) -> None:
        """Rejects -1 as a class in records that `write_sampler_input` did not encode."""
        if not self._facts and -1 in classes[~find_unknown_labels(classes)]:
            raise ValueError(
                f"The labels in {self.files} hold -1 but no 0, so -1 could be a class or an unknown label. "
                "Number the classes from 0, with -1 for unknown, or store floats for regression."
            )

    def _dataset(self, batch_size: int, part: str | None, shuffle: bool) -> tf.data.Dataset:
        batch_size = arguments.positive("batch_size", batch_size)
        rng = _create_generator() if shuffle else None
        paths = rng.permutation(self._paths) if rng else self._paths
        records = tf.data.Dataset.from_tensor_slices(paths).interleave(tf.data.TFRecordDataset, 16)
        if part not in (None, "all"):
            if not self.split:
                raise ValueError(f"The subgraphs in {self.files} have no split, so no {part} seeds.")
            wanted = {"split": tf.io.RaggedFeature(tf.string, f"nodes/{self._layout.nodes}.split")}
            records = records.filter(
                lambda record: tf.io.parse_single_example(record, wanted)["split"][0] == part
            )
        if rng:
            records = records.shuffle(SHUFFLED_BATCHES * batch_size, seed=int(rng.integers(2**31)))
        return records.batch(batch_size).map(self._parse).prefetch(1)

    def _block(self, tensor: Any, fields: Fields) -> HostBlock:
        receiver, sender, weight = self._layout.edges_of(tensor)
        count = len(fields[ID])
        edges = Graph.from_edges(sender, receiver, weight=weight, num_nodes=count, directed=True).adjacency
        if not self.has_statistics:
            return whole_graph(edges)
        rows, degrees, loops, num_sources = (fields[name].ravel() for name in STATISTICS)
        # Each drawn edge stands for those that were not drawn, which keeps sums unbiased.
        scale = num_sources / np.maximum(np.diff(edges.indptr), 1)
        adjacency = sp.csr_array(sp.diags_array(scale) @ edges + sp.diags_array(loops), dtype=np.float32)
        return HostBlock(adjacency, rows.astype(np.int32), degrees, loops)

    def _labelled(self, fields: Fields, rows: np.ndarray) -> Labelled:
        # A batch may lack class 0, so `_check_minus_one` applies the rule for -1 to a whole pass instead.
        labels = mask_unknown_classes(self._layout.labels_in(fields, rows))
        return _Seeds(len(rows), labels, self._facts.get("class_names"))

    def _nodes(self, fields: Fields, rows: np.ndarray) -> Graph:
        return Graph.from_edges([], [], num_nodes=len(rows), features=self._layout.features_in(fields, rows))


def _create_generator() -> np.random.Generator:
    """Draws one seed from NumPy's global generator, which is what `keras.utils.set_random_seed` seeds."""
    return np.random.default_rng(np.random.randint(2**31))


class _Seeds(Labelled):
    _row_name = "nodes"
