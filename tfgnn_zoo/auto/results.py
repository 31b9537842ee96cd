"""What a search found, as a summary and as the files of a preset."""

from dataclasses import dataclass, replace
from typing import Any, Self

from tfgnn_zoo.auto import comparison
from tfgnn_zoo.auto.candidates import NO_GRAPH
from tfgnn_zoo.auto.evaluation import Evaluation, Scores
from tfgnn_zoo.auto.refitting import RefitOutcome, Refitter
from tfgnn_zoo.auto.search import Search
from tfgnn_zoo.auto.uncertainty import CONFIDENCE_LEVEL, Interval
from tfgnn_zoo.files import PathLike
from tfgnn_zoo.presets import cards, catalog, training
from tfgnn_zoo.tasks import LinkPredictor, NodeEmbedder, Task


@dataclass(frozen=True)
class Result:
    """The `documents` of `model`, which is the refitted model or else has the weights of the selected `run`.

    `scores` is the content of `scores.json`.
    """

    model: Task
    run: training.Run
    scores: dict[str, Any]

    @classmethod
    def from_search(
        cls, search: Search, baselines: dict[str, Evaluation], notes: list[str], interrupted: bool
    ) -> Self:
        """Scores the selected model on the test set, which took no part in the selection."""
        assert search.best
        chosen, run = search.best.candidate, search.best.run
        # Not `evaluate`, whose extra scores can cost more than the training did.
        test = run.model.scorer(run.data, "test")()
        scores: dict[str, Any]
        if isinstance(run.model, NodeEmbedder):
            scores = training.summary(run, [training.result_of(run, test)]) | {"baselines": {}, "notes": []}
        else:
            evaluation = Evaluation.from_model(run.model, run.data)
            test["row_count"] = evaluation.scores["row_count"]
            scores = training.summary(run, [training.result_of(run, test)])
            scores |= _compare_with_baselines(search, evaluation, baselines, scores["metric"])
        notes = [*scores["notes"], *notes]
        if cut := [entry["name"] for entry in search.tried if entry["cut_short"]] + search.skipped:
            cause = "Ctrl-C" if interrupted else "The time limit"
            notes.append(
                f"{cause} cut short or left out: {'; '.join(cut)}. More time may give a better model."
            )
        if getattr(run.model, "known_labels", False):
            notes.append("This model takes known labels as inputs: keep the label column when predicting.")
        if run.model.lookup:
            notes.append("This model needs training again to score nodes that it has not seen.")
        elif not chosen.scores_unseen:
            notes.append("An export of this model scores whole graphs, but adds no node to a stored one.")
        scores |= {"chosen": chosen.name, "tried": search.tried, "notes": notes}
        return cls(run.model, run, scores | {"scored_model": "saved"})

    @classmethod
    def from_run(cls, run: training.Run, scores: dict[str, Any]) -> Self:
        """The result of one recipe, with no baselines."""
        scores = scores | {"chosen": type(run.model.encoder).__name__, "baselines": {}, "notes": []}
        if not isinstance(run.model, NodeEmbedder):
            scores["test_intervals"] = Evaluation.from_model(run.model, run.data).compute_intervals()
        return cls(run.model, run, scores | {"scored_model": "saved"})

    def with_refit(self, refitter: Refitter, outcome: RefitOutcome) -> Self:
        """Takes the refitted model. It is scored again if the user's own split has test rows."""
        selection_row_count, scores = len(self.run.data.split["train"]), self.scores
        if outcome.run is None:
            note = (
                f"The model was not refitted on all labelled nodes, because {outcome.failure_reason}. The "
                f"scores describe the saved model, which was trained on {selection_row_count:,} nodes."
            )
            return replace(self, scores=scores | {"refit": None, "notes": [note, *scores["notes"]]})
        model: Any = outcome.run.model
        refit = {
            "row_count": len(outcome.run.data.split["train"]),
            "epochs": len(outcome.run.history["loss"]),
        }
        before = {name: scores[name] for name in ("test", "test_intervals")}
        scores = scores | {"refit": refit, "before_refit": before | {"train_row_count": selection_row_count}}
        if len(refitter.test_rows):
            # With the user's train split, from which `evaluate` and `predict` take any known labels.
            graph = refitter.graph.with_split(**{**refitter.graph.split, "test": refitter.test_rows})
            evaluation = Evaluation.from_model(model, graph)
            test = model.scorer(graph, "test")() | {"row_count": evaluation.scores["row_count"]}
            scores |= training.summary(self.run, [training.result_of(self.run, test)])
            scores["test_intervals"] = evaluation.compute_intervals()
        else:
            model.store_held_out_scores(refitter.graph, scores["test"])
            scores["scored_model"] = "before_refit"
        return replace(
            self, model=model, scores=scores | {"notes": [*cards.describe_refit(scores), *scores["notes"]]}
        )

    def format_summary(self) -> str:
        metric, rows = self.scores["metric"], self._list_rows()
        lines = []
        if rows:
            width, unit = max(map(len, rows)), "edges" if isinstance(self.model, LinkPredictor) else "rows"
            lines = [
                f"Test {metric} on {self.scores['test']['row_count']:,} {unit}, with "
                f"{CONFIDENCE_LEVEL:.0%} confidence intervals:"
            ]
            for name, (scores, intervals) in rows.items():
                interval = "  [{:.4f}, {:.4f}]".format(*intervals[metric]) if metric in intervals else ""
                lines.append(f"  {name:{width}}  {scores[metric]:.4f}{interval}")
        return "\n".join(["", *lines, *[""] * bool(lines), *self._list_notes()])

    def __call__(self, directory: PathLike) -> dict[str, str]:
        """Returns the preset's files beside the model's own, by name."""
        from tfgnn_zoo import report  # Here, because Matplotlib takes a second to import.

        run, rows, metric = self.run, self._list_rows(), self.scores["metric"]
        page = report.render(
            run.model,  # The refitted model may have been trained on the rows that the plots use.
            run.data,
            history=run.history,
            scores={name: scores for name, (scores, _) in rows.items()},
            intervals={name: intervals for name, (_, intervals) in rows.items()},
            metric=metric,
            notes=self._list_notes(),
            is_refitted=bool(self.scores.get("refit")),
        )
        documents = training.documents(replace(run, model=self.model), self.scores, directory)
        return documents | {catalog.REPORT: page}

    def _list_rows(self) -> dict[str, tuple[Scores, dict[str, Interval]]]:
        """Returns the test scores and intervals of the model, and then of each baseline."""
        scores, name = self.scores, f"Model: {self.scores['chosen']}"
        if scores["metric"] not in scores["test"]:
            return {}
        rows = {}
        if scores["scored_model"] == "saved":
            rows[name] = scores["test"], scores.get("test_intervals", {})
        if before := scores.get("before_refit"):
            rows[f"{name}, before the refit"] = before["test"], before["test_intervals"]
        baselines = scores["baselines"].items()
        return rows | {name: (test, scores["baseline_intervals"][name]) for name, test in baselines}

    def _list_notes(self) -> list[str]:
        return [*cards.describe_training_diagnostics(self.scores), *self.scores["notes"]]


