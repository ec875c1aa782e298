"""Letting one picture's work use several cores. The answers are the same as on one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from viewmatch.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

_helpers: ContextVar[tuple[ThreadPoolExecutor | None, int]] = ContextVar("helpers", default=(None, 1))


def usable_cores() -> int:
    """The cores that this process may run on, which `taskset` or a container's quota may have cut down."""
    from loky import cpu_count  # Commands that ask no question never get here.

    return cpu_count()


@contextmanager
def using_cores(count: int) -> Iterator[None]:
    """Within this block, each question that this thread asks is spread over so many cores.

    That shortens the delay of one answer. Many pictures are answered faster side by side, as `viewmatch.batch` does.
    """
    if not isinstance(count, int) or count < 1:
        raise UsageError("the number of cores must be a whole number from 1 up")
    # One more than is needed, to stand in for the caller while it waits.
    with ThreadPoolExecutor(count, "core") as threads:
        token = _helpers.set((threads, count))
        try:
            yield
        finally:
            _helpers.reset(token)


def core_count() -> int:
    return _helpers.get()[1]


def spread(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in their order. The caller works too, and so never waits for a helper to be free."""
    threads, count = _helpers.get()
    if threads is None or min(count, len(items)) < 2:
        return [function(item) for item in items]
    rows, results = iter(range(len(items))), dict[int, Result]()

    def work() -> None:
        for row in rows:
            results[row] = function(items[row])

    helping = [threads.submit(copy_context().run, work) for _ in range(min(count, len(items)) - 1)]
    try:
        work()
    finally:
        failures = [helper.exception() for helper in helping if not helper.cancel()]
    for failure in filter(None, failures):
        raise failure
    return [results[row] for row in range(len(items))]
