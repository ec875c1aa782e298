"""Timing ours and a peer side by side, and reporting the ratio against its target."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


class Figure(NamedTuple):
    what: str
    ours: float
    peer: float
    limit: float | None
    """What `ours / peer` must not exceed, or with `at_least` not fall below. None where there is no target."""
    unit: str = "ms"
    at_least: bool = False

    @property
    def ratio(self) -> float:
        return self.ours / self.peer

    def __str__(self) -> str:
        figures = f"{self.ours:8.2f} /{self.peer:8.2f} {self.unit:5}= {self.ratio:6.3f}"
        if self.limit is None:
            return f"{self.what:62}{figures}"
        met = self.ratio >= self.limit if self.at_least else self.ratio <= self.limit
        target = f"{'>=' if self.at_least else '<='} {self.limit:.3g}"
        return f"{self.what:62}{figures}  {target:9}{'met' if met else 'MISSED'}"


def side_by_side(
    inputs: Sequence[Any], *jobs: Callable[[Any], Any], rounds: int = 3, warm_up: Sequence[Any] | None = None
) -> np.ndarray:
    """(jobs, rounds × inputs) milliseconds, after a round that is not counted: of `warm_up`, or else of the inputs.

    The jobs take turns in runs of ten inputs: short enough that a machine's drift hits all alike.
    """
    for job in jobs:
        for item in inputs if warm_up is None else warm_up:
            job(item)
    times: list[list[float]] = [[] for _ in jobs]
    for start in [*range(0, len(inputs), 10)] * rounds:
        for job, taken in zip(jobs, times, strict=True):
            for item in inputs[start : start + 10]:
                began = time.perf_counter()
                job(item)
                taken.append(1000 * (time.perf_counter() - began))
    return np.array(times)


def peak_megabytes(command: Sequence[str | Path]) -> float:
    """A small process starts the command, since a child inherits its parent's peak."""
    return float(subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, *command]))
