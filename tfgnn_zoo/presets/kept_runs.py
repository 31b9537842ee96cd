"""Finished runs on disk, so that long training resumes and students share a teacher."""

import hashlib
import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

import keras

from tfgnn_zoo import datasets
from tfgnn_zoo.presets import catalog, storage, training
from tfgnn_zoo.presets.recipes import Recipe
from tfgnn_zoo.presets.splitting import split_for

_KEPT = ("history", "validation", "seconds", "cpu_seconds")
_dataset = cache(datasets.load)


def kept_run(recipe: Recipe, runs: Path) -> training.Run:
    """Returns the recipe's run on its own dataset, training it only if the folder `runs` lacks it."""
    key = hashlib.sha256(json.dumps(asdict(recipe), sort_keys=True).encode()).hexdigest()[:16]
    folder = runs / f"{recipe.dataset}-{key}"
    if folder.exists():
        data = split_for(recipe, _dataset(recipe.dataset))
        return training.Run(recipe, storage.load(folder), data, **catalog.scores(folder))
    teacher = recipe.teacher_recipe()
    taught_by = kept_run(teacher, runs) if teacher else None
    keras.backend.clear_session()
    run = training.train(recipe, _dataset(recipe.dataset), teacher=taught_by, is_dataset=True)
    texts = {catalog.RECIPE: asdict(recipe), catalog.SCORES: {name: getattr(run, name) for name in _KEPT}}
    storage.save(run.model, folder, texts={name: catalog.as_json(text) for name, text in texts.items()})
    return run
