"""Tries recipes one after another within a time limit, and keeps the best on validation."""

import time
from dataclasses import dataclass
from typing import Any

from tfgnn_zoo.auto.candidates import NO_GRAPH, Candidate
from tfgnn_zoo.auto.context import SearchContext
from tfgnn_zoo.auto.refitting import Refitter
from tfgnn_zoo.auto.time_limit import CLOSING_SETUPS, TimeLimitCallback, get_grace_seconds
from tfgnn_zoo.auto.uncertainty import SIGNIFICANCE_LEVEL, RowScores
from tfgnn_zoo.presets import training
from tfgnn_zoo.presets.recipes import merit


@dataclass(frozen=True)
class Trial:
    """One trained candidate. `is_cut_short` says whether the time limit or Ctrl-C stopped it."""

    candidate: Candidate
    run: training.Run
    timing: TimeLimitCallback
    is_cut_short: bool = False


class Search:
    """Only the best model and those that ignore the graph are kept in memory.

    Args:
        metric: The validation score to compare by, or `None` if there is one candidate.
        refitter: If given, time is reserved for refitting the best candidate.

    Attributes:
        tried: Each recipe's name, validation scores, epochs and seconds, and whether it was cut short.
        skipped: The names of those that there was no time for.
    """

    def __init__(
        self, data: Any, metric: str | None, context: SearchContext, refitter: Refitter | None = None
    ) -> None:
        self._data, self._context, self._setup_seconds = data, context, 0.0
        self.metric, self.refitter = metric, refitter
        self.best: Trial | None = None
        self.no_graph: list[Trial] = []
        self.tried: list[dict[str, Any]] = []
        self.skipped: list[str] = []

    @property
    def seconds_left(self) -> float:
        """The time left for training and for the refit."""
        return self._context.deadline - time.monotonic() - CLOSING_SETUPS * self._setup_seconds

    def try_candidates(self, candidates: list[Candidate], later_count: int = 0) -> None:
        for index, candidate in enumerate(candidates):
            waiting_count = len(candidates) + later_count - index - 1
            # More than an even fraction, since most recipes stop early and leave theirs to the rest.
            self.try_candidate(candidate, 1 / (1 + waiting_count / 2), required=candidate.name == NO_GRAPH)

    def try_candidate(self, candidate: Candidate, time_fraction: float, required: bool = False) -> None:
        """Trains for `time_fraction` of the time left. A `required` candidate may overrun it briefly."""
        context, recipe, start = self._context, candidate.recipe, time.monotonic()
        seconds = self._allocate_seconds(candidate, time_fraction)
        if required and self.best:
            has_time = self._setup_seconds <= max(self.seconds_left, get_grace_seconds(self.best.run))
        else:
            has_time = self._allocate_seconds(candidate, 1) >= 2 * self._setup_seconds
        if self.best and (context.interruption.happened or not has_time):
            self.skipped.append(candidate.name)
            return
        timing = TimeLimitCallback(start + seconds, context.deadline)
        callbacks = [timing, *context.create_callbacks(recipe)]
        run = training.train(recipe, self._data, callbacks, context.fit_verbosity)
        self._setup_seconds = max(self._setup_seconds, timing.setup_seconds)
        trial = Trial(candidate, run, timing, timing.timed_out or context.interruption.happened)
        self._record_trial(trial, time.monotonic() - start)

    def _allocate_seconds(self, candidate: Candidate, time_fraction: float) -> float:
        """Leaves time to refit either the best candidate so far or this one."""
        seconds = self.seconds_left
        if not self.refitter:
            return time_fraction * seconds
        reserved = self.refitter.estimate_seconds(self.best.run, self.best.timing) if self.best else 0
        cost_ratio = self.refitter.get_cost_ratio(candidate.recipe)
        return min(time_fraction * (seconds - reserved), seconds / (1 + cost_ratio))

    def _record_trial(self, trial: Trial, seconds: float) -> None:
        name, run = trial.candidate.name, trial.run
        epochs = len(run.history["loss"])
        self.tried.append(
            {"name": name, "validation": run.validation, "epochs": epochs}
            | {"seconds": round(seconds, 1), "cut_short": trial.is_cut_short}
        )
        score = f"validation {self.metric} {run.validation[self.metric]:.4f}, " if self.metric else ""
        self._context.log_progress(f"{name}: {score}{epochs} epochs in {seconds:.0f} s")
        if not trial.candidate.uses_edges:
            self.no_graph.append(trial)
        if self.best is None or (self.metric and is_better(trial, self.best, self.metric)):
            self.best = trial


def is_better(challenger: Trial, incumbent: Trial, metric: str) -> bool:
    """Compares by validation `metric`. A tie goes to the model that can score unseen nodes.

    Accuracy is noisy on a small validation set, so it decides only if the difference is significant.
    Otherwise the calibrated Brier score does, which also uses each row's probabilities.
    """
    first, second = challenger.run, incumbent.run
    gain = round(merit(metric, first.validation[metric] - second.validation[metric]), 6)
    if not gain and challenger.candidate.scores_unseen != incumbent.candidate.scores_unseen:
        return challenger.candidate.scores_unseen
    if (
        metric == "accuracy"
        and first.validation_correct is not None
        and second.validation_correct is not None
    ):
        row_count = len(first.validation_correct)
        p_value = RowScores(metric, first.validation_correct, row_count).compute_p_value(
            RowScores(metric, second.validation_correct, row_count)
        )
        if p_value >= SIGNIFICANCE_LEVEL:
            return first.validation["calibrated_brier"] < second.validation["calibrated_brier"]
    return gain > 0 if gain else first.validation["loss"] < second.validation["loss"]
