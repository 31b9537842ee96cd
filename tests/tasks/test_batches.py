import contextvars
import threading

import pytest

from tfgnn_zoo.tasks.batches import FED_HERE, Batching, prefetched


def test_the_next_batch_is_made_during_a_step_and_its_error_reaches_the_caller():
    begun = [threading.Event() for _ in range(4)]

    def make(number):
        begun[number].set()
        return 6 // (2 - number)

    batches = prefetched(make, range(4))
    assert next(batches) == 3
    assert begun[1].wait(60) and not begun[2].is_set()
    assert next(batches) == 6
    with pytest.raises(ZeroDivisionError):
        next(batches)


def test_workers_share_out_one_shuffle_and_draw_different_numbers():
    def epoch(fed):
        FED_HERE.set(fed)
        return list(Batching(2).epochs(8, lambda chosen, rng: (chosen.tolist(), rng.random()), seed=0)())

    alone, first, second = (
        contextvars.copy_context().run(epoch, fed) for fed in [(True,), (True, False), (False, True)]
    )
    assert first[1::2] == second[::2] == [None, None]
    seeds, draws = zip(first[0], second[1], first[2], second[3], strict=True)
    assert list(seeds) == [chosen for chosen, _ in alone]
    assert len(set(draws)) == 4
