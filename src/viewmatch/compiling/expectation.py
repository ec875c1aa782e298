"""Saying which job is about to begin. That cannot be told from its first kernels, which all jobs share."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

FIRST_ANSWER = "first_answer"
"""The job of teaching an object and recognising it, by its name in the plan."""

expected_job: ContextVar[str | None] = ContextVar("expected_job", default=None)


@contextmanager
def expecting(job: str | None) -> Iterator[None]:
    """If a kernel in this block has to be compiled, all the kernels of this job are compiled with it."""
    token = expected_job.set(job)
    try:
        yield
    finally:
        expected_job.reset(token)
