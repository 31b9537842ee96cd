import numpy as np
import pytest
import scipy.sparse as sp
import tensorflow as tf

from tfgnn_zoo import ops, tensors


@pytest.mark.parametrize(("heads", "width"), [(1, 1), (1, 7), (1, 512), (4, 128), (3, 5)])
def test_the_back_ends_agree_on_a_block_that_spans_several_chunks(heads, width):
    rng = np.random.default_rng(width)
    matrix = sp.random_array((150, 200), density=0.2, dtype="float32", rng=rng, format="csr")
    block = ops.whole_graph_block(tensors.to_tensor(matrix))
    weights, values, emphasis = (
        tf.constant(rng.normal(size=shape))
        for shape in [(matrix.nnz, heads), (200, heads * width), (150, heads * width)]
    )
    results = []
    for backend in ("csr", "segment"):
        with ops.use_backend(backend), tf.GradientTape() as tape:
            tape.watch([weights, values])
            output = ops.aggregate(block, values, weights)
        results.append(
            [output, *map(tf.convert_to_tensor, tape.gradient(output, [weights, values], emphasis))]
        )
    for fast, portable in zip(*results, strict=True):
        np.testing.assert_allclose(fast, portable, atol=1e-9)


@pytest.mark.parametrize("backend", ["csr", "segment"])
@pytest.mark.parametrize("rate", [0.1, 0.6])
def test_dropout_drops_its_share_and_keeps_the_mean(backend, rate):
    with ops.use_backend(backend):
        first, again, other = (
            ops.dropout(tf.ones((999, 101)), rate, tf.constant([0, s])).numpy() for s in (1, 1, 2)
        )
    assert np.mean(first == 0) == pytest.approx(rate, abs=0.006)
    assert first.mean() == pytest.approx(1, abs=0.012)
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def _on_both_back_ends(function, values, rng):
    """Returns each back end's output and gradient."""
    results, emphasis = [], None
    for backend in ("csr", "segment"):
        with ops.use_backend(backend), tf.GradientTape() as tape:
            tape.watch(values)
            output = function(values)
        emphasis = tf.constant(rng.normal(size=output.shape)) if emphasis is None else emphasis
        results.append((output, tf.convert_to_tensor(tape.gradient(output, values, emphasis))))
    return results


def _block_with_a_hub_and_gaps(rng):
    dense = (rng.random((150, 700)) < 0.03).astype("float32")
    dense[5], dense[:3], dense[70:75], dense[-4:] = 1, 0, 0, 0
    matrix = sp.csr_array(dense)
    matrix.data[rng.random(matrix.nnz) < 0.1] = 0  # Hidden edges.
    return matrix, ops.whole_graph_block(tensors.to_tensor(matrix))


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("width", [3, 2048])
def test_the_maximum_is_exact_and_its_gradient_reaches_only_winners(width, training):
    rng = np.random.default_rng(width)
    matrix, block = _block_with_a_hub_and_gaps(rng)
    edges = matrix.toarray() != 0
    # Few distinct values, so there are ties, among them at zero and below it.
    levels = np.array([-3e30, -0.7, -1e-30, 0, 1e-30, 0.3], "float32")
    values = rng.choice(levels, (700, width), p=[0.6, 0.3, 0.04, 0.04, 0.01, 0.01])
    emphasis = rng.normal(size=(150, width)).astype("float32")
    with tf.GradientTape() as tape:
        tape.watch(watched := tf.constant(values))
        output = ops.aggregate_max(block, watched, training)
    gradient = tape.gradient(output, watched, tf.constant(emphasis)).numpy()

    expected, shares = np.zeros((150, width), "float32"), np.zeros((700, width))
    for target in np.flatnonzero(edges.any(1)):
        sources = np.flatnonzero(edges[target])
        expected[target] = values[sources].max(0)
        tied = values[sources] == expected[target]
        winners = np.where(expected[target] < 0, sources[tied.argmax(0)], sources[::-1][tied[::-1].argmax(0)])
        shares[winners, np.arange(width)] += emphasis[target]
    np.testing.assert_array_equal(output, expected)
    np.testing.assert_allclose(gradient, shares, atol=1e-4)


@pytest.mark.parametrize(("gather", "rows"), [(ops.at_sources, 700), (ops.at_targets, 150)])
def test_values_at_the_ends_of_edges_have_the_gradient_of_a_plain_gather(gather, rows):
    rng = np.random.default_rng(0)
    _, block = _block_with_a_hub_and_gaps(rng)
    values = tf.constant(rng.normal(size=(rows, 5)))
    for fast, portable in zip(*_on_both_back_ends(lambda x: gather(block, x), values, rng), strict=True):
        np.testing.assert_allclose(fast, portable, atol=1e-9)


@pytest.mark.parametrize("edges", [0, 1, 500])
def test_edges_are_sorted_with_their_weights_and_repeats_kept(edges):
    target, source = np.random.default_rng(edges).integers(1, 19, (2, edges))
    ordered = ops.from_edges(target, source, tf.range(edges, dtype=tf.float32), 20)
    order = np.lexsort([source, target])
    np.testing.assert_array_equal(ordered.indices, np.column_stack([target, source])[order])
    np.testing.assert_array_equal(ordered.values, order)


@pytest.mark.parametrize("backend", ["csr", "segment"])
def test_dropout_with_relu_equals_the_two_in_turn(backend):
    values, emphasis = tf.constant(np.random.default_rng(0).normal(size=(2, 50, 7)))
    seed = tf.constant([3, 4])
    with ops.use_backend(backend), tf.GradientTape(persistent=True) as tape:
        tape.watch(values)
        fused, apart = ops.dropout(values, 0.3, seed, relu=True), ops.dropout(tf.nn.relu(values), 0.3, seed)
    np.testing.assert_allclose(fused, apart)
    np.testing.assert_allclose(tape.gradient(fused, values, emphasis), tape.gradient(apart, values, emphasis))


def test_the_ops_survive_autograph_in_a_function_of_your_own():
    def mine(features, adjacency, kernel):
        features, (block,) = ops.as_blocks(features, adjacency)
        hidden = ops.aggregate_projected(ops.renormalize(block), features, kernel)
        shares = ops.edge_softmax(block, ops.at_sources(block, hidden) + ops.at_targets(block, hidden))
        hidden = ops.aggregate_max(block, ops.aggregate(block, hidden, shares), training=True)
        return ops.aggregate_lstm(block, ops.dropout(hidden, 0.2, tf.constant([1, 2])), kernel[:1], 3)

    rng = np.random.default_rng(0)
    features, kernel = (tf.constant(rng.normal(size=shape), tf.float32) for shape in [(9, 5), (5, 4)])
    adjacency = tensors.to_tensor(sp.csr_array(rng.random((9, 9)) < 0.5, dtype="float32"))
    inputs = features, adjacency, kernel
    np.testing.assert_allclose(tf.function(mine)(*inputs), mine(*inputs), atol=1e-6)
