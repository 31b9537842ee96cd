"""The three forms in which a request holds features. Each is checked and read as a matrix."""

from typing import Any

import numpy as np
import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.graph.node_data import MAX_FEATURE
from tfgnn_zoo.input_names import input_names
from tfgnn_zoo.preprocessing import ColumnEncoder
from tfgnn_zoo.serving import checks
from tfgnn_zoo.serving.signature import Specs, Tensors, lists
from tfgnn_zoo.serving.stages import Stages


class Form:
    """A way to send features."""

    specs: Specs

    def find_invalid_values(self, name: str, values: tf.Tensor) -> tuple[tf.Tensor, str]:
        """Returns a mask of the values of a float input that `read` refuses, and the message for them."""
        message = f"{name} hold NaN, an infinite value or a magnitude above {MAX_FEATURE:g}."
        # Not as a negated `<=`, which TensorFlow rewrites to a `>` that NaN passes.
        return tf.math.is_nan(values) | (tf.abs(values) > MAX_FEATURE), message

    def _require_valid_values(self, name: str, values: tf.Tensor) -> tf.Operation:
        is_invalid, message = self.find_invalid_values(name, values)
        return ops.require(~is_invalid, message)

    def row_counts(self, request: Tensors) -> list[tf.Tensor]:
        """Returns the length of each input that has a row per node."""
        return [tf.shape(request[name], tf.int64)[0] for name in self.specs]

    def read(self, request: Tensors, num_nodes: tf.Tensor) -> ops.Features:
        """Returns the matrix, given a request whose `row_counts` have been checked."""
        raise NotImplementedError

    def example(self, num_nodes: int) -> dict[str, Any]:
        raise NotImplementedError


class Featureless(Form):
    """The column of ones that stands in for a graph's missing features."""

    specs: Specs = {}

    def read(self, request: Tensors, num_nodes: tf.Tensor) -> tf.Tensor:
        return tf.ones([num_nodes, 1])

    def example(self, num_nodes: int) -> dict[str, Any]:
        return {}


class Matrix(Form):
    def __init__(self, width: int) -> None:
        self.width = width
        # With the width declared, TensorFlow would take it on trust and optimise the check away.
        self.specs = {"features": tf.TensorSpec([None, None], tf.float32)}

    def read(self, request: Tensors, num_nodes: tf.Tensor) -> tf.Tensor:
        features = request["features"]
        passed = [
            _require_width("features", features, self.width),
            self._require_valid_values("features", features),
        ]
        return tf.ensure_shape(checks.after(passed, features), [None, self.width])

    def example(self, num_nodes: int) -> dict[str, Any]:
        return {"features": np.broadcast_to(np.eye(1, self.width), (num_nodes, self.width))}


class Entries(Form):
    """A sparse matrix as three lists in any order. Repeated entries add up, as in SciPy."""

    specs = lists(tf.int64, "feature_rows", "feature_columns") | lists(tf.float32, "feature_values")

    def __init__(self, width: int) -> None:
        self.width = width

    def row_counts(self, request: Tensors) -> list[tf.Tensor]:
        return []

    def read(self, request: Tensors, num_nodes: tf.Tensor) -> tf.SparseTensor:
        given = {name: request[name] for name in self.specs}
        rows, columns, values = given.values()
        outside = (columns < 0) | (columns >= self.width)
        message = f"feature_columns holds an index that is out of range for the width {self.width}:"
        passed = [
            checks.one_length(given),
            ops.require_rows(rows, num_nodes, "feature_rows"),
            ops.require(~outside, message, tf.boolean_mask(columns, outside)),
        ]
        rows, columns, values = checks.after(passed, (rows, columns, values))
        keys, places = tf.unique(rows * self.width + columns)
        sums = tf.math.unsorted_segment_sum(values, places, tf.size(keys))
        finite = self._require_valid_values("feature_values", sums)
        indices = tf.stack([keys // self.width, keys % self.width], 1)
        shape = tf.stack([num_nodes, self.width])
        ordered = tf.sparse.reorder(tf.SparseTensor(indices, checks.after([finite], sums), shape))
        return tf.SparseTensor(ordered.indices, ordered.values, shape)

    def example(self, num_nodes: int) -> dict[str, Any]:
        return {"feature_rows": [0], "feature_columns": [0], "feature_values": [1.0]}


class Columns(Form):
    """A table's raw columns. NaN is a missing number, as it is in training."""

    def __init__(self, encoder: ColumnEncoder) -> None:
        self.encoder = encoder
        self.names = input_names(encoder.kinds)
        specs = {self.names[column]: spec for column, spec in encoder.input_specs().items()}
        self._vector_widths = {name: spec.shape[1] for name, spec in specs.items() if spec.shape.rank == 2}
        # Without a vector's width, for the same reason as in `Matrix`.
        self.specs = {
            name: tf.TensorSpec([None] * spec.shape.rank, spec.dtype) for name, spec in specs.items()
        }

    def find_invalid_values(self, name: str, values: tf.Tensor) -> tuple[tf.Tensor, str]:
        return tf.math.is_inf(values), f"A column holds an infinite value: {name}"

    def read(self, request: Tensors, num_nodes: tf.Tensor) -> ops.Features:
        passed = []
        for name, width in self._vector_widths.items():
            passed += [_require_width(name, request[name], width)]
            passed += [self._require_valid_values(name, request[name])]
        for dtype in (tf.float32, tf.float64):  # One check for each, so that a wide table's trace is small.
            if names := [name for name, spec in self.specs.items() if spec == tf.TensorSpec([None], dtype)]:
                infinite = tf.reduce_any(tf.math.is_inf(tf.stack([request[name] for name in names])), 1)
                message = "These columns hold an infinite value:"
                passed.append(ops.require(~infinite, message, tf.boolean_mask(names, infinite)))
        columns = {column: request[name] for column, name in self.names.items()}
        return self.encoder(checks.after(passed, columns))

    def example(self, num_nodes: int) -> dict[str, Any]:
        cells = {}
        for state in self.encoder.get_config()["columns"]:
            name = self.names[state["name"]]
            is_text = self.specs[name].dtype == tf.string
            cells[name] = [next(iter(state["vocabulary"]), "") if is_text else state["center"]]
            cells[name] += ["" if is_text else state["center"]] * (num_nodes - 1)
        return cells


def _require_width(name: str, values: tf.Tensor, width: int) -> tf.Operation:
    actual_width = tf.shape(values)[1]
    return ops.require(actual_width == width, f"{name} must have width {width}, not", actual_width)


def usual_form(stages: Stages) -> Form:
    return Columns(stages.columns) if stages.columns else Matrix(stages.width)


def dense_within_limit(features: ops.Features) -> tf.Tensor:
    """A few entries can describe a matrix that would fill the memory."""
    if not isinstance(features, tf.SparseTensor):
        return features
    small = checks.at_most(tf.reduce_prod(features.dense_shape), checks.MAX_DENSE_VALUES, "nodes times width")
    return ops.dense(ops.with_values(features, checks.after([small], features.values)))
