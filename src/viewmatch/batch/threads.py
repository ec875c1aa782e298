"""Answers from this machine's cores: threads, which start at once, and processes behind them if the job is long."""

import os
import sys
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count

from viewmatch.batch.ordering import run_ahead
from viewmatch.batch.process import Deputy
from viewmatch.batch.questions import Question, Reply, frames_of, reply
from viewmatch.errors import SourceError
from viewmatch.gallery import Gallery
from viewmatch.media.frames import Frame
from viewmatch.media.sources import Failure, Item

MAX_JOBS = 1024
LONG_JOB = 150
"""Picture files after which more are likely enough to repay the second that a process takes to start."""
MOST_COPIED_VIEWS = 20_000
"""Each process holds the gallery's descriptors, so a larger gallery is left to threads, which share them."""


def usable_cores() -> int:
    """The cores that this process may run on, which `taskset` or a container may have cut down."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Crew:
    """Answers for any thread. In a long job, each thread but one hands its picture files to a process."""

    def __init__(self, gallery: Gallery, question: Question, jobs: int) -> None:
        self._gallery, self._question = gallery, question
        self._vacancies = jobs - 1 if len(gallery) <= MOST_COPIED_VIEWS and not hasattr(sys, "frozen") else 0
        self._deputies: dict[int, Deputy] = {}
        self._files, self._lock = count(), threading.Lock()

    def reply(self, item: Item | Failure, frame: Frame | SourceError | None) -> Reply:
        if isinstance(item, Item) and frame is None and (deputy := self._deputy(item)) and (answer := deputy.ask(item)):
            return answer
        return reply(self._gallery, self._question, item, frame)

    def close(self) -> None:
        with self._lock:
            self._vacancies = 0
            for deputy in self._deputies.values():
                deputy.close()

    def _deputy(self, example: Item) -> Deputy | None:
        thread = threading.get_ident()
        with self._lock:
            if next(self._files) >= LONG_JOB and self._vacancies and thread not in self._deputies:
                self._vacancies -= 1
                with suppress(OSError):
                    self._deputies[thread] = Deputy(self._gallery.path, self._question, example)
            return self._deputies.get(thread)


def ask_threads(
    gallery: Gallery, question: Question, items: Iterable[Item | Failure], jobs: int
) -> Generator[Reply, None, None]:
    pool, crew = (
        ThreadPoolExecutor(jobs, thread_name_prefix="viewmatch"),
        _Crew(gallery, question, min(jobs, usable_cores())),
    )

    def start() -> Iterator[Future[Reply]]:
        # A video is decoded here, in sequence, and its frames are answered side by side like any pictures.
        for item in items:
            for frame in frames_of(item):
                yield pool.submit(crew.reply, item, frame)

    try:
        for future in run_ahead(start(), lambda: jobs):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # A thread may be compiling, which Ctrl-C must not wait for.
        crew.close()
