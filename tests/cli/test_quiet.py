import gc

import pytest

from tfgnn_zoo.cli import quiet


@pytest.fixture(autouse=True)
def thawed():
    yield
    gc.unfreeze()


def test_collecting_resumes_after_a_failed_import_and_skips_what_it_made():
    with pytest.raises(ImportError), quiet._without_collecting():
        made, paused = [[]], not gc.isenabled()
        raise ImportError
    assert paused and gc.isenabled()
    assert not any(found is made for found in gc.get_objects())


def test_a_program_that_has_tensorflow_already_keeps_its_collector(monkeypatch):
    import tensorflow  # noqa: F401

    monkeypatch.setenv("TF_CPP_MIN_LOG_LEVEL", "3")
    frozen = gc.get_freeze_count()
    quiet.start_tensorflow()
    assert gc.get_freeze_count() == frozen
