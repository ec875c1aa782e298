"""Keeping a bounded number of tasks in flight, and taking their results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Started = TypeVar("Started")

TASKS_PER_THREAD = 4
"""Enough that one slow picture at the head of the queue leaves no thread idle."""


def run_ahead(started: Iterable[Started], threads: Callable[[], int]) -> Iterator[Started]:
    """Yield `started` unchanged, while keeping a few more drawn from it for each thread.

    Drawing an element starts its task, so this bounds the work and the memory in flight. The number of threads is
    asked for each time, since a cluster grows and shrinks.
    """
    waiting: deque[Started] = deque()
    for task in started:
        waiting.append(task)
        if len(waiting) >= TASKS_PER_THREAD * threads():
            yield waiting.popleft()
    yield from waiting
