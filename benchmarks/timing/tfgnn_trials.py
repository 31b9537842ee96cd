"""TF-GNN's side of `fit` and `predict`. Runs in TF-GNN's own environment, on Keras 2."""

import numpy as np
import scipy.sparse as sp
import tensorflow as tf
import tensorflow_gnn as tfgnn
import tf_keras
import workloads
from tensorflow_gnn.models import gat_v2, gcn, graph_sage

from timing.trial import Trial

VERSIONS = {"TF-GNN": tfgnn.__version__, "TensorFlow": tf.__version__}


def _convolution(model: str, units: int, heads: int):
    if model == "gcn":
        return gcn.GCNConv(units, activation=None, add_self_loops=True, degree_normalization="in_in")
    if model == "gatv2":
        return gat_v2.GATv2Conv(
            num_heads=heads, per_head_channels=units, receiver_tag=tfgnn.TARGET, activation="linear"
        )
    return graph_sage.GraphSAGEAggregatorConv(receiver_tag=tfgnn.TARGET, reduce_type="mean", units=units)


class Network(tf_keras.Model):
    def __init__(self, trial: Trial):
        super().__init__()
        layers, self.activated = trial.shape.layers(trial.classes), len(trial.shape.widths)
        self.convolutions = [_convolution(trial.model, *layer) for layer in layers]
        self.own = [tf_keras.layers.Dense(units) for units, _ in layers if trial.model == "sage_mean"]
        self.head = tf_keras.layers.Dense(trial.classes) if trial.shape.head else tf.identity

    def call(self, inputs, training=False):
        hidden, source, target = inputs
        adjacency = tfgnn.Adjacency.from_indices(("nodes", source), ("nodes", target))
        edges = tfgnn.EdgeSet.from_fields(sizes=tf.constant([source.shape[0]]), adjacency=adjacency)
        for number, convolve in enumerate(self.convolutions):
            sizes = tf.constant([hidden.shape[0]])
            nodes = tfgnn.NodeSet.from_fields(sizes=sizes, features={tfgnn.HIDDEN_STATE: hidden})
            graph = tfgnn.GraphTensor.from_pieces(node_sets={"nodes": nodes}, edge_sets={"edges": edges})
            output = convolve(graph, edge_set_name="edges")
            hidden = output + self.own[number](hidden) if self.own else output
            if number < self.activated:
                hidden = tf.nn.relu(hidden)
                hidden = tf.nn.dropout(hidden, workloads.DROPOUT) if training else hidden
        return self.head(hidden)


def _inputs(trial: Trial) -> tuple:
    tfgnn.disable_graph_tensor_validation()
    adjacency = trial.data["adjacency"]
    if trial.model == "gatv2":  # Its layer adds no self loops.
        adjacency = adjacency + sp.eye_array(adjacency.shape[0])
    target, source = (part.astype(np.int32) for part in adjacency.tocoo().coords)
    return tuple(map(tf.constant, (workloads.dense(trial.data["features"]), source, target)))


def _count_weights(trial: Trial, network: Network) -> None:
    trial.count_weights((weight.name, weight.shape) for weight in network.trainable_weights)


def fit(trial: Trial) -> None:
    network, inputs = Network(trial), _inputs(trial)
    optimizer = tf_keras.optimizers.legacy.Adam(workloads.LEARNING_RATE)  # The one with a fused kernel.

    def scores(inputs, part: str):
        labels = trial.data["labels"][trial.data[part]]
        logits = tf.gather(network(inputs, training=part == "train"), trial.data[part])
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
        return tf.reduce_mean(losses), tf.reduce_mean(tf.cast(tf.argmax(logits, 1) == labels, tf.float32))

    @tf.function(jit_compile=trial.mode == "xla")
    def epoch(inputs):
        with tf.GradientTape() as tape:
            loss, accuracy = scores(inputs, "train")
        optimizer.minimize(loss, network.trainable_weights, tape=tape)
        return tf.stack([loss, accuracy, *scores(inputs, "validation")])

    trial.time("epoch", lambda: epoch(inputs).numpy())
    _count_weights(trial, network)


def predict(trial: Trial) -> None:
    network, seen = Network(trial), _inputs(trial)
    answer = tf.function(lambda inputs: tf.nn.softmax(network(inputs)), jit_compile=trial.mode == "xla")
    trial.time("predict", lambda: answer(seen).numpy())
    trial.time("new_graph", lambda: answer(_inputs(trial)).numpy(), warm_up=0)
    _count_weights(trial, network)
