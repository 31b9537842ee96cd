"""The GraphSAGE layer."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.base import GraphLayer, Shape, biased, known_width


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class SAGEConv(GraphLayer):
    """GraphSAGE (Hamilton, Ying and Leskovec, 2017, arXiv:1706.02216, algorithm 1).

        output_i = activation(h_i W_self + AGGREGATE(h_j for each source j of i) W_neighbor + b)

    Args:
        units: Width of each node's output.
        aggregator: `"mean"`. `"gcn"`: the mean over the sources and the node itself, with no W_self.
            `"pool"`: the `pool` of `pool_activation(h_j W_pool + b_pool)`. `"lstm"`: an LSTM over the
            sources, drawn and shuffled in training and otherwise in an order fixed by their rows.
            Means are weighted by the edges; the maximum and the LSTM ignore weights.
        normalize: Whether to scale each output to length 1.
        aggregator_units: Width of the pooled vectors or the LSTM; by default `units`, but at least 32.
        pool: `"max"` or `"mean"`.
        pool_activation: The activation before pooling.
        max_neighbors: The most sources that the LSTM reads for one node.
        **kwargs: As in `GraphLayer`, which also gives the shapes.
    """

    def __init__(
        self,
        units: int,
        aggregator: str = "mean",
        *,
        normalize: bool = False,
        aggregator_units: int | None = None,
        pool: str = "max",
        pool_activation: str | Callable | None = "relu",
        max_neighbors: int = 32,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        self.aggregator = arguments.one_of("aggregator", aggregator, ("mean", "gcn", "pool", "lstm"))
        self.normalize = normalize
        self.aggregator_units = arguments.positive("aggregator_units", aggregator_units or max(units, 32))
        self.pool = arguments.one_of("pool", pool, ("max", "mean"))
        self.pool_activation = keras.activations.get(pool_activation)
        self.max_neighbors = arguments.positive("max_neighbors", max_neighbors)
        if aggregator == "lstm":
            self.seed_generator = keras.random.SeedGenerator()

    def build(self, features_shape: Shape) -> None:
        width, inner = known_width(features_shape), self.aggregator_units
        if self.aggregator != "gcn":
            self.self_kernel = self.add_kernel("self_kernel", width, self.units)
        aggregated = inner if self.aggregator in ("pool", "lstm") else width
        self.neighbor_kernel = self.add_kernel("neighbor_kernel", aggregated, self.units)
        super().build(features_shape)
        if self.aggregator == "pool":
            self.pool_kernel = self.add_kernel("pool_kernel", width, inner)
            self.pool_bias = self.add_bias("pool_bias", inner)
        if self.aggregator == "lstm":
            self.lstm_kernel = self.add_kernel("lstm_kernel", width, 4 * inner)
            self.recurrent_kernel = self.add_kernel("recurrent_kernel", inner, 4 * inner)
            self.lstm_bias = self.add_bias("lstm_bias", 4 * inner)

    def convolve(self, features: ops.Features, block: ops.Block, training: bool) -> tf.Tensor:
        if self.aggregator == "gcn":
            looped = ops.row_normalize(ops.with_self_loops(block))
            return ops.aggregate_projected(looped, features, self.neighbor_kernel)
        own = ops.project_targets(block, features, self.self_kernel)
        return own + self._neighbors(features, block, training)

    def _neighbors(self, features: ops.Features, block: ops.Block, training: bool) -> tf.Tensor:
        if self.aggregator == "mean":
            return ops.aggregate_projected(ops.row_normalize(block), features, self.neighbor_kernel)
        aggregate = self._pool if self.aggregator == "pool" else self._lstm
        return ops.project(aggregate(features, block, training), self.neighbor_kernel)

    def _pool(self, features: ops.Features, block: ops.Block, training: bool) -> tf.Tensor:
        messages = self.pool_activation(biased(ops.project(features, self.pool_kernel), self.pool_bias))
        if self.pool == "max":
            return ops.aggregate_max(block, messages, training)
        return ops.aggregate_mean(block, messages)

    def _lstm(self, features: ops.Features, block: ops.Block, training: bool) -> tf.Tensor:
        gates = biased(ops.project(features, self.lstm_kernel), self.lstm_bias)
        seed = self.seed_generator.next() if training else None
        return ops.aggregate_lstm(block, gates, self.recurrent_kernel, self.max_neighbors, seed)

    def finish(self, output: tf.Tensor) -> tf.Tensor:
        output = super().finish(output)
        return tf.cast(tf.math.l2_normalize(ops.widen(output), 1), output.dtype) if self.normalize else output

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "aggregator": self.aggregator,
            "normalize": self.normalize,
            "aggregator_units": self.aggregator_units,
            "pool": self.pool,
            "pool_activation": keras.activations.serialize(self.pool_activation),
            "max_neighbors": self.max_neighbors,
        }
