from types import SimpleNamespace

from scripts import search_recipe

PLAN = {
    "recipe": {"task": {}, "encoder": {"units": [8, 2]}},
    "space": {"encoder.units.0": {"low": 1, "high": 9}, "encoder.l2": [[0, 1], 0.5]},
    "first": [{"encoder.units.0": 4, "encoder.l2": [0, 1]}],
}


def test_a_search_resumes_and_returns_the_best_on_validation(tmp_path, monkeypatch):
    tried = []

    def train(recipe, runs):
        tried.append(recipe)
        return SimpleNamespace(
            merit=-abs(recipe.encoder["units"][0] - 4), history={"loss": []}, cpu_seconds=0
        )

    monkeypatch.setattr(search_recipe, "kept_run", train)
    search_recipe.search(PLAN, 2, tmp_path / "toy.log")
    best = search_recipe.search(PLAN, 5, tmp_path / "toy.log")
    assert len(tried) == 5
    assert best.encoder == {"units": [4, 2], "l2": [0, 1]}
    assert PLAN["recipe"]["encoder"] == {"units": [8, 2]}
