"""The one test of every shipped preset. A file for each dataset runs it, so that workers can share it out."""

import pytest

import tfgnn_zoo as zoo
from scripts import build_cards
from tests.serving import questions
from tests.serving.served import check_served
from tfgnn_zoo.presets import catalog, overview
from tfgnn_zoo.tasks import Task

WITH_OWN_FILE = ("cora", "citeseer", "pubmed", "debian")


def over_presets(group):
    def group_of(entry):
        return entry.recipe.dataset if entry.recipe.dataset in WITH_OWN_FILE else "others"

    entries = [entry for entry in overview.entries() if group_of(entry) == group]
    return pytest.mark.parametrize("entry", entries, ids=lambda entry: entry.name)


def check(entry, dataset, folder):
    model, data = Task.from_preset(entry.name), dataset(entry.recipe.dataset)
    scores, recorded = model.evaluate(data, return_dict=True), entry.scores["test"]
    assert scores.pop("row_count") > 0
    recorded = {name: value for name, value in recorded.items() if name != "row_count"}
    if on_training_graph := entry.scores.get("training_graph"):  # An embedder's, which are no test scores.
        recorded |= {"loss": on_training_graph["loss"], "train_walk_auc": on_training_graph["walk_auc"]}
    assert scores == pytest.approx(recorded, abs=2e-3), (scores, recorded)
    if entry.recipe.dataset != "debian":
        held = model.lookup, model.columns, getattr(model, "stored_labels", None)
        assert held == (None, None, None), "A preset may hold no ids, values or labels of a public dataset."

    stored = questions.piece(model, data, 150) if isinstance(data, zoo.Graph) else None
    version = model.export(folder / entry.name, graph=stored)
    check_served(model, version, [questions.piece(model, data, size) for size in (3, 40)], stored)

    card = (catalog.locate(entry.name) / catalog.CARD).read_text(encoding="utf-8")
    assert card == build_cards.card(entry, model), "The card is stale. Run scripts/build_cards.py."
