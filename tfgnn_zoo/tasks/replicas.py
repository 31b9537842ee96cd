"""Training steps under a `tf.distribute` strategy, and on padded batches.

Each replica takes the next batch of an epoch. Its gradient counts by its share of the step's labels, so the
update is that of one replica on the joined batch. A replica for which no batch is left has a share of zero.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import keras
import tensorflow as tf

from tfgnn_zoo import arguments, ops
from tfgnn_zoo.tasks import fingerprints, static_shapes, workers
from tfgnn_zoo.tasks.batches import BATCH_SIZE, FED_HERE, prefetched
from tfgnn_zoo.tasks.loop import Epoch, Feed, Steps, mean_loss
from tfgnn_zoo.tasks.tracing import Traced


def replica_options(model: Any, data: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Returns `fit`'s options for one replica, after checking that all workers have the same data."""
    strategy = model.distribute_strategy
    if strategy.num_replicas_in_sync == 1:
        return options
    if not {"batch_size", "fanouts", "subgraphs"} & set(options):
        raise ValueError(
            f"The strategy has {strategy.num_replicas_in_sync} replicas, which cannot share a step on the "
            "whole graph. Pass batch_size, and fanouts to sample neighbours."
        )
    if workers.are_several(strategy):
        summary = int(fingerprints.of_data([data, options.get("batch_size")])[:15], 16)
        workers.require_same(strategy, summary, "Every worker must fit on the same data and batch_size.")
    size = arguments.positive("batch_size", options.get("batch_size", BATCH_SIZE))
    return options | {"batch_size": math.ceil(size / strategy.num_replicas_in_sync)}


def trainer(model: Any, feed: Feed, padded: bool | None) -> Epoch:
    """Returns a function that trains for an epoch. `padded` is as in `fit`."""
    on_tpu = isinstance(model.distribute_strategy, tf.distribute.TPUStrategy)
    in_batches = feed.batches is not None and not tf.nest.flatten(feed.fixed)
    if padded or on_tpu:
        padded = True
        if obstacle := _obstacle_to_padding(model, in_batches):
            raise ValueError(f"Batches cannot be padded to static shapes: {obstacle}.")
    elif padded is None:
        padded = model.jit_compile and not _obstacle_to_padding(model, in_batches)
    # XLA would compile every batch anew, unless they are padded.
    if not (padded or workers.is_distributed(model) or (in_batches and model.jit_compile)):
        return model.steps.trainer(feed)
    key = ReplicaStep, padded, *map(id, model.trainable_weights)
    step = model.steps.kept(key, lambda: ReplicaStep(model, model.steps, bool(padded), xla=not on_tpu))
    padding = static_shapes.Padding() if padded else None
    return model.steps.trainer(Feed((), lambda: step.shares(feed, padding)), step)


def _obstacle_to_padding(model: Any, in_batches: bool) -> str | None:
    if not model.supports_jit:
        return f"a {type(model).__name__}'s step does not compile with XLA"
    if not in_batches:
        return "there are none. Pass batch_size and fanouts"
    head_reads_all_rows = any(
        isinstance(layer, keras.layers.BatchNormalization) or layer.activity_regularizer
        for layer in model._flatten_layers()
    )
    if head_reads_all_rows or model.hops_needed(training=True) is None:
        return (
            "batch norm, activity regularizers, augmentation and encoders without `hops` may read the "
            "padding. Use a built-in encoder, with norm='layer' if it needs one"
        )
    return _obstacle_in_loss(model)


def _obstacle_in_loss(model: Any) -> str | None:
    if getattr(model.loss, "reduction", "mean") in ("sum_over_batch_size", "mean"):
        return None
    return f"the loss must be a mean over rows, but has reduction={model.loss.reduction!r}. Use the default"


