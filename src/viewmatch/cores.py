"""Spreading the work on one picture over several cores. The answers are the same as on one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from viewmatch.errors import UsageError

Given = TypeVar("Given")
Result = TypeVar("Result")

_helpers: ContextVar[tuple[ThreadPoolExecutor | None, int]] = ContextVar("helpers", default=(None, 1))


def usable_cores() -> int:
    """The cores that this process may run on, which `taskset` or a container's quota may have cut down."""
    from loky import cpu_count  # Imported here to keep the start of other commands quick.

    return cpu_count()


@contextmanager
def using_cores(count: int) -> Iterator[None]:
    """Within this block, each query that this thread makes is spread over `count` cores.

    This shortens the latency of one answer. For throughput, answer pictures in parallel, as `viewmatch.batch` does.
    """
    if not isinstance(count, int) or count < 1:
        raise UsageError("the number of cores must be a whole number from 1 up")
    # The caller works too. The pool has one spare thread, which takes its place while it waits.
    with ThreadPoolExecutor(count, "core") as threads:
        token = _helpers.set((threads, count))
        try:
            yield
        finally:
            _helpers.reset(token)


def core_count() -> int:
    return _helpers.get()[1]


def spread(function: Callable[[Given], Result], items: Sequence[Given]) -> list[Result]:
    """Apply `function` to each item, and keep their order. The caller works too, so it never waits for a thread."""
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
