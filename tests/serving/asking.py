"""Asks an export in Python, with requests made by hand."""

import tensorflow as tf

import tfgnn_zoo as zoo
from tfgnn_zoo import layers


class Export:
    def __init__(self, model, folder, **options):
        self.folder = zoo.export(model, folder, **options)
        self._loaded = tf.saved_model.load(str(self.folder))
        self.signatures = self._loaded.signatures
        self.readme = (self.folder / "README.md").read_text()

    def specs(self, name):
        return self.signatures[name].structured_input_signature[1]

    def __call__(self, name="serving_default", /, **request):
        specs = self.specs(name)
        answer = self.signatures[name](**{key: tf.constant(request[key], specs[key].dtype) for key in specs})
        return {
            key: values.numpy().astype(str) if values.dtype == tf.string else values.numpy()
            for key, values in answer.items()
        }


class EveryLayer(zoo.encoders.Stack):
    """One export is much quicker than one for each layer."""

    KINDS = (
        lambda units, **options: layers.APPNPConv(units, 0, **options),
        layers.GCNConv,
        lambda units, **options: layers.ChebConv(units, 3, lambda_max=1.5, **options),
        lambda units, **options: layers.SAGEConv(units, "lstm", max_neighbors=3, **options),
        lambda units, **options: layers.SAGEConv(units, "pool", **options),
        lambda units, **options: layers.SAGEConv(units, "gcn", **options),
        lambda units, **options: layers.GATConv(units, 2, **options),
        lambda units, **options: layers.GATv2Conv(units, 2, **options),
        layers.GINConv,
        lambda units, **options: layers.MessagePassing(units, "max", "concat", **options),
        lambda units, **options: layers.APPNPConv(units, 3, **options),
    )

    def __init__(self, **options):
        super().__init__(range(4, 4 + len(self.KINDS)), activation="tanh", **options)

    def make_layer(self, units, last, **options):
        return self.KINDS[units - 4](units, **options)


def built(model, graph):
    """Gives the model random weights, biases and statistics included, without the cost of training."""
    model.adapt(graph)
    for number, weight in enumerate(model.weights):
        noise = tf.random.stateless_uniform(weight.shape, (number, 0), 0, 0.2)
        weight.assign(weight + (noise if len(weight.shape) < 2 else 0))
    return model


def named(num_nodes):
    return [f"n{row}" for row in range(num_nodes)]
