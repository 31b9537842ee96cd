"""The life cycle that every task has, with a built-in encoder and with a user's own."""

from types import SimpleNamespace

import keras
import numpy as np
import pytest

import tfgnn_zoo as zoo
from tests.tasks.cases import TASKS, functional_encoder, served
from tfgnn_zoo import tasks

ENCODERS = {"built_in": lambda: zoo.encoders.GraphSAGE([8, 8], dropout=0.1), "functional": functional_encoder}
EPOCHS = 40


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


@pytest.fixture(scope="module", params=[(task, kind) for task in TASKS for kind in ENCODERS], ids="-".join)
def trained(request):
    task, kind = request.param
    keras.utils.set_random_seed(0)
    case = TASKS[task]
    model, data, other = case.make(ENCODERS[kind]()), case.data(), case.data(23, seed=1)
    history = model.fit(data, epochs=EPOCHS, verbose=0).history
    return SimpleNamespace(
        case=case, model=model, data=data, other=other, history=history, expected=case.predict(model, other)
    )


def test_every_task_has_a_case():
    classes = {name: getattr(tasks, name) for name in tasks.__all__}
    public = {
        name
        for name, kind in classes.items()
        if isinstance(kind, type) and issubclass(kind, tasks.Task) and kind is not tasks.Task
    }
    assert public == set(TASKS)


def test_fit_lowers_the_loss(trained):
    losses = trained.history["loss"]
    assert len(losses) == EPOCHS
    assert np.mean(losses[-5:]) < 0.9 * losses[0]


def test_evaluate_shows_that_it_has_learned_and_repeats_itself(trained):
    scores = trained.model.evaluate(trained.data, return_dict=True)
    assert scores.pop("row_count") >= 8
    scores = {name.removeprefix("train_"): value for name, value in scores.items()}
    metric, floor = trained.case.floor
    assert scores[metric] > floor
    assert next(iter(scores)) == "loss" and trained.model.headline_metric in scores
    assert trained.model.evaluate(trained.data) == list(scores.values())


def test_predict_and_embed_take_data_of_another_size(trained):
    case = trained.case
    assert trained.expected.shape == ((23, case.width) if case.pairs is None else (len(case.pairs),))
    assert np.isfinite(trained.expected).all() and trained.expected.std(axis=0).all()
    np.testing.assert_array_equal(case.predict(trained.model, trained.other), trained.expected)
    vectors = trained.model.embed(trained.other)
    assert len(vectors) == 23 and np.isfinite(vectors).all()


def test_the_prediction_table_has_a_row_per_prediction(trained):
    options = {} if trained.case.pairs is None else {"pairs": trained.case.pairs}
    assert len(trained.model.prediction_table(trained.other, **options)) == len(trained.expected)


def test_a_keras_file_predicts_and_scores_the_same(trained, tmp_path):
    trained.model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_close(trained.case.predict(loaded, trained.other), trained.expected)
    assert_close(loaded.evaluate(trained.data), trained.model.evaluate(trained.data))


def test_a_preset_predicts_the_same(trained, tmp_path):
    trained.model.save_to_preset(tmp_path / "preset")
    loaded = type(trained.model).from_preset(tmp_path / "preset")
    assert_close(trained.case.predict(loaded, trained.other), trained.expected)


def test_an_export_answers_as_predict_does(trained, tmp_path):
    ask, case = served(trained.model, tmp_path), trained.case
    for data in (trained.data, trained.other):
        assert_close(ask(case.request(data))[case.output], case.predict(trained.model, data))


@pytest.mark.parametrize("task", TASKS)
def test_a_seed_repeats_a_run(task):
    def run():
        keras.utils.set_random_seed(3)
        model = TASKS[task].make(zoo.encoders.GCN([8], input_dropout=0.2))
        return model.fit(TASKS[task].data(), epochs=3, verbose=0).history

    assert run() == run()
