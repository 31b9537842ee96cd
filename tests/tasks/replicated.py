"""The processes that test_replicas.py starts: devices and clusters must be set before TensorFlow runs."""

import json
import os
import sys
from unittest import mock

import keras
import numpy as np
import tensorflow as tf

import tfgnn_zoo as zoo
from tests.tasks import cases, test_logs
from tfgnn_zoo.tasks.batches import Batching

GRAPH = cases.communities()  # It has 36 training nodes.
# With two replicas, the last step of an epoch has batches of 11 and 3 seeds, or else of 4 and none.
UNEVEN, IDLE = 22, 16


def classifier(clipped=False):
    """SGD, because Adam would hide a gradient of the wrong size."""
    encoder = zoo.encoders.GCN([8, 8], kernel_regularizer="l2")
    model = zoo.NodeClassifier(encoder, 3)
    optimizer = keras.optimizers.SGD(0.3, momentum=0.5, global_clipnorm=0.1 if clipped else None)
    model.compile(keras.optimizers.LossScaleOptimizer(optimizer) if clipped else optimizer)
    model.adapt(GRAPH)
    rng = np.random.default_rng(0)
    model.set_weights([rng.normal(0, 0.5, weight.shape) for weight in model.get_weights()])
    return model


def outcome(model, batch_size, seed=0, epochs=2, **options):
    np.random.seed(seed)
    weights = {0: 3.0}
    history = model.fit(
        GRAPH, epochs=epochs, batch_size=batch_size, class_weight=weights, verbose=0, **options
    )
    flat = np.concatenate([weight.ravel() for weight in model.get_weights()])
    return history.history | {"weights": flat.tolist()}


def refusal(action):
    try:
        action()
    except ValueError as error:
        return str(error)


def on_logical_devices():
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    with strategy.scope():
        model, clipped = classifier(), classifier(clipped=True)
        with_array_metrics = test_logs.create_model()
        misplaced = zoo.NodeClassifier(zoo.encoders.GCN([8]), 3)
    misplaced.compile(keras.optimizers.SGD())
    history = with_array_metrics.fit(test_logs.GRAPH, epochs=1, batch_size=IDLE, verbose=0).history
    return {
        "array logs": {name: np.asarray(value).tolist() for name, (value,) in history.items()},
        "probabilities": with_array_metrics.predict(test_logs.GRAPH).tolist(),
        "uneven": outcome(model, UNEVEN),
        "idle": outcome(model, IDLE),
        "padded": outcome(clipped, IDLE, padded=True),
        "whole graph": refusal(lambda: model.fit(GRAPH)),
        "misplaced": refusal(lambda: misplaced.fit(GRAPH, batch_size=8)),
    }


def as_worker(number, folder, *addresses):
    task = {"type": "worker", "index": int(number)}
    os.environ["TF_CONFIG"] = json.dumps({"cluster": {"worker": addresses}, "task": task})
    with tf.distribute.MultiWorkerMirroredStrategy().scope():
        model = classifier()

    def stop_alone(epoch, logs):
        model.stop_training = number == "1" and epoch == 1

    # The workers are seeded differently, and only the second asks to stop.
    stop = keras.callbacks.LambdaCallback(on_epoch_end=stop_alone)
    with mock.patch.object(Batching, "draw", autospec=True, side_effect=Batching.draw) as draw:
        results = {"uneven": outcome(model, UNEVEN, int(number), epochs=9, callbacks=[stop])}
    assert draw.call_count == 4  # Half of the four batches in each of two epochs.
    expected_generator = np.random.RandomState(int(number))
    if number == "0":  # Only the chief's generator supplies the seed.
        expected_generator.randint(2**31)
    assert np.random.random() == expected_generator.random()
    backup = keras.callbacks.BackupAndRestore(folder, delete_checkpoint=False)
    outcome(model, IDLE, epochs=1, callbacks=[backup])
    model.set_weights([0 * weight for weight in model.get_weights()])
    results["resumed"] = outcome(model, IDLE, callbacks=[backup])
    other = GRAPH.with_features(GRAPH.features + int(number))
    return results | {"other data": refusal(lambda: model.fit(other, batch_size=8))}


if __name__ == "__main__":
    print(json.dumps(as_worker(*sys.argv[1:]) if sys.argv[1:] else on_logical_devices()))