def _compare_with_baselines(
    search: Search, evaluation: Evaluation, baselines: dict[str, Evaluation], metric: str
) -> dict[str, Any]:
    """Returns the entries of `scores.json` that hold intervals, baselines and paired tests."""
    best = search.best
    assert best and search.metric
    notes = [
        note
        for name, baseline in baselines.items()
        if name != NO_GRAPH
        for note in comparison.describe_baseline(name, evaluation, baseline, metric)
    ]
    trained = {
        trial.candidate.name: evaluation
        if trial is best
        else Evaluation.from_model(trial.run.model, trial.run.data)
        for trial in search.no_graph
    }
    no_graph = [*trained.values(), *([baselines[NO_GRAPH]] if NO_GRAPH in baselines else [])]
    if not best.candidate.uses_edges:
        notes.insert(0, "The graph did not help on validation: a model without message passing was selected.")
    elif no_graph:
        is_undertrained = any(
            trial.is_cut_short and len(trial.run.history["loss"]) < best.run.best_epoch_count
            for trial in search.no_graph
        )
        notes.insert(0, comparison.describe_graph_effect(evaluation, no_graph, metric, is_undertrained))
    baselines = trained | baselines
    return {
        "test_intervals": evaluation.compute_intervals(),
        "baselines": {name: baseline.scores for name, baseline in baselines.items()},
        "baseline_intervals": {name: baseline.compute_intervals() for name, baseline in baselines.items()},
        "p_values": {
            name: comparison.run_paired_test(evaluation, baseline, metric).p_value
            for name, baseline in baselines.items()
        },
        "notes": notes,
    }
