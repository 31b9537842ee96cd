from dataclasses import replace

import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.tasks.cases import communities
from tfgnn_zoo.auto import candidates, checkpoints
from tfgnn_zoo.auto.time_limit import TimeLimitCallback


def test_a_search_resumes_inside_its_second_recipe_and_ends_as_if_never_stopped(only, monkeypatch, tmp_path):
    only("No graph", "APPNP with known labels", epochs=12)
    monkeypatch.setattr(candidates, "propagating", lambda *_: None)
    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN", 0)
    graph, begun, fatal = communities(), [], [12 + 5]

    def count(clock, epoch, logs):
        if len(begun) in fatal:
            raise MemoryError
        begun.append(epoch)

    monkeypatch.setattr(TimeLimitCallback, "on_epoch_begin", count)
    with pytest.raises(MemoryError):
        zoo.train(graph, checkpoint=tmp_path / "saved", verbose=0)
    for other in ({"graph": graph, "seed": 1}, {"graph": graph.with_features(None)}):
        with pytest.raises(ValueError, match="unfinished run with other data"):
            zoo.train(**other, checkpoint=tmp_path / "saved", verbose=0)

    fatal.clear()
    resumed = zoo.train(graph, checkpoint=tmp_path / "saved", verbose=0)
    refit_epochs = resumed.documents.scores["refit"]["epochs"]
    assert begun == [*range(12), *range(12), *range(refit_epochs)]  # No epoch was trained twice.
    assert not any(tmp_path.iterdir())
    whole = zoo.train(graph, verbose=0)
    np.testing.assert_allclose(resumed.predict(graph), whole.predict(graph), atol=1e-5)
    for found, expected in zip(*(model.documents.scores["tried"] for model in (resumed, whole)), strict=True):
        assert found["epochs"] == expected["epochs"]
        assert found["validation"] == pytest.approx(expected["validation"], abs=1e-5)


def test_a_checkpoint_is_found_although_the_free_memory_has_changed_the_batch_size(tmp_path):
    recipe, saved = candidates.for_embedding(communities(), {})[0].recipe, checkpoints.Checkpoints(tmp_path)
    first, smaller, other = (
        saved.backup_for(replace(recipe, fit={"batch_size": size, "fanouts": fanouts}))._folder
        for size, fanouts in [(512, 5), (256, 5), (512, 3)]
    )
    assert first == smaller != other
