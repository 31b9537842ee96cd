"""Writes a new layer on `MessagePassing`, then trains, saves and exports a model that uses it.

It writes `peaks/` in the current folder.
"""

import keras
import numpy as np
import tensorflow as tf

import tfgnn_zoo as zoo


@keras.saving.register_keras_serializable(package="examples")
class DifferenceConv(zoo.layers.MessagePassing):
    """Each edge carries a function of the difference between its ends."""

    def __init__(self, units, **kwargs):
        super().__init__(units, **kwargs)
        self.dense = keras.layers.Dense(units, "tanh")

    def message(self, source, target):
        return self.dense(source - target)


@keras.saving.register_keras_serializable(package="examples")
class DifferenceNet(zoo.encoders.Stack):
    """Any Keras model can be an encoder. A stack can also be sampled, and its export scores new nodes."""

    def make_layer(self, units, last, **options):
        return DifferenceConv(units, **options)


# Made-up terrain, in which a peak is a node with no higher neighbour.
rng = np.random.default_rng(0)
height, (source, target) = rng.normal(size=500), rng.integers(500, size=(2, 600))
labels = np.full(500, "peak", object)
labels[source[height[source] < height[target]]] = labels[target[height[target] < height[source]]] = "slope"
graph = zoo.Graph.from_edges(source, target, num_nodes=500, features=height[:, None], labels=labels)
graph = zoo.splits.nodes(graph)

keras.utils.set_random_seed(0)
model = zoo.NodeClassifier(DifferenceNet([8], aggregator="max", activate_output=True), num_classes=2)
model.fit(graph, epochs=200, verbose=0)
model.save_to_preset("peaks/preset", overwrite=True)

# Loading a preset needs the two classes to be defined. An export needs nothing but TensorFlow.
loaded = zoo.NodeClassifier.from_preset("peaks/preset")
accuracy = loaded.evaluate(graph, return_dict=True)["accuracy"]
print(f"Test accuracy: {accuracy:.1%}")

export = tf.saved_model.load(loaded.export("peaks/served", graph=graph))
answer = export.signatures["serving_default"](
    features=tf.constant([[0.0], [2.0], [1.0]]),
    num_nodes=tf.constant([3], tf.int64),
    source=tf.constant([0, 1], tf.int64),
    target=tf.constant([1, 2], tf.int64),
)
ridge = answer["classes"].numpy().astype(str).tolist()
print(f"Heights 0, 2 and 1 in a row: {ridge}")
