"""What each training step learns from."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tfgnn_zoo.sampling import NegativeSampler
from tfgnn_zoo.splits import EdgeSplit

# More edges than this in a step add memory and time, and next to nothing to its gradient.
MAX_SUPERVISED = 2**15


def epoch_batches(split: EdgeSplit, share: float) -> Callable[[], list[tuple[tf.Tensor, tf.Tensor]]]:
    """Returns a function that draws an epoch's one step: some training edges, and as many non-edges.

    It reads nothing of the held-out edges, which may therefore be drawn as negatives.
    """
    if not 0 < share < 1:
        raise ValueError(f"supervised_share must be between 0 and 1, not {share!r}.")
    edges, sampler = split.train, NegativeSampler(split.train_graph)
    count = int(np.clip(round(share * len(edges)), 1, MAX_SUPERVISED))
    rng = np.random.default_rng(np.random.randint(2**31))  # keras.utils.set_random_seed reaches this.

    def draw() -> list[tuple[tf.Tensor, tf.Tensor]]:
        chosen = np.sort(rng.choice(len(edges), count, replace=False, shuffle=False))
        return [(tf.constant(edges.take(chosen, axis=0)), tf.constant(sampler.pairs(count, rng)))]

    return draw


def dropout_for(width: int, num_edges: int) -> float:
    """Returns a feature dropout rate that leaves a step at most about one feature for every eight edges.

    Narrow features are left whole: each of them may be needed, and they are too few to name a node.
    """
    return 0.0 if width <= 64 else round(min(width / (width + num_edges / 8), 0.9), 2)
