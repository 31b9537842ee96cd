"""One cell in one mode, as the process that times it sees it."""

import math
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import workloads

SECONDS = 0.2


@dataclass
class Trial:
    """Collects a cell's figures.

    Attributes:
        data: The graph as SciPy and NumPy arrays.
        limit: The seconds after which the first step ends the process, or 0.
        once_over: A first step that takes longer than this is not repeated.
        figures: Seconds by name, and `weights`. `first` is the time from the arrays to the end of the first
            step, and `first_step` that step's own.
    """

    work: str
    graph: str
    model: str
    width: int
    mode: str
    limit: float
    once_over: float
    data: dict
    figures: dict = field(default_factory=dict)
    started: float = field(default_factory=time.perf_counter)

    @property
    def shape(self) -> workloads.Architecture:
        return workloads.architecture(self.model, self.graph, self.width)

    @property
    def classes(self) -> int:
        return workloads.count_classes(self.data)

    def time(self, name: str, function: Callable[[], object], warm_up: int = 1) -> None:
        first_step = math.inf
        if "first" not in self.figures:
            before = time.perf_counter()
            signal.setitimer(signal.ITIMER_REAL, self.limit)
            function()
            signal.setitimer(signal.ITIMER_REAL, 0)
            now = time.perf_counter()
            first_step = now - before
            self.figures |= {"first": now - self.started, "first_step": first_step}
            warm_up -= 1
            if first_step > self.once_over:
                self.figures[name] = first_step
                return
        # A slow step is repeated only once, and that repeat may have been disturbed.
        median = workloads.median_seconds(function, seconds=SECONDS, warm_up=warm_up)
        self.figures[name] = min(median, first_step)

    def count_weights(self, named_shapes) -> None:
        """Leaves biases out: PyTorch's LSTM has two where one would do."""
        sizes = [math.prod(tuple(shape)) for name, shape in named_shapes if "bias" not in name]
        self.figures["weights"] = int(sum(sizes))