class ReplicaStep:
    """One update, from a batch for each of this process's replicas.

    Args:
        padded: Whether to pad the batches to static shapes.
        xla: Whether to compile a padded step's gradients with XLA. A TPU compiles the whole step itself.
    """

    def __init__(self, model: Any, steps: Steps, padded: bool, xla: bool) -> None:
        self._model, self._steps, self._strategy = model, steps, model.distribute_strategy
        self._check()
        self._own = workers.own_replicas(self._strategy)
        self._padded = padded
        self._gradients: Callable[..., Any] = self._replica_gradients
        if padded:
            self._run = tf.function(self._update, autograph=False)
            self._gradients = tf.function(self._replica_gradients, jit_compile=xla, autograph=False)
        else:
            self._run = Traced(self._update, jit_compile=False, eager=model.run_eagerly)

    def __call__(self, shares: tuple[Any, ...]) -> tuple[tf.Tensor, ...]:
        return self._run(*shares)

    def shares(self, feed: Feed, padding: static_shapes.Padding | None) -> Iterator[tuple[Any, ...]]:
        """Yields each step's fixed tensors, and each own replica's batch and how much of it is real."""
        steps = self._shares(feed, padding)  # A feed is only one batch ahead, and a step needs several.
        return itertools.takewhile(bool, prefetched(lambda _: next(steps, ()), itertools.count()))

    def _shares(self, feed: Feed, padding: static_shapes.Padding | None) -> Iterator[tuple[Any, ...]]:
        # Set on the prefetching thread's copy of the context, so for this epoch alone.
        FED_HERE.set(tuple(replica in self._own for replica in range(self._strategy.num_replicas_in_sync)))
        batches = iter(feed.batches() if feed.batches else [()])
        while group := list(itertools.islice(batches, self._strategy.num_replicas_in_sync)):
            # A replica with nothing to do repeats a batch, since all must take part in the sum.
            own = [group[replica % len(group)] for replica in self._own]
            real = [float(replica < len(group)) for replica in self._own]
            if padding:
                seeds, own = map(static_shapes.count_seeds, own), padding(own)
                real = [a * b / static_shapes.count_seeds(own[0]) for a, b in zip(real, seeds, strict=True)]
            yield feed.fixed, tuple(zip(own, map(tf.constant, real), strict=True))

    def _check(self) -> None:
        model, extended = self._model, self._strategy.extended
        variables = [*model.trainable_weights, model.optimizer._iterations]
        if workers.is_distributed(model) and not all(
            extended.variable_created_in_scope(variable.value) for variable in variables
        ):
            raise ValueError(
                "The model or its optimizer was made outside the strategy. Make, load and compile them "
                "inside `with strategy.scope():`."
            )
        if self._strategy.num_replicas_in_sync > 1 and (obstacle := _obstacle_in_loss(model)):
            raise ValueError(f"Replicas cannot share a step: {obstacle}.")

    def _update(self, fixed: Any, shares: Sequence[Any]) -> tuple[tf.Tensor, ...]:
        strategy = self._strategy
        spread = strategy.experimental_distribute_values_from_function(
            lambda at: shares[self._own.index(at.replica_id_in_sync_group)]
        )
        outcome = strategy.run(self._learn, (fixed, *spread))
        # Between the two runs, since a metric's variables are made for all the replicas at once.
        self._steps.build_metrics(*(strategy.experimental_local_results(part)[0] for part in outcome[1:3]))
        strategy.run(self._measure, outcome)
        return self._steps.pack_logs(self._model.get_metrics_result())

    def _learn(self, fixed: Any, batch: Any, real: tf.Tensor) -> tuple[tf.Tensor, ...]:
        optimizer, replicas = self._model.optimizer, tf.distribute.get_replica_context()
        gradients, (loss, labels, predictions, weights, mask) = self._gradients(fixed, batch, real)
        count = tf.reduce_sum(mask)
        share = count / replicas.all_reduce("sum", count)
        used = [place for place, gradient in enumerate(gradients) if gradient is not None]
        gradients = [gradients[place] * tf.cast(share, gradients[place].dtype) for place in used]
        inner = getattr(optimizer, "inner_optimizer", optimizer)  # Float16 wraps it in a loss scaler.
        if inner.clipnorm or inner.global_clipnorm or inner.clipvalue:
            # Keras would clip each replica's part before it sums them.
            scale = optimizer.scale_loss(1.0)
            whole = inner._clip_gradients([total / scale for total in replicas.all_reduce("sum", gradients)])
            gradients = [gradient * scale / replicas.num_replicas_in_sync for gradient in whole]
        variables = self._model.trainable_weights
        optimizer.apply(gradients, [variables[place] for place in used])
        return loss, labels, predictions, weights, mask

    def _replica_gradients(self, fixed: Any, batch: Any, real: tf.Tensor) -> tuple[Any, ...]:
        """Returns the gradients of the mean loss over the real rows, and what the metrics take."""
        model = self._model
        batch = static_shapes.unpacked(batch) if self._padded else batch
        with ops.use_backend("segment") if self._padded else nullcontext():
            with tf.GradientTape() as tape:
                labels, predictions, weights = model.forward(fixed, batch, True)
                rows = tf.cast(ops.num_rows(labels), tf.float32)
                mask = tf.cast(tf.range(rows) + 0.5 < real * rows, tf.float32)
                weights = mask if weights is None else mask * weights
                loss = mean_loss(model, labels, predictions, tf.math.divide_no_nan(weights, real), True)
                scaled_loss = model.optimizer.scale_loss(loss)
            gradients = tape.gradient(scaled_loss, model.trainable_weights)
        dense = [None if gradient is None else tf.convert_to_tensor(gradient) for gradient in gradients]
        return dense, (loss, labels, predictions, weights, mask)

    def _measure(self, loss: Any, labels: Any, predictions: Any, weights: Any, mask: Any) -> None:
        self._steps.loss_tracker.update_state(loss, sample_weight=tf.reduce_sum(mask))
        if metrics := self._model._compile_metrics:
            # One by one, because Keras would let those that take no weights count the padding.
            groups: list[keras.Metric] = [metrics._flat_metrics[0], metrics._flat_weighted_metrics[0]]
            for group, counted in zip(groups, (mask, weights), strict=True):
                if group:
                    group.update_state(labels, predictions, counted)
