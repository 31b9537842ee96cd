"""How the models in format_1/ were made: `python -m tests.compatibility.make_format_1`.

They stand for the folders that users have saved, so one is never made again. This adds only those that are
missing, such as one for a new encoder.
"""

import json
from dataclasses import asdict
from pathlib import Path

import keras

import tfgnn_zoo as zoo
from tests.compatibility import made_up
from tfgnn_zoo import encoders, layers
from tfgnn_zoo import preprocessing as steps
from tfgnn_zoo.presets import training

FOLDER = Path(__file__).parent / "format_1"


def own_encoder():
    inputs = features, adjacency = keras.Input((3,)), keras.Input((None,), sparse=True)
    hidden = layers.MessagePassing(3, "max", "concat", activation="tanh")(features, adjacency)
    return keras.Model(inputs, layers.GATv2Conv(2, heads=2)(layers.Dropout(0.1)(hidden), adjacency))


def structural():
    features = [steps.RowNormalize(), steps.Constant(), steps.Degree("both"), steps.PageRank()]
    return [*features, steps.ClusteringCoefficient(), steps.CycleCounts()]


def structure():
    added = [steps.OneHotId(), steps.VirtualEdges(), steps.VirtualNode()]
    return [*added, steps.EdgeDropout(0.1), steps.NodeDropout(0.1)]


TABLE_RECIPE = {
    "task": {"class": "NodeClassifier", "known_labels": True},
    "encoder": {"class": "GCN", "units": [3, 3], "skip": "residual", "dropout": 0.1, "l2": 0.01},
    "node_split": {"seed": 0},
    "monitor": "accuracy",
    "epochs": 10,
}
# By name: the data, and the model or its recipe.
MODELS = {
    "gcn_table": ("table", TABLE_RECIPE),
    "label_propagation": (
        "classes",
        lambda: zoo.NodeClassifier(encoders.LabelPropagation(3), 3, head=None, known_labels=True),
    ),
    "gat_labels": (
        "labels",
        lambda: zoo.NodeClassifier(
            encoders.GAT([2], heads=2), 2, multi_label=True, preprocessing=structure()
        ),
    ),
    "cheb_values": ("values", lambda: zoo.NodeRegressor(encoders.ChebNet([3]), preprocessing=structural())),
    "lookup_embedder": (
        "featureless",
        lambda: zoo.NodeEmbedder(encoders.Lookup(3, encoders.APPNP([2], hops=2))),
    ),
    "sage_links": (
        "directed",
        lambda: zoo.LinkPredictor(
            encoders.GraphSAGE(
                [3] * 4, aggregator=["mean", "gcn", "pool", "lstm"], aggregator_units=3, activation="tanh"
            )
        ),
    ),
    "gatv2_mlp_links": ("undirected", lambda: zoo.LinkPredictor(encoders.GATv2([3]), "mlp")),
    "gin_graphs": (
        "graph_classes",
        lambda: zoo.GraphClassifier(
            encoders.GIN(
                [3],
                hidden_units=3,
                learn_epsilon=True,
                norm="batch",
                activation="prelu",
                activate_output=True,
            ),
            2,
        ),
    ),
    "own_encoder_graphs": (
        "graph_values",
        lambda: zoo.GraphRegressor(own_encoder(), 2, readout=["sum", "max", "attention"]),
    ),
}


def make(folder, data_name, model):
    keras.utils.set_random_seed(0)
    data = made_up.DATA[data_name]()
    if isinstance(model, dict):
        run = training.train(zoo.presets.Recipe(tables=dict(data.table_options), **model), data)
        model = run.model
        model.save_to_preset(folder)
        (folder / "recipe.json").write_text(json.dumps(asdict(run.recipe)))
    else:
        model = model()
        model.fit(data, epochs=10, verbose=0)
        model.save_to_preset(folder)
    expected = made_up.predictions(model, data).astype(float).round(6).tolist()
    (folder / "expected.json").write_text(json.dumps({"data": data_name, "predictions": expected}))


if __name__ == "__main__":
    for name, (data_name, model) in MODELS.items():
        if not (FOLDER / name).exists():
            make(FOLDER / name, data_name, model)
