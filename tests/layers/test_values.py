import numpy as np
import pytest
import scipy.sparse as sp
import tensorflow as tf

from tests.layers import equations
from tests.layers.cases import LAYERS, expected_output, make_layer, random_graph, unsorted
from tfgnn_zoo import ops, tensors
from tfgnn_zoo.sampling.blocks import NeighborSampler

every_layer = pytest.mark.parametrize("name", LAYERS)


def output_and_gradients(compute, layer, features):
    with tf.GradientTape() as tape:
        tape.watch(features)
        output = compute(features)
        # Unequal, or a gradient sent to the wrong row would pass.
        emphasis = tf.sin(tf.cast(tf.reshape(tf.range(tf.size(output)), tf.shape(output)), output.dtype))
        loss = tf.reduce_sum(output * emphasis)
    sources = [features, *(variable.value for variable in layer.trainable_weights)]
    return [output, *map(tf.convert_to_tensor, tape.gradient(loss, sources, unconnected_gradients="zero"))]


def assert_matches_equation(name, layer, actual, features, adjacency):
    expected = output_and_gradients(
        lambda x: expected_output(name, layer, x, adjacency), layer, tf.constant(features)
    )
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5, equal_nan=False)


def test_the_reference_matrices_match_numbers_worked_by_hand():
    adjacency = np.array([[0, 0, 0], [1, 0, 0], [1, 3, 2.0]])  # 0->1, 0->2, 1->2, and a loop on 2.
    renormalized = equations.symmetric_matrix(equations.looped(adjacency))
    np.testing.assert_allclose(renormalized[2], [1 / 6**0.5, 3 / 12**0.5, 2 / 6])
    np.testing.assert_allclose(
        equations.mean_matrix(adjacency), [[0, 0, 0], [1, 0, 0], [1 / 6, 1 / 2, 1 / 3]]
    )


@every_layer
@pytest.mark.parametrize("backend", ["csr", "segment"])
@pytest.mark.parametrize("density", [0, 0.25, 0.7])
def test_output_and_gradients_match_the_dense_equation(name, backend, density):
    features, adjacency = random_graph(0, density=density)
    layer = make_layer(name)
    with ops.use_backend(backend):
        actual = output_and_gradients(lambda x: layer(x, unsorted(adjacency)), layer, tf.constant(features))
    assert_matches_equation(name, layer, actual, features, adjacency)


@every_layer
@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_traced_layer_picks_its_back_end_and_takes_any_size(name, jit_compile):
    layer = make_layer(name)
    signature = tf.TensorSpec([None, 5]), tf.SparseTensorSpec([None, None])

    @tf.function(input_signature=signature, jit_compile=jit_compile, autograph=False)
    def run(features, adjacency):
        assert ops.current_backend() == ("segment" if jit_compile else "csr")
        return output_and_gradients(lambda x: layer(x, adjacency), layer, features)

    for nodes, density in [(7, 0.5), (4, 0)]:
        features, adjacency = random_graph(1, nodes, density)
        assert_matches_equation(name, layer, run(features, unsorted(adjacency)), features, adjacency)


@every_layer
@pytest.mark.parametrize("backend", ["csr", "segment"])
def test_sparse_features_give_the_same_output_and_gradients(name, backend):
    features, adjacency = random_graph(2)
    layer = make_layer(name)

    def compute(x):
        indices = unsorted(features).indices
        return layer(tf.SparseTensor(indices, tf.gather_nd(x, indices), x.shape), unsorted(adjacency))

    with ops.use_backend(backend):
        actual = output_and_gradients(compute, layer, tf.constant(features))
    expected = output_and_gradients(lambda x: layer(x, unsorted(adjacency)), layer, tf.constant(features))
    expected[1] *= features != 0
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5)


@pytest.mark.parametrize("name", [name for name in LAYERS if name != "sage_lstm"])
@pytest.mark.parametrize("seed", range(2))
def test_relabelling_the_nodes_permutes_the_output(name, seed):
    features, adjacency = random_graph(seed, 12)
    order = np.random.default_rng(seed).permutation(12)
    layer = make_layer(name)
    relabelled = layer(features[order], unsorted(adjacency[order][:, order]))
    np.testing.assert_allclose(relabelled, layer(features, unsorted(adjacency)).numpy()[order], atol=1e-5)


