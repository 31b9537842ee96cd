"""This library's side of each kind of work."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import scipy.sparse as sp
import tensorflow as tf
import workloads
import zoo_side

import tfgnn_zoo as zoo
from tfgnn_zoo import tensors
from tfgnn_zoo.tasks.links.supervision import MAX_SUPERVISED
from timing.trial import SECONDS, Trial
from timing.zoo_graphs import save_graph as save_graph

VERSIONS = {"TensorFlow": tf.__version__, "Keras": keras.__version__}


def _count_weights(trial: Trial, model: keras.Model) -> None:
    trial.count_weights((weight.name, weight.shape) for weight in model.trainable_weights)


def _time_fit(trial: Trial, model: keras.Model, data, compiling: dict | None = None, **options) -> None:
    model.compile(keras.optimizers.Adam(workloads.LEARNING_RATE), **compiling or {})
    watch = workloads.Stopwatch(SECONDS, warm_up=1)
    timer = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: setattr(model, "stop_training", watch.lap())
    )
    history = model.fit(data, epochs=100_000, callbacks=[timer], verbose=0, **options).history
    assert np.isfinite(history["val_loss"]).all(), "The epochs did not validate, or diverged."
    trial.figures |= {"first": watch.marks[1] - trial.started, "epoch": watch.median}
    _count_weights(trial, model)


def _time_predict(trial: Trial, model: keras.Model, wrap=lambda graph: graph) -> None:
    def new_graph():
        return wrap(zoo.Graph(trial.data["adjacency"], features=trial.data["features"]))

    seen = new_graph()
    if not model.built:
        model.adapt(seen)
    trial.time("predict", lambda: model.predict(seen, verbose=0), warm_up=2)
    trial.time("new_graph", lambda: model.predict(new_graph(), verbose=0), warm_up=0)
    _count_weights(trial, model)


def _classifier(trial: Trial):
    return zoo_side.make_model(trial.model, trial.shape, trial.classes)


def _own_model(trial: Trial, activation: str | None = None) -> keras.Model:
    """Returns the architecture as a user would write it from layers."""
    given, shape = trial.data["features"], trial.shape
    hidden = features = keras.Input(given.shape[1:], sparse=sp.issparse(given))
    adjacency = keras.Input((None,), sparse=True)
    for number, (units, heads) in enumerate(shape.layers(trial.classes)):
        kind = {"gcn": zoo.layers.GCNConv, "sage_mean": zoo.layers.SAGEConv, "gat": zoo.layers.GATConv}
        options = {"heads": heads} if trial.model == "gat" else {}
        if number < len(shape.widths):
            hidden = kind[trial.model](units, activation="relu", **options)(hidden, adjacency)
            hidden = keras.layers.Dropout(workloads.DROPOUT)(hidden)
        else:
            hidden = kind[trial.model](units, activation=activation, **options)(hidden, adjacency)
    outputs = keras.layers.Dense(trial.classes, activation)(hidden) if shape.head else hidden
    return keras.Model([features, adjacency], outputs)


def fit(trial: Trial) -> None:
    _time_fit(trial, _classifier(trial), zoo_side.as_graph(trial.data))


def predict(trial: Trial) -> None:
    _time_predict(trial, _classifier(trial))


def keras_fit(trial: Trial) -> None:
    graph = zoo_side.as_graph(trial.data)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    compiling = {"loss": loss, "weighted_metrics": ["accuracy"]}
    validation = graph.as_dataset("validation")
    _time_fit(trial, _own_model(trial), graph.as_dataset(), compiling, validation_data=validation)


def keras_predict(trial: Trial) -> None:
    _time_predict(trial, _own_model(trial, "softmax"), zoo.Graph.as_dataset)


def encoder_fit(trial: Trial) -> None:
    task = zoo.NodeClassifier(_own_model(trial), trial.classes, head=None)
    _time_fit(trial, task, zoo_side.as_graph(trial.data))


def encoder_predict(trial: Trial) -> None:
    _time_predict(trial, zoo.NodeClassifier(_own_model(trial), trial.classes, head=None))


def links(trial: Trial) -> None:
    assert MAX_SUPERVISED == workloads.MAX_LINKS, "The sides would train on different numbers of pairs."
    shape = workloads.link_architecture(trial.model)
    encoder = zoo_side.make_encoder(trial.model, shape, workloads.LINK_WIDTH)
    split = zoo.splits.edges(zoo_side.as_graph(trial.data), validation=workloads.LINK_VALIDATION, test=0)
    task = zoo.LinkPredictor(encoder, "dot", feature_dropout=0.0)
    _time_fit(trial, task, split, supervised_share=workloads.LINK_SHARE)


def graphs(trial: Trial) -> None:
    data = trial.data
    joined = zoo.Graph(data["adjacency"], features=data["features"])
    collection = zoo.GraphCollection(joined, data["graph_index"], labels=data["labels"])
    encoder = zoo_side.make_encoder(trial.model, trial.shape, trial.classes)
    task = zoo.GraphClassifier(encoder, trial.classes, head="linear")
    split = collection.with_split(data["train"], data["validation"])
    _time_fit(trial, task, split, batch_size=workloads.GRAPHS_PER_BATCH)


def export(trial: Trial) -> None:
    task, features = _classifier(trial), trial.data["features"]
    task.adapt(zoo_side.as_graph(trial.data))
    with tempfile.TemporaryDirectory() as folder:
        loaded = tf.saved_model.load(str(task.export(folder)))
    source, target = workloads.listed_edges(trial.data)
    edges = {"num_nodes": np.array(features.shape[:1]), "source": source, "target": target}
    requests = dict.fromkeys(("serving_default", "embed"), {"features": workloads.dense(features)})
    if sp.issparse(features):
        rows, columns = (part.astype(np.int64) for part in features.tocoo().coords)
        requests["sparse"] = {
            "feature_rows": rows,
            "feature_columns": columns,
            "feature_values": features.data,
        }
    for name, request in requests.items():
        # Tensors already, as they are in a server that has decoded a request.
        inputs = {key: tf.constant(value) for key, value in (request | edges).items()}
        trial.time(name, lambda name=name, inputs=inputs: loaded.signatures[name](**inputs))
    _count_weights(trial, task)


def kernel(trial: Trial) -> None:
    adjacency = trial.data["adjacency"]
    block, values = tensors.to_block(adjacency), tf.random.normal([adjacency.shape[0], trial.width])
    aggregate = tf.function(zoo.ops.aggregate)
    trial.time("aggregate", lambda: aggregate(block, values))
    # Each edge reads a row, an index and a weight, and each node writes a row.
    trial.figures["bytes"] = adjacency.nnz * (4 * trial.width + 8) + adjacency.shape[0] * 4 * trial.width


def bandwidth(trial: Trial) -> None:
    """Streams through arrays far larger than the caches, on every core."""
    cores = len(os.sched_getaffinity(0))
    arrays = np.ones((cores, 2**28 // cores), np.float32)
    with ThreadPoolExecutor(cores) as pool:
        trial.time("read", lambda: list(pool.map(np.max, arrays)))
    trial.figures["bytes"] = arrays.nbytes
