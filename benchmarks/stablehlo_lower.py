"""Lowers the XLA path to StableHLO, for stablehlo_run.py to run on a host that has JAX but no TensorFlow.

    uv run python benchmarks/stablehlo_lower.py FOLDER

Each program maps a graph and weights to the loss, the predictions and, unless it is for inference, every
gradient. The expected results come from the CSR back end.
"""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import typer
import workloads
import zoo_side

import tfgnn_zoo as zoo

CHECKED_SCALE = 0.01
OTHER_ENCODERS = {
    "cheb": lambda: zoo.encoders.ChebNet([32, 32], norm="layer", skip="residual"),
    "sage_pool": lambda: zoo.encoders.GraphSAGE([32, 32], aggregator="pool"),
    "sage_lstm": lambda: zoo.encoders.GraphSAGE([32, 32], aggregator="lstm"),
    "gatv2": lambda: zoo.encoders.GATv2([8, 8], heads=4),
    "gin": lambda: zoo.encoders.GIN([32, 32], norm="layer"),
    "appnp": lambda: zoo.encoders.APPNP([32, 32]),
}


def program(model, gradients: bool):
    def run(indices, features, labels, *weights):
        nodes = features.shape[0]
        adjacency = tf.SparseTensor(indices, tf.ones(indices.shape[0]), [nodes, nodes])
        with (
            keras.StatelessScope(list(zip(model.trainable_weights, weights, strict=True))),
            tf.GradientTape() as tape,
        ):
            tape.watch(weights)
            predictions = model((features, zoo.ops.whole_graph_block(adjacency)))
            loss = tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(labels, predictions))
        found = tape.gradient(loss, weights) if gradients else []
        return [loss, predictions, *map(tf.convert_to_tensor, found)]

    return run


def main(folder: Path, timed_scale: float = 1.0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    keras.utils.set_random_seed(0)
    graphs = {scale: workloads.program_inputs(scale) for scale in (CHECKED_SCALE, timed_scale)}
    models = {
        name: zoo_side.make_model(name, workloads.architecture(name, "random"), 40)
        for name in workloads.MODELS
    }
    models |= {name: zoo.NodeClassifier(make(), 40) for name, make in OTHER_ENCODERS.items()}
    for name, model in models.items():
        model.build([(None, 128), (None, None)])
        weights = model.get_weights()
        timed = [("train", timed_scale), ("predict", timed_scale)] if name in workloads.MODELS else []
        for kind, scale in [("check", CHECKED_SCALE), *timed]:
            specs = [tf.TensorSpec.from_tensor(tf.constant(array)) for array in (*graphs[scale], *weights)]
            function = tf.function(program(model, kind != "predict"), jit_compile=True, autograph=False)
            (folder / f"{name}.{kind}.mlir").write_text(
                function.experimental_get_compiler_ir(*specs)(stage="stablehlo")
            )
        expected = program(model, gradients=True)(*map(tf.constant, (*graphs[CHECKED_SCALE], *weights)))
        np.savez(folder / f"{name}.weights.npz", *weights)
        np.savez(folder / f"{name}.expected.npz", *expected)
    np.savez(folder / "inputs.npz", *graphs[CHECKED_SCALE])
    np.save(folder / "timed_scale.npy", timed_scale)


if __name__ == "__main__":
    typer.run(main)
