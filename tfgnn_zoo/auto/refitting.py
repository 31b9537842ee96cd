"""Trains the selected recipe again, on every labelled row that the user did not hold out for testing."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np

from tfgnn_zoo.auto.context import SearchContext
from tfgnn_zoo.auto.time_limit import TimeLimitCallback, get_grace_seconds
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.presets import splitting, training
from tfgnn_zoo.presets.recipes import Recipe

_COST_MARGIN = 1.25
# A refit that the time limit stops with fewer of its steps done is discarded.
_MIN_STEP_FRACTION = 0.8


@dataclass(frozen=True)
class RefitOutcome:
    """`run` is `None` if the refit did not finish, and `failure_reason` then says why."""

    run: training.Run | None
    failure_reason: str = ""


class Refitter:
    """Refits the runs that were trained on `split_graph`, which is the user's `graph` with a whole split.

    Attributes:
        graph: As given.
        test_rows: The labelled rows that the user's own split holds out. They are never trained on.
        refit_graph: The graph with every other labelled row in its train split.
    """

    def __init__(self, graph: Graph, split_graph: Graph) -> None:
        self.graph, self.test_rows = graph, splitting.find_given_test_rows(graph)
        train_rows = np.setdiff1d(graph.labelled_rows(), self.test_rows)
        self.refit_graph = graph.with_split(train_rows, test=self.test_rows if len(self.test_rows) else None)
        self._row_ratio = len(train_rows) / len(split_graph.split["train"])

    def get_cost_ratio(self, recipe: Recipe) -> float:
        """Returns about how many times as long an epoch of the refit takes."""
        return _COST_MARGIN * self._get_step_ratio(recipe)

    def estimate_seconds(self, run: training.Run, timing: TimeLimitCallback) -> float:
        return self.get_cost_ratio(run.recipe) * sum(timing.epoch_seconds[: run.best_epoch_count])

    def refit(self, run: training.Run, timing: TimeLimitCallback, context: SearchContext) -> RefitOutcome:
        """Trains a new model for the epochs that were best on validation. `timing` measured `run`."""
        interruption, deadline = context.interruption, context.deadline
        if interruption.happened:
            return RefitOutcome(None, "Ctrl-C stopped the run")
        start, grace_seconds = time.monotonic(), get_grace_seconds(run)
        stop_time = max(deadline, start + max(grace_seconds, 2 * timing.setup_seconds))
        if self.estimate_seconds(run, timing) > _COST_MARGIN * max(deadline - start, grace_seconds):
            return RefitOutcome(None, "the time limit was too short")
        row_count, epochs = len(self.refit_graph.split["train"]), run.best_epoch_count
        context.log_progress(f"Refitting on {row_count:,} labelled nodes for {epochs} epochs")
        recipe = replace(run.recipe, epochs=epochs, monitor=None, node_split=None)
        # A sampled run may have been stopped within its last epoch.
        step_count = math.ceil(self._get_step_ratio(recipe) * sum(timing.epoch_steps[:epochs]))
        step_limit, time_limit = _StepLimitCallback(step_count), TimeLimitCallback(stop_time)
        callbacks = [step_limit, time_limit, *context.create_callbacks(recipe)]
        refitted = training.train(recipe, self.refit_graph, callbacks, context.fit_verbosity, run.teacher)
        is_stopped = interruption.happened or time_limit.timed_out
        if is_stopped and step_limit.step_count < _MIN_STEP_FRACTION * step_count:
            cause = "Ctrl-C" if interruption.happened else "the time limit"
            return RefitOutcome(None, f"{cause} stopped the refit")
        if not np.isfinite(refitted.history["loss"][-1]):
            return RefitOutcome(None, "the refit diverged")
        training.copy_calibration(run, refitted.model)
        return RefitOutcome(refitted)

    def _get_step_ratio(self, recipe: Recipe) -> float:
        return self._row_ratio if recipe.is_sampled else 1.0


class _StepLimitCallback(keras.callbacks.Callback):
    checkpointed = ("step_count",)

    def __init__(self, max_step_count: int) -> None:
        super().__init__()
        self._max_step_count, self.step_count = max_step_count, 0

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.step_count += 1
        if self.step_count >= self._max_step_count:
            self.model.stop_training = True
