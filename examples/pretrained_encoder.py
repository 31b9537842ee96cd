"""Puts a pretrained encoder inside a larger Keras model, and trains that with Keras's own `fit`.

The encoder comes from a model of Debian's dependencies, which has never seen a package's section. The larger
model predicts the section from its vectors and from a second input, the package's name.
"""

import keras
import tensorflow as tf

import tfgnn_zoo as zoo

keras.utils.set_random_seed(0)
graph = zoo.datasets.load("debian")
backbone = zoo.Backbone.of(zoo.LinkPredictor.from_preset("sage_mean_link_debian"))
backbone.trainable = False

columns = {"keywords": keras.Input((), dtype="string")}
adjacency = keras.Input((None,), sparse=True)
name_parts = keras.Input((3,), dtype="string")
from_graph = keras.layers.LayerNormalization()(backbone([columns, adjacency]))
from_name = keras.layers.Hashing(256, output_mode="multi_hot")(name_parts)
logits = keras.layers.Dense(graph.count_classes())(keras.layers.concatenate([from_graph, from_name]))
model = keras.Model([columns, adjacency, name_parts], logits)

parts = tf.constant([[name[:3], name.split("-")[0], name.split("-")[-1]] for name in graph.ids])


def dataset(split):
    """The whole graph as one batch, with the names beside it. The weights select the split's nodes."""
    return graph.as_dataset(split).map(lambda inputs, labels, weights: ((*inputs, parts), labels, weights))


loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
model.compile(keras.optimizers.Adam(0.03), loss, metrics=["accuracy"])
model.fit(dataset("train"), epochs=30, shuffle=False, verbose=0)
accuracy = model.evaluate(dataset("test"), return_dict=True, verbose=0)["accuracy"]
print(f"Test accuracy over {graph.count_classes()} sections: {accuracy:.1%}")
