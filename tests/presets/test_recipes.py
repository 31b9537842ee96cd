import json

import pytest

from tfgnn_zoo.presets import catalog

PLAIN = {"task": {"class": "NodeClassifier"}, "encoder": {"class": "GCN", "units": [4]}}


def read(tmp_path, text):
    (tmp_path / "recipe.json").write_text(text)
    return catalog.read_recipe(tmp_path / "recipe.json")


@pytest.mark.parametrize(
    ("name", "value"),
    [("epochs", "400"), ("epochs", 400.0), ("learning_rate", None), ("fit", []), ("teacher", "gcn_cora")],
)
def test_a_field_of_the_wrong_type_is_named(tmp_path, name, value):
    with pytest.raises(ValueError, match=f"recipe.json is not a recipe: .*{name} must be of type"):
        read(tmp_path, json.dumps(PLAIN | {name: value}))


def test_a_whole_number_will_do_for_a_rate(tmp_path):
    assert read(tmp_path, json.dumps(PLAIN | {"learning_rate": 1, "monitor": None})).learning_rate == 1


def test_endless_nesting_is_damage(tmp_path):
    with pytest.raises(ValueError, match="nested too deeply"):
        read(tmp_path, "[" * 100_000)
