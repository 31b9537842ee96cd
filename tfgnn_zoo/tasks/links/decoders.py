"""Layers from node vectors to the logit that a pair of nodes is linked."""

from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.layers.base import Shape, known_width
from tfgnn_zoo.ops.segments import at_rows
from tfgnn_zoo.tasks.links import neighbors
from tfgnn_zoo.tasks.links.neighbors import Neighbors

States = dict[str, tf.Tensor]

# The numbers that one chunk of pairs may gather, so that it stays in cache.
_CHUNK = 2**21
# Cosines are multiplied by this at first. Adam would take hundreds of steps to get there from 1.
_SHARPNESS = 5.0


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class DotDecoder(keras.layers.Layer):
    """The dot product of two nodes' vectors, each scaled to length 1, with a learned scale and offset.

    Every decoder works in two stages, so that a server can store the first. `node_states` does the work
    per node. `score` and `score_all` then read only the rows and neighbour lists of the nodes concerned.

    Args:
        directed: Whether `(u, v)` may score differently from `(v, u)`. `LinkPredictor` sets it.

    Shapes:
        vectors: `(nodes, width)`.
        block: The whole graph, sorted by target and then source.
        pairs: `(count, 2)`, int64 rows of source and target.
        output: `(count,)` logits.
    """

    def __init__(self, directed: bool = False, **kwargs: Any) -> None:
        # Half precision would turn close scores into ties.
        super().__init__(**kwargs | {"dtype": "float32", "autocast": False})
        self.directed = directed
        self.supports_jit = False  # The number of neighbours, and so of shapes, changes with every step.

    def build(self, vectors_shape: Shape) -> None:
        self.width = width = known_width(vectors_shape)
        self.log_scale = self.add_weight(name="log_scale", shape=(), initializer="zeros")
        self.offset = self.add_weight(name="offset", shape=(), initializer="zeros")
        if self.directed:
            self.turn = self.add_weight(name="turn", shape=(width, width), initializer="identity")

    def call(
        self, vectors: tf.Tensor, block: ops.Block, pairs: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        lists = self.neighbors(block)
        states = self.node_states(vectors, self.degrees(block, lists))
        return (self.score if training else self.score_in_chunks)(states, lists, pairs)

    def neighbors(self, block: ops.Block) -> Neighbors:
        """Returns the neighbour lists that scoring takes, which ignore direction."""
        return neighbors.either_way(block) if self.directed else neighbors.incoming(block)

    def degrees(self, block: ops.Block, lists: Neighbors) -> tf.Tensor:
        """Returns a column of neighbour counts and, if the graph is directed, one of source counts."""
        counts = [lists.counts, neighbors.incoming(block).counts] if self.directed else [lists.counts]
        return tf.cast(tf.stack(counts, 1), tf.float32)

    def node_states(self, vectors: tf.Tensor, degrees: tf.Tensor) -> States:
        """Returns tensors with a row per node. Each row depends on that node's vector and degrees alone."""
        unit = tf.math.l2_normalize(tf.cast(vectors, tf.float32), 1, epsilon=1e-8)
        return {"vectors": unit}

    def score(self, states: States, lists: Neighbors, pairs: tf.Tensor) -> tf.Tensor:
        """Returns a logit per pair."""
        return self._scaled(self._cosines(states, pairs))

    def score_all(self, states: States, own: States, lists: Neighbors, adjacent: Any) -> tf.Tensor:
        """Returns `(sources, nodes)` logits from some sources, which need not be in the graph, to every node.

        Args:
            states, lists: The graph's.
            own: The sources' states.
            adjacent: The sources' distinct neighbours, as `Neighbors.of` gives them.
        """
        return self._scaled(self._all_cosines(states, own))

    def score_in_chunks(self, states: States, lists: Neighbors, pairs: tf.Tensor) -> tf.Tensor:
        """Returns what `score` does, in memory that does not grow with the pairs' widths or degrees."""
        spent = tf.cumsum(self.width + 8 * tf.reduce_min(tf.gather(lists.counts, pairs), 1))
        count = tf.size(spent)

        def add_chunk(start: tf.Tensor, logits: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            end = tf.searchsorted(spent, [spent[start] + _CHUNK])[0]
            return end, logits.write(logits.size(), self.score(states, lists, pairs[start:end]))

        empty = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False, element_shape=[None])
        first = (0, empty.write(0, tf.zeros([0])))
        _, logits = tf.while_loop(lambda start, _: start < count, add_chunk, first, parallel_iterations=2)
        return logits.concat()

    def _cosines(self, states: States, pairs: tf.Tensor) -> tf.Tensor:
        sources, targets = (at_rows(states["vectors"], pairs[:, end]) for end in range(2))
        return tf.reduce_sum(self._turned(sources) * targets, 1)

    def _all_cosines(self, states: States, own: States) -> tf.Tensor:
        return tf.matmul(self._turned(own["vectors"]), states["vectors"], transpose_b=True)

    def _turned(self, sources: tf.Tensor) -> tf.Tensor:
        return tf.math.l2_normalize(tf.matmul(sources, self.turn), 1, 1e-8) if self.directed else sources

    def _scaled(self, cosines: tf.Tensor) -> tf.Tensor:
        return _SHARPNESS * (tf.exp(self.log_scale) * cosines + self.offset)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"directed": self.directed}


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class MLPDecoder(DotDecoder):
    """Adds to `DotDecoder`'s logit an MLP on the pair: its dot product, and each end's vector and degree.

    Args:
        units: The width of the hidden layer.
        **kwargs: As in `DotDecoder`.
    """

    def __init__(self, units: int = 32, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = arguments.positive("units", units)

    def build(self, vectors_shape: Shape) -> None:
        super().build(vectors_shape)
        self.describe = self._dense(self.width + 1 + self.directed, self.units, "tanh")
        self.as_source = self._dense(self.units, self.units)
        if self.directed:
            self.as_target = self._dense(self.units, self.units)
        self.cosine_kernel = self.add_weight(name="cosine_kernel", shape=(1, self.units))
        self.output_kernel = self.add_weight(name="output_kernel", shape=(self.units, 1))

    def node_states(self, vectors: tf.Tensor, degrees: tf.Tensor) -> States:
        states = super().node_states(vectors, degrees)
        traits = self.describe(tf.concat([states["vectors"], tf.math.log1p(degrees) - 2], 1))
        source = self.as_source(traits)
        target = self.as_target(traits) if self.directed else source
        return states | {"source": source, "target": target} | self._more_states(traits, degrees)

    def score(self, states: States, lists: Neighbors, pairs: tf.Tensor) -> tf.Tensor:
        return self._logits(self._cosines(states, pairs), self._hidden(states, lists, pairs))

    def score_all(self, states: States, own: States, lists: Neighbors, adjacent: Any) -> tf.Tensor:
        cosines, hidden = self._all_cosines(states, own), self._all_hidden(states, own, lists, adjacent)
        logits = self._logits(tf.reshape(cosines, [-1]), tf.reshape(hidden, [-1, self.units]))
        return tf.reshape(logits, tf.shape(cosines))

    def _more_states(self, traits: tf.Tensor, degrees: tf.Tensor) -> States:
        return {}

    def _hidden(self, states: States, lists: Neighbors, pairs: tf.Tensor) -> tf.Tensor:
        return at_rows(states["source"], pairs[:, 0]) + at_rows(states["target"], pairs[:, 1])

    def _all_hidden(self, states: States, own: States, lists: Neighbors, adjacent: Any) -> tf.Tensor:
        return own["source"][:, None] + states["target"]

    def _logits(self, cosines: tf.Tensor, hidden: tf.Tensor) -> tf.Tensor:
        hidden = tf.nn.relu(hidden + tf.matmul(cosines[:, None], self.cosine_kernel))
        return self._scaled(cosines) + tf.matmul(hidden, self.output_kernel)[:, 0]

    def _dense(self, width: int, units: int, activation: str | None = None) -> keras.Layer:
        layer = keras.layers.Dense(units, activation, dtype="float32")
        layer.build((None, width))
        return layer

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}


