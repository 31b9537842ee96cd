"""Encoders that stack one kind of graph layer. `Stack` describes their arguments."""

from collections.abc import Sequence
from typing import Any

import keras

from tfgnn_zoo import layers
from tfgnn_zoo.encoders.stack import Stack


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class GCN(Stack):
    """A stack of `GCNConv` layers: `GCN([16, 7], dropout=0.5)`."""

    def make_layer(self, units: int, last: bool, **options: Any) -> layers.GraphLayer:
        return layers.GCNConv(units, **options)


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class ChebNet(Stack):
    """A stack of `ChebConv` layers: `ChebNet([16, 7], order=2)`."""

    def make_layer(self, units: int, last: bool, **options: Any) -> layers.GraphLayer:
        return layers.ChebConv(units, **options)


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class GraphSAGE(Stack):
    """A stack of `SAGEConv` layers: `GraphSAGE([64, 7], aggregator="pool")`."""

    def make_layer(self, units: int, last: bool, **options: Any) -> layers.GraphLayer:
        return layers.SAGEConv(units, **options)


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class GAT(Stack):
    """A stack of `GATConv` layers: `GAT([8, 7], heads=[8, 1])`.

    `units` are per head. Heads are concatenated, except in the last layer, where they are averaged.
    """

    def __init__(self, units: Sequence[int], *, activation: Any = "elu", **options: Any) -> None:
        super().__init__(units, activation=activation, **options)

    def make_layer(self, units: int, last: bool, **options: Any) -> layers.GraphLayer:
        return layers.GATConv(units, **{"concat": not last} | options)


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class GATv2(GAT):
    """A stack of `GATv2Conv` layers, with heads as in `GAT`: `GATv2([8, 7], heads=[8, 1])`."""

    def make_layer(self, units: int, last: bool, **options: Any) -> layers.GraphLayer:
        return layers.GATv2Conv(units, **{"concat": not last} | options)


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class GIN(Stack):
    """A stack of `GINConv` layers: `GIN([64, 64, 64], norm="batch")`. Its sums grow unless it has a norm."""

    def make_layer(self, units: int, last: bool, **options: Any) -> layers.GraphLayer:
        return layers.GINConv(units, **options)


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class APPNP(Stack):
    """A perceptron whose output is propagated by `APPNPConv`: `APPNP([64, 7], hops=10, teleport=0.1)`."""

    def make_layer(self, units: int, last: bool, **options: Any) -> layers.GraphLayer:
        return layers.APPNPConv(units, **(options if last else options | {"hops": 0}))
