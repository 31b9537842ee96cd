"""Turns to neighbour sampling, and to scoring in batches, when a whole graph would not fit in memory."""

import math
from dataclasses import replace
from typing import Any

import keras

from tfgnn_zoo.auto import memory
from tfgnn_zoo.auto.candidates import Candidate, count_outputs
from tfgnn_zoo.graph import Graph
from tfgnn_zoo.presets.recipes import Recipe
from tfgnn_zoo.tasks import Task

_SCORING_BATCH_SIZE = 4096
# By the number of hops. Beyond three, a batch would reach most of any graph.
_FANOUTS: tuple[list[int], ...] = ([], [25], [15, 10], [10, 5, 3])
# The nodes that a batch encodes for each of its seeds: a link has two ends and a non-edge, a walk five steps.
_ENCODED = {"LinkPredictor": 4, "NodeEmbedder": 7}
_BATCH_SIZES = (1024, 512, 256, 128, 64, 32)


def fitted_to_memory(graph: Graph, listed: list[Candidate]) -> tuple[list[Candidate], str | None]:
    """Returns the candidates, with sampling in those that would not fit, and a sentence on why if any."""
    if not (reason := memory.shortfall(max(needed_by(candidate.recipe, graph) for candidate in listed))):
        return listed, None
    fitted, sampled = [], []
    for candidate in listed:
        if not memory.shortfall(needed_by(candidate.recipe, graph)):
            fitted.append(candidate)
        elif "consistency" in candidate.recipe.fit:  # It takes the whole graph.
            continue
        elif memory.exceeds_available(_estimate_label_input_bytes(candidate.recipe, graph)):
            continue  # A batch may reach most nodes, each with a column for every class.
        elif _has_input(recipe := _sampled(graph, candidate.recipe)) or graph.features is not None:
            fitted.append(replace(candidate, recipe=recipe))
            sampled.append(candidate.name)
    if not fitted:
        raise ValueError(
            f"{reason} No recipe fits with sampling either. Add features, or raise {memory.OVERRIDE}."
        )
    return fitted, f"{reason} Training samples neighbours for: {', '.join(sampled)}."


def needed_by(recipe: Recipe, graph: Graph) -> float:
    """Returns about how many bytes a recipe takes to train on the whole graph."""
    stack = _stack(recipe)
    byte_count = memory.to_train(graph, max(stack["units"]), _hops(stack))
    if recipe.task["class"] in _ENCODED:
        return byte_count
    output_bytes = memory.estimate_output_bytes(len(graph.labelled_rows()), count_outputs(graph))
    return byte_count + output_bytes + _estimate_label_input_bytes(recipe, graph)


def _estimate_label_input_bytes(recipe: Recipe, graph: Graph) -> float:
    if not recipe.task.get("known_labels"):
        return 0
    return memory.estimate_known_label_bytes(graph.num_nodes, count_outputs(graph))


def scoring_options(model: Task, data: Any) -> tuple[dict[str, int], str | None]:
    """Returns the options with which a model scores data in the memory available, and a sentence on why."""
    if not isinstance(data, Graph) or model.hops_needed(training=False) is None:
        return {}, None
    width = max((weight.shape[-1] for weight in model.encoder.weights if weight.shape), default=1)
    if "batch_size" in model.predict_options and (reason := memory.shortfall(memory.to_score(data, width))):
        note = f"{reason} Scoring goes in batches, which gives the same result."
        return {"batch_size": _SCORING_BATCH_SIZE}, note
    return {}, None


def callbacks_for(recipe: Recipe) -> list[keras.callbacks.Callback]:
    return [_ScoreInBatches()] if "fanouts" in recipe.fit else []


class _ScoreInBatches(keras.callbacks.Callback):
    """Makes batches the trained model's default, so that calibration and the report keep within memory."""

    def on_train_end(self, logs: Any = None) -> None:
        self.model.scoring_batch_size = _SCORING_BATCH_SIZE


def _sampled(graph: Graph, recipe: Recipe) -> Recipe:
    stack = _stack(recipe)
    if _hops(stack) >= len(_FANOUTS):
        stack = stack | {"hops": len(_FANOUTS) - 1}
    task, fanouts = recipe.task["class"], _FANOUTS[_hops(stack)]
    reached = _ENCODED.get(task, 1) * math.prod(1 + fanout for fanout in fanouts)
    per_seed, room = reached * memory.per_training_node(graph, max(stack["units"])), memory.available()
    if task not in _ENCODED:
        per_seed += memory.estimate_output_bytes(1, count_outputs(graph))
    size = next((size for size in _BATCH_SIZES if size * per_seed < room / 4), _BATCH_SIZES[-1])
    # Structural features take the whole graph at once, where a link batch could not hide its edges.
    structural = task != "LinkPredictor" and memory.to_read_edges(graph) < room
    return replace(
        recipe,
        encoder=recipe.encoder | {"encoder": stack} if "encoder" in recipe.encoder else stack,
        preprocessing=[
            layer for layer in recipe.preprocessing if structural and layer["class"] != "EdgeDropout"
        ],
        weight_averaging=None,  # It would copy every weight after each batch.
        fit=recipe.fit | {"batch_size": size, "fanouts": fanouts},
    )


def _stack(recipe: Recipe) -> dict[str, Any]:
    """Returns the encoder, or the one that a `Lookup` feeds."""
    return recipe.encoder.get("encoder", recipe.encoder)


def _hops(stack: dict[str, Any]) -> int:
    return stack.get("hops", len(stack["units"]))


def _has_input(recipe: Recipe) -> bool:
    """Whether it has anything to tell the nodes of a featureless graph apart by."""
    return bool(
        recipe.preprocessing or recipe.task.get("known_labels") or recipe.encoder["class"] == "Lookup"
    )
