"""The part of a graph that one node's output depends on, with a gate on each of the node's links."""

from typing import NamedTuple, Self

import tensorflow as tf

from tfgnn_zoo import ops, tensors


class GatedField(NamedTuple):
    """Blocks in which a gate of 0 removes the link with one neighbour, from the degrees too.

    Attributes:
        blocks: One for each hop, or the whole graph's. Their degrees leave out the gated links.
        edge_gates: For each block, each edge's gate, or the number of gates if it has none.
        source_gates: For each source of the first block, its gate. Then come the node, and any other.
        inward, outward: The weight of each link towards the node, and away from it.
        sources: The row in the graph of each source of the first block.
        place: The node's row in the encoder's output.
    """

    blocks: tuple[ops.Block, ...]
    edge_gates: tuple[tf.Tensor, ...]
    source_gates: tf.Tensor
    inward: tf.Tensor
    outward: tf.Tensor
    sources: tf.Tensor
    place: tf.Tensor

    @property
    def num_edges(self) -> int:
        return sum(len(gates) for gates in self.edge_gates)

    def unweighted(self) -> Self:
        """Returns the field with every edge's weight 1, and the degrees as they were."""
        return self._replace(
            blocks=tuple(block.with_weights(tf.sign(block.weights)) for block in self.blocks)
        )

    def gated(self, gates: tf.Tensor) -> ops.Block | tuple[ops.Block, ...]:
        """Returns what an encoder takes, with each link's weight multiplied by its gate."""
        added = tf.concat([gates * self.outward, [tf.reduce_sum(gates * self.inward), 0.0]], 0)
        added, gates = tf.gather(added, self.source_gates), tf.concat([gates, [1.0]], 0)
        blocks = tuple(
            block.with_weights(block.weights * tf.gather(gates, edge_gates))._replace(
                degrees=block.degrees + added[: tf.size(block.degrees)]
            )
            for block, edge_gates in zip(self.blocks, self.edge_gates, strict=True)
        )
        return blocks if len(blocks) > 1 else blocks[0]

    def features_of(self, features: ops.Features) -> ops.Features:
        """Returns the rows that the first block takes, given the whole graph's."""
        if isinstance(features, tf.SparseTensor):
            return tensors.to_tensor(tensors.to_host(ops.widen(features))[self.sources.numpy()])
        return ops.widen(tf.gather(features, self.sources))

    def scaled(self, features: ops.Features, scales: tf.Tensor) -> ops.Features:
        """Multiplies each neighbour's features by its scale."""
        scales = tf.gather(tf.concat([scales, [1.0, 1.0]], 0), self.source_gates)
        if isinstance(features, tf.SparseTensor):
            return ops.with_values(features, features.values * tf.gather(scales, features.indices[:, 0]))
        return features * scales[:, None]
