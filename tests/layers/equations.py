"""Each layer's equation on a dense float64 adjacency. These share no code with the package."""

import numpy as np
import tensorflow as tf


def weight(variable):
    return tf.cast(variable, tf.float64)


def looped(a):
    return a + np.diag(np.diag(a) == 0)


def mean_matrix(a):
    totals = a.sum(axis=1, keepdims=True)
    return a / np.where(totals == 0, 1, totals)


def symmetric_matrix(a):
    degrees = a.sum(axis=1)
    scale = np.where(degrees > 0, np.where(degrees > 0, degrees, 1) ** -0.5, 0)
    return scale[:, None] * a * scale


def maximum(a, messages):
    """`messages` is indexed [target, source, column], or broadcasts to that."""
    highest = tf.reduce_max(tf.where((a != 0)[:, :, None], messages, -np.inf), axis=1)
    return tf.where(a.any(axis=1)[:, None], highest, 0)


def gcn(layer, x, a):
    matrix = symmetric_matrix(looped(a)) if layer.normalization == "symmetric" else mean_matrix(a)
    return tf.matmul(matrix, x) @ weight(layer.kernel)


def cheb(layer, x, a):
    identity = np.eye(len(a))
    scaled = 2 * (identity - symmetric_matrix(a * (1 - identity))) / layer.lambda_max - identity
    polynomials = [identity, scaled]
    while len(polynomials) <= layer.order:
        polynomials.append(2 * scaled @ polynomials[-1] - polynomials[-2])
    return sum(tf.matmul(t, x) @ weight(w) for t, w in zip(polynomials, layer.kernels, strict=True))


def lstm(layer, x, a):
    outputs = []
    for row in a:
        output = cell = tf.zeros((1, layer.aggregator_units), tf.float64)
        order = sorted(np.flatnonzero(row).tolist(), key=lambda j: j * 2654435761 % 2**32)
        for j in order[: layer.max_neighbors]:
            gates = x[j : j + 1] @ weight(layer.lstm_kernel) + output @ weight(layer.recurrent_kernel)
            i, f, g, o = tf.split(gates + weight(layer.lstm_bias), 4, axis=1)
            cell = tf.sigmoid(f) * cell + tf.sigmoid(i) * tf.tanh(g)
            output = tf.sigmoid(o) * tf.tanh(cell)
        outputs.append(output)
    return tf.concat(outputs, 0)


def sage(layer, x, a):
    if layer.aggregator == "gcn":
        return tf.matmul(mean_matrix(looped(a)), x) @ weight(layer.neighbor_kernel)
    if layer.aggregator == "mean":
        aggregated = tf.matmul(mean_matrix(a), x)
    elif layer.aggregator == "pool":
        messages = tf.nn.relu(x @ weight(layer.pool_kernel) + weight(layer.pool_bias))
        aggregated = (
            maximum(a, messages[None]) if layer.pool == "max" else tf.matmul(mean_matrix(a), messages)
        )
    else:
        aggregated = lstm(layer, x, a)
    return x @ weight(layer.self_kernel) + aggregated @ weight(layer.neighbor_kernel)


def gin(layer, x, a):
    summed = (1 + weight(layer.epsilon)) * x + tf.matmul(a, x)
    return tf.nn.relu(summed @ weight(layer.hidden_kernel) + weight(layer.hidden_bias)) @ weight(layer.kernel)


def appnp(layer, x, a):
    powers = [
        np.linalg.matrix_power((1 - layer.teleport) * symmetric_matrix(looped(a)), k)
        for k in range(layer.hops + 1)
    ]
    return tf.matmul(powers[-1] + layer.teleport * sum(powers[:-1]), x) @ weight(layer.kernel)


def leaky(scores):
    return tf.where(scores > 0, scores, 0.2 * scores)


def gat_attention(layer, x, a):
    """Returns α indexed [target, source, head], and the values indexed [node, head, unit]."""
    values = tf.reshape(x @ weight(layer.kernel), (len(a), layer.heads, layer.units))
    if hasattr(layer, "target_kernel"):  # GATv2 applies the non-linearity before the dot product.
        queries = tf.reshape(x @ weight(layer.target_kernel) + weight(layer.attention_bias), values.shape)
        scores = tf.reduce_sum(leaky(queries[:, None] + values[None]) * weight(layer.attention), 3)
    else:
        sending = tf.reduce_sum(values * weight(layer.source_attention), 2)
        receiving = tf.reduce_sum(values * weight(layer.target_attention), 2)
        scores = leaky(receiving[:, None] + sending[None])
    return tf.nn.softmax(tf.where((looped(a) != 0)[:, :, None], scores, -np.inf), axis=1), values


def gat(layer, x, a):
    heads = tf.einsum("ijh,jhu->ihu", *gat_attention(layer, x, a))
    return tf.reshape(heads, (len(a), -1)) if layer.concat else tf.reduce_mean(heads, 1)


def message_passing(layer, x, a, messages=None):
    if messages is None:
        messages = (x @ weight(layer.kernel))[None]
    if layer.aggregator == "max":
        received = maximum(a, messages)
    else:
        received = tf.reduce_sum(
            messages * (mean_matrix(a) if layer.aggregator == "mean" else a)[:, :, None], 1
        )
    if layer.combine is None:
        return received
    own = x @ weight(layer.self_kernel)
    return own + received if layer.combine == "sum" else tf.concat([own, received], 1)


def difference(layer, x, a):
    messages = tf.tanh((x[None] - x[:, None]) @ weight(layer.dense.kernel) + weight(layer.dense.bias))
    return message_passing(layer, x, a, messages)


def finished(layer, output):
    output = layer.activation(output if layer.bias is None else output + weight(layer.bias))
    return output / tf.norm(output, axis=1, keepdims=True) if getattr(layer, "normalize", False) else output