@keras.saving.register_keras_serializable(package="tfgnn_zoo")
class CommonNeighborDecoder(MLPDecoder):
    """An `MLPDecoder` whose hidden layer also takes a sum over the pair's common neighbours.

    It follows Wang, Yang and Zhang's neural common neighbour model. Each neighbour adds a few numbers
    learned from its vector and degree, and three powers of its degree, from which the classic counts follow.
    Neighbours are counted without direction or weight. A pair costs the smaller of its two degrees.
    """

    _POOLED = 8

    def build(self, vectors_shape: Shape) -> None:
        super().build(vectors_shape)
        self.as_neighbor = self._dense(self.units, self._POOLED - 3, "sigmoid")
        self.pool_kernel = self.add_weight(name="pool_kernel", shape=(self._POOLED, self.units))

    def _more_states(self, traits: tf.Tensor, degrees: tf.Tensor) -> States:
        powers = (4 / (degrees[:, :1] + 1)) ** [0.0, 0.5, 1.0]
        return {"neighbor": tf.concat([powers, self.as_neighbor(traits)], 1)}

    def _hidden(self, states: States, lists: Neighbors, pairs: tf.Tensor) -> tf.Tensor:
        places, shared = lists.common(pairs[:, 0], pairs[:, 1])
        pooled = self._pooled(at_rows(states["neighbor"], shared), places, tf.shape(pairs)[0])
        return super()._hidden(states, lists, pairs) + pooled

    def _all_hidden(self, states: States, own: States, lists: Neighbors, adjacent: Any) -> tf.Tensor:
        hidden = super()._all_hidden(states, own, lists, adjacent)
        sources, middles = adjacent
        places, targets = lists.of(middles)
        messages = tf.gather(tf.gather(states["neighbor"], middles), places)
        # Most nodes share no neighbour with a source, and get nothing.
        slots, places = tf.unique(tf.gather(sources, places) * lists.num_nodes + targets)
        pooled = self._pooled(messages, places, tf.size(slots))
        flat = tf.tensor_scatter_nd_add(tf.reshape(hidden, [-1, self.units]), slots[:, None], pooled)
        return tf.reshape(flat, tf.shape(hidden))

    def _pooled(self, messages: tf.Tensor, places: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        sums = tf.math.unsorted_segment_sum(messages, places, count)
        return tf.matmul(tf.math.log(1 + 4 * sums), self.pool_kernel)


DECODERS = {"dot": DotDecoder, "mlp": MLPDecoder, "common_neighbors": CommonNeighborDecoder}
