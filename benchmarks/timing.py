"""Timing ours and a peer side by side, and reporting the ratio against its target."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Figure(NamedTuple):
    what: str
    ours: float
    peer: float
    limit: float
    """What `ours / peer` must not exceed, or with `at_least` not fall below."""
    unit: str = "ms"
    at_least: bool = False

    @property
    def ratio(self) -> float:
        return self.ours / self.peer

    def __str__(self) -> str:
        met = self.ratio >= self.limit if self.at_least else self.ratio <= self.limit
        target = f"{'>=' if self.at_least else '<='} {self.limit:.3g}"
        figures = f"{self.ours:8.2f} /{self.peer:8.2f} {self.unit:5}= {self.ratio:6.3f}"
        return f"{self.what:62}{figures}  {target:9}{'met' if met else 'MISSED'}"


def side_by_side(inputs: Sequence[Any], *jobs: Callable[[Any], Any], rounds: int = 3) -> np.ndarray:
    """(jobs, rounds × inputs) milliseconds, after a round that is not counted.

    The jobs take turns in runs of ten inputs: short enough that a machine's drift hits all alike.
    """
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for start in range(0, len(inputs), 10):
            for job, taken in zip(jobs, times, strict=True):
                for item in inputs[start : start + 10]:
                    began = time.perf_counter()
                    job(item)
                    taken.append(1000 * (time.perf_counter() - began))
    return np.array(times)[:, len(inputs) :]
