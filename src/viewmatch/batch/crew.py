"""Questions from several threads at once, with processes behind the threads once the load has lasted."""

import os
import sys
import threading
from contextlib import suppress
from typing import Any

from viewmatch.batch.deputy import Deputy, Result, Task
from viewmatch.gallery import Gallery

LONG_JOB = 150
"""Tasks that met another under way, after which more are likely enough to repay the second that a process takes to
start."""
MOST_COPIED_VIEWS = 20_000
"""Each process holds the gallery's descriptors, so a larger gallery is left to threads, which share them."""


def usable_cores() -> int:
    """The cores that this process may run on, which `taskset` or a container may have cut down."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Crew:
    """Answers for any of so many `threads`. Under lasting load, each but one hands its tasks to a process."""

    def __init__(self, gallery: Gallery, threads: int) -> None:
        self._gallery = gallery
        self._vacancies = 0 if hasattr(sys, "frozen") else min(threads, usable_cores()) - 1
        self._deputies: dict[int, Deputy] = {}
        self._busy = self._crowded = 0
        self._lock = threading.Lock()

    def run(self, task: Task[Result]) -> Result:
        with self._lock:
            deputy = self._deputy(task)
            self._busy += 1
        try:
            answer = deputy.ask(task) if deputy else None
            return task(self._gallery) if answer is None else answer
        finally:
            with self._lock:
                self._busy -= 1

    def close(self) -> None:
        with self._lock:
            self._vacancies = 0
            for deputy in self._deputies.values():
                deputy.close()

    def _deputy(self, example: Task[Any]) -> Deputy | None:
        thread = threading.get_ident()
        self._crowded += self._busy > 0
        if self._crowded > LONG_JOB and self._vacancies and thread not in self._deputies:
            self._vacancies -= 1
            if len(self._gallery) <= MOST_COPIED_VIEWS:
                with suppress(OSError):
                    self._deputies[thread] = Deputy(self._gallery.path, example)
        return self._deputies.get(thread)
