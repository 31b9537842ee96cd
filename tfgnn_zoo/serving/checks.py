"""The limits on a request, and the way to make sure that nothing runs before a check has passed."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import tensorflow as tf

from tfgnn_zoo import ops
from tfgnn_zoo.graph import adjacency

MAX_NODES = 1_000_000
MAX_EDGES = 20_000_000
MAX_PAIRS = 10_000_000
MAX_DENSE_VALUES = 2**28  # Nodes times width, where an export makes features dense itself.
MAX_ROWS = 10_000
MAX_RANKED_ROWS = 1_000  # Each of these scores every stored node.
MAX_K = 1_000
# These two apply to each new node. Rows that pass them only together are computed in several chunks.
MAX_NEIGHBORS = 100_000
MAX_ENTRIES = 10_000_000  # The features or edges of stored nodes that a new node reads.

INVALID_WEIGHT = (
    f"weight must be finite and not negative: 0 for no edge, or at least {adjacency.MIN_WEIGHT:.3g}. Its sum "
    f"at each node must be at most {adjacency.MAX_WEIGHTED_DEGREE:g}."
)
NON_FINITE_RESULT = "The result holds NaN or an infinite value. Scale down the features or the edge weights."

Values = TypeVar("Values")


def after(checks: Iterable[tf.Operation], values: Values) -> Values:
    """Returns tensors that exist only once the checks have passed. Any others would race with them."""
    with tf.control_dependencies(list(checks)):
        return tf.nest.map_structure(tf.identity, values)


def at_most(count: tf.Tensor, limit: int, what: str) -> tf.Operation:
    return ops.require(count <= limit, f"The limit is {limit:,} {what}, but the request has", count)


def one_length(tensors: Mapping[str, tf.Tensor]) -> tf.Operation:
    lengths = tf.stack([tf.shape(values)[0] for values in tensors.values()])
    return ops.require(lengths == lengths[0], f"{listed(tensors)} must have one length, not", lengths)


def is_valid_weight(weight: tf.Tensor) -> tf.Tensor:
    # By its bits, because the kernels read a subnormal number as zero, which would drop the edge.
    is_zero = tf.bitcast(tf.abs(weight), tf.int32) == 0
    return tf.math.is_finite(weight) & (is_zero | (weight >= adjacency.MIN_WEIGHT))


def is_valid_degree(degrees: tf.Tensor) -> tf.Tensor:
    """An infinite degree normalises every message to zero, which gives a finite but wrong result."""
    return degrees <= adjacency.MAX_WEIGHTED_DEGREE


def require_finite_outputs(outputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """Returns the outputs, unless finite inputs have overflowed."""
    floats = [values for values in outputs.values() if values.dtype.is_floating]
    return after([ops.require(tf.math.is_finite(values), NON_FINITE_RESULT) for values in floats], outputs)


def with_declared_ranks(request: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """TF Serving passes on a tensor of any rank, whatever the signature says."""
    # The raw op, because tf.rank would answer from the signature.
    ranks = tf.stack([tf.raw_ops.Rank(input=values) for values in request.values()])
    wrong = ranks != [values.shape.rank for values in request.values()]
    rules = [
        f"{name} must be {'a list' if values.shape.rank == 1 else 'a list of lists'}."
        for name, values in request.items()
    ]
    rule = tf.gather(rules, tf.argmax(tf.cast(wrong, tf.int32)))
    passed = after([ops.require(~wrong, "An input has the wrong rank:", rule)], request)
    # Reshaped, or the optimiser would infer an input's rank from the ops that use it, and drop the check.
    return {
        name: tf.reshape(values, [-1] if values.shape.rank == 1 else tf.unstack(tf.shape(values), 2))
        for name, values in passed.items()
    }


def listed(names: Iterable[str]) -> str:
    *others, last = names
    others = others if len(others) <= 8 else [*others[:7], "..."]
    return f"{', '.join(others)} and {last}" if others else last