@every_layer
def test_blocks_give_the_whole_graphs_rows(name):
    features, adjacency = random_graph(3, 40, 0.08)
    layer, seeds = make_layer(name), np.array([17, 0, 39])
    blocks = NeighborSampler(sp.csr_array(adjacency, dtype="float32")).blocks(seeds, [None] * layer.hops)
    assert len(blocks[0].rows) < 40
    output = layer(features[blocks[0].rows], [tensors.to_block(block) for block in blocks])
    np.testing.assert_allclose(
        output, expected_output(name, layer, features, adjacency).numpy()[seeds], atol=1e-5
    )


@pytest.mark.parametrize("name", [name for name in LAYERS if LAYERS[name][0]().hops == 1])
def test_a_raw_rectangular_adjacency_is_a_graph_whose_other_rows_are_empty(name):
    features, adjacency = random_graph(4)
    adjacency[4:] = 0
    layer = make_layer(name)
    expected = expected_output(name, layer, features, adjacency)[:4]
    np.testing.assert_allclose(layer(features, unsorted(adjacency[:4])), expected, atol=1e-5)


@every_layer
def test_repeated_edges_count_once_and_zero_weights_not_at_all(name):
    features, adjacency = random_graph(5)
    indices = np.concatenate([np.argwhere(adjacency)[:6], np.argwhere(np.ones_like(adjacency))])
    weights = np.concatenate([np.zeros(len(indices)), adjacency[tuple(indices.T)]]).astype("float32")
    noisy = tf.SparseTensor(np.tile(indices, (2, 1)), weights, adjacency.shape)
    layer = make_layer(name)
    np.testing.assert_allclose(
        layer(features, noisy), expected_output(name, layer, features, adjacency), atol=1e-5
    )


@pytest.mark.parametrize("name", ["gcn", "cheb", "sage_mean", "passing_sum"])
def test_edge_weights_get_their_gradient(name):
    features, adjacency = random_graph(6)
    layer, sparse = make_layer(name), unsorted(adjacency)
    with tf.GradientTape() as tape:
        tape.watch(sparse.values)
        loss = tf.reduce_sum(layer(features, sparse))
    expected = []
    for edge in sparse.indices.numpy():
        nudge = np.zeros_like(adjacency)
        nudge[tuple(edge)] = 1e-5
        above, below = (
            np.sum(expected_output(name, layer, features, adjacency + d)) for d in (nudge, -nudge)
        )
        expected.append((above - below) / 2e-5)
    np.testing.assert_allclose(tf.convert_to_tensor(tape.gradient(loss, sparse.values)), expected, atol=1e-4)


def test_gat_returns_its_attention():
    features, adjacency = random_graph(7)
    layer = make_layer("gat")
    _, attention = layer(features, unsorted(adjacency), return_attention=True)
    expected, _ = equations.gat_attention(layer, tf.constant(features, tf.float64), adjacency)
    np.testing.assert_allclose(tf.sparse.to_dense(attention), expected, atol=1e-6)


def test_gat_survives_huge_scores():
    features, adjacency = random_graph(8)
    layer = make_layer("gat")
    expected = expected_output("gat", layer, 1e4 * features, adjacency)
    np.testing.assert_allclose(layer(1e4 * features, unsorted(adjacency)), expected, atol=1e-3)


def test_the_lstm_reads_every_neighbour_in_turn_while_training():
    features, adjacency = random_graph(9, 8, 1.0)
    layer = make_layer("sage_lstm", max_neighbors=1)
    choices = []
    for source in np.flatnonzero(adjacency[1]):
        only = adjacency * (np.arange(8) == source)
        choices.append(expected_output("sage_lstm", layer, features, only)[1])
    run = tf.function(lambda: layer(features, unsorted(adjacency), training=True)[1], autograph=False)
    distances = np.array([np.abs(np.array(choices) - run()).max(axis=1) for _ in range(200)])
    assert distances.min(axis=1).max() < 1e-5
    assert set(distances.argmin(axis=1)) == set(range(len(choices)))
