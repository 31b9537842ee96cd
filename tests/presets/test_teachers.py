from dataclasses import replace

import numpy as np
import pytest

from tests.small_graphs import communities
from tfgnn_zoo.presets import Recipe, kept_runs, training

FIELDS = {"task": {"class": "NodeClassifier"}, "encoder": {"class": "GCN", "units": [4]}, "epochs": 3}
STUDENT = Recipe(**FIELDS, teacher=FIELDS | {"learning_rate": 0.3}, weight_averaging=0.5, seed=3)


def test_a_kept_teacher_gives_the_student_that_the_recipe_alone_gives(tmp_path, monkeypatch):
    graph = communities()
    monkeypatch.setattr(kept_runs, "_dataset", lambda name: graph)
    teacher = kept_runs.kept_run(Recipe(**STUDENT.teacher, seed=3), tmp_path)
    shared = kept_runs.kept_run(STUDENT, tmp_path)
    assert len(list(tmp_path.iterdir())) == 2
    alone = training.train(STUDENT, graph)
    np.testing.assert_array_equal(shared.model.predict(graph), alone.model.predict(graph))

    costly = replace(teacher, seconds=1e6, cpu_seconds=1e7)
    untaught = training.train(replace(STUDENT, fit={"distillation": 0}), graph, teacher=costly)
    assert untaught.history["loss"] != pytest.approx(alone.history["loss"])
    assert untaught.seconds > 1e6 and untaught.cpu_seconds > 1e7


@pytest.mark.parametrize("teacher", ["gcn_cora", {}, FIELDS | {"seed": 1}, FIELDS | {"monitor": "auc"}])
def test_a_teacher_that_is_no_recipe_or_could_leak_is_refused(teacher):
    with pytest.raises(ValueError, match="A recipe's teacher"):
        replace(STUDENT, teacher=teacher).teacher_recipe()
