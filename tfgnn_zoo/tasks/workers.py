"""A model's `tf.distribute` strategy, and what its processes must agree on. All of them make each call."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike


def is_distributed(model: keras.Model) -> bool:
    """Whether the model was made in a strategy's scope, or is being used in one."""
    return model._distribute_strategy is not None or tf.distribute.has_strategy()


def scope(model: keras.Model) -> AbstractContextManager[Any]:
    """Enters the model's strategy, so that the variables made later, such as its weights, are mirrored."""
    return model.distribute_strategy.scope() if is_distributed(model) else nullcontext()


def are_several(strategy: tf.distribute.Strategy) -> bool:
    return isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)


def own_replicas(strategy: tf.distribute.Strategy) -> list[int]:
    """Returns the numbers of the replicas that this process feeds. The chief has replica 0."""
    if not are_several(strategy):
        return list(range(strategy.num_replicas_in_sync))
    numbers = strategy.experimental_distribute_values_from_function(lambda at: at.replica_id_in_sync_group)
    return [int(number) for number in strategy.experimental_local_results(numbers)]


def from_each(strategy: tf.distribute.Strategy, numbers: ArrayLike) -> np.ndarray:
    """Returns the whole numbers that each process gives, the chief's first."""
    own = np.array([numbers], np.int64)
    return _gathered(strategy, tf.constant(own)).numpy() if are_several(strategy) else own


@tf.function(autograph=False)  # Run eagerly, `gather` would trace a new function in every call.
def _gathered(strategy: tf.distribute.Strategy, own: tf.Tensor) -> tf.Tensor:
    return strategy.gather(strategy.run(lambda: tf.identity(own)), axis=0)


def require_same(strategy: tf.distribute.Strategy, number: int, complaint: str) -> None:
    if np.ptp(from_each(strategy, number)):
        raise ValueError(complaint)


@contextmanager
def use_chief_random_state(strategy: tf.distribute.Strategy) -> Iterator[None]:
    """Makes every worker draw the chief's seeds from NumPy's global generator, so that all shuffle alike.

    On exit, the other workers' generators are restored to their state on entry.
    """
    if not are_several(strategy):
        yield
        return
    own_state = name, keys, position, *rest = np.random.get_state()
    *keys, position = from_each(strategy, [*keys, position])[0]
    np.random.set_state((name, keys, position, *rest))  # type: ignore[arg-type]
    try:
        yield
    finally:
        if 0 not in own_replicas(strategy):
            np.random.set_state(own_state)


class StopTogether(keras.callbacks.Callback):
    """Stops every worker when one stops, say by its own clock. The others would wait for it for ever."""

    def on_epoch_end(self, *step_and_logs: Any, **_: Any) -> None:
        wishes = from_each(self.model.distribute_strategy, self.model.stop_training)
        self.model.stop_training = bool(wishes.any())

    on_train_batch_end = on_epoch_end
