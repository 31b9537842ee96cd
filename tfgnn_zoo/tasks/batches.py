"""How a graph is cut into batches, and the thread that makes the next batch during a step."""

import contextvars
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tfgnn_zoo import arguments
from tfgnn_zoo.sampling.blocks import Fanouts, HostBlock, NeighborSampler, checked_fanouts
from tfgnn_zoo.sampling.subgraphs import ChooseNodes

BATCH_SIZE = 1024
# For each replica of a strategy, whether this process feeds it.
FED_HERE = contextvars.ContextVar[tuple[bool, ...]]("fed_here", default=(True,))


@dataclass(frozen=True)
class Batching:
    """How many seeds a batch has, and what is drawn around them: a block per hop, or else a subgraph."""

    size: int
    fanouts: Fanouts = ()
    subgraphs: ChooseNodes | None = None

    @classmethod
    def of(
        cls, hops: int | None, batch_size: int | None = None, fanouts: Any = None, subgraphs: Any = None
    ) -> Self:
        """Checks what a user passed, for an encoder that sees `hops` far."""
        size = BATCH_SIZE if batch_size is None else arguments.positive("batch_size", batch_size)
        if subgraphs is not None:
            if fanouts is not None:
                raise ValueError("Pass fanouts or subgraphs, not both. A KHop takes fan-outs of its own.")
            if not callable(subgraphs) or isinstance(subgraphs, type):
                raise ValueError(
                    f"subgraphs must be such as zoo.sampling.KHop(2) or RandomWalks(), not {subgraphs!r}."
                )
            return cls(size, subgraphs=subgraphs)
        if hops is None:
            raise ValueError(
                "The encoder has no `hops`, so it is not known to take a block per hop. Run it on subgraphs "
                "instead, with subgraphs=zoo.sampling.KHop(2) or RandomWalks(), or on the whole graph."
            )
        counts = checked_fanouts(fanouts if np.ndim(fanouts) else [fanouts] * hops)
        if len(counts) != hops:
            raise ValueError(
                f"fanouts is {list(fanouts)}, but the encoder makes {hops} hops. List a number for each, or "
                "give one number for all."
            )
        return cls(size, counts)

    def draw(
        self, sampler: NeighborSampler, seeds: np.ndarray, rng: np.random.Generator, hidden: Any = None
    ) -> HostBlock | list[HostBlock]:
        """Returns what an encoder takes to give the seeds' vectors as its first rows."""
        if self.subgraphs is None:
            return sampler.blocks(seeds, self.fanouts, rng, hidden) or sampler.alone(seeds)
        rows = np.asarray(self.subgraphs(sampler, seeds, rng))
        if not np.array_equal(rows[: len(seeds)], seeds):
            raise ValueError(f"{self.subgraphs!r} must return the seeds first, in the order given.")
        return sampler.subgraph(rows, hidden)

    def epochs(self, count: int, make: Callable[..., Any], seed: int | None = None) -> Callable[[], Iterator]:
        """Returns a function that yields `make(chosen, rng)` over a fresh shuffle of `count` seeds."""
        # keras.utils.set_random_seed reaches NumPy's global generator.
        parent = np.random.default_rng(np.random.randint(2**31) if seed is None else seed)

        def batches() -> Iterator[Any]:
            (rng,) = parent.spawn(1)
            fed = FED_HERE.get()
            parts = _own(slices(rng.permutation(count), self.size), fed)
            if not all(fed):  # Workers shuffle alike, but must not all draw the same negatives.
                rng = rng.spawn(len(fed))[fed.index(True)]
            return prefetched(lambda chosen: None if chosen is None else make(chosen, rng), parts)

        return batches


def _own(parts: list[np.ndarray], fed: tuple[bool, ...]) -> list[np.ndarray | None]:
    """Blanks other workers' batches, except in a short last step, where an idle replica repeats one."""
    last = len(parts) - len(parts) % len(fed)
    return [part if fed[place % len(fed)] or place >= last else None for place, part in enumerate(parts)]


def slices(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def prefetched(make: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Yields `make(item)` for each item in turn, made one ahead on another thread."""
    context, pending = contextvars.copy_context(), deque[Future]()
    with ThreadPoolExecutor(1, "tfgnn_zoo batches") as thread:
        for item in items:
            pending.append(thread.submit(context.run, make, item))
            if len(pending) > 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
