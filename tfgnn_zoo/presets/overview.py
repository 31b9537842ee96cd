"""The shipped presets at a glance, for `tfgnn-zoo list` and the manual. It reads only small JSON files."""

from typing import Any, NamedTuple

from tfgnn_zoo import arguments
from tfgnn_zoo.files import bundled
from tfgnn_zoo.presets import catalog
from tfgnn_zoo.presets.recipes import Recipe

TASKS = {
    "NodeClassifier": "node",
    "LinkPredictor": "link",
    "NodeEmbedder": "embed",
    "GraphClassifier": "graph",
}


class Entry(NamedTuple):
    name: str
    recipe: Recipe
    scores: dict[str, Any]

    @property
    def task(self) -> str:
        return TASKS[self.recipe.task["class"]]

    @property
    def metric(self) -> str:
        return self.scores["metric"]

    @property
    def shipped(self) -> str:
        """The weights' test score in percent."""
        return f"{100 * self.scores['test'][self.metric]:.1f}"

    @property
    def over_seeds(self) -> str:
        """The test score's mean and standard deviation in percent."""
        mean, spread = (100 * self.scores[name][self.metric] for name in ("test_mean", "test_std"))
        return f"{mean:.1f} ± {spread:.1f}"


def entries(task: str | None = None, dataset: str | None = None) -> list[Entry]:
    """Returns the presets for one of `TASKS`' values and one dataset, or all, by task, dataset and name."""
    # By path: a name would be looked for afresh each time, and first in the working directory.
    folders = (bundled("models") / name for name in catalog.names())
    found = [
        Entry(path.name, recipe, catalog.scores(path)) for path in folders if (recipe := catalog.recipe(path))
    ]
    tasks = list(TASKS.values())
    if task is not None:
        arguments.one_of("The task", task, tasks)
    if dataset is not None:
        arguments.one_of("The dataset", dataset, sorted({str(entry.recipe.dataset) for entry in found}))
    return sorted(
        (entry for entry in found if task in (None, entry.task) and dataset in (None, entry.recipe.dataset)),
        key=lambda entry: (tasks.index(entry.task), entry.recipe.dataset, entry.name),
    )
