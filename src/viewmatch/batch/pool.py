"""Answering queries from several threads. Under sustained load, the threads hand them on to worker processes."""

import sys
import threading
from contextlib import suppress
from typing import Any

from viewmatch.batch.workers import GalleryTask, Result, Workers
from viewmatch.cores import usable_cores
from viewmatch.gallery import Gallery

LONG_JOB = 150
"""Workers start once this many tasks have overlapped with another. A shorter job would not repay their start."""
MOST_COPIED_VIEWS = 20_000
"""Each process holds the gallery's descriptors, so a larger gallery is left to threads, which share them."""
TASKS_PER_WORKER = 2
"""A worker finds its next task waiting, so it never idles while loky's threads queue for the parent's GIL."""


class Pool:
    """Answers `jobs` tasks at a time, on the threads that call it. Under lasting load, all but one go to workers."""

    def __init__(self, gallery: Gallery, jobs: int) -> None:
        self._gallery = gallery
        self._size = 0 if hasattr(sys, "frozen") else min(jobs, usable_cores()) - 1
        self.threads = jobs + (TASKS_PER_WORKER - 1) * self._size
        """How many threads should call it. Some of them only wait for a worker."""
        self._here, self._at_workers = threading.Semaphore(jobs), threading.Semaphore(0)
        self._workers: Workers | None = None
        self._busy = self._crowded = 0
        self._is_closed = False
        self._counting, self._starting = threading.Lock(), threading.Lock()

    def run(self, task: GalleryTask[Result]) -> Result:
        with self._counting:
            if self._busy:
                self._crowded += 1
                if self._crowded == LONG_JOB and self._size:
                    threading.Thread(target=self._start_workers, args=[task], daemon=True).start()
            self._busy += 1
        try:
            answer = self._ask_worker(task)
            return self.run_here(task) if answer is None else answer
        finally:
            with self._counting:
                self._busy -= 1

    def run_here(self, task: GalleryTask[Result]) -> Result:
        with self._here:
            return task(self._gallery)

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
            if self._workers:
                self._workers.close()

    def _start_workers(self, example: GalleryTask[Any]) -> None:
        """Start the workers. The threads do the work until these have answered the example, and whenever they fail."""
        with self._starting, suppress(Exception):
            if not self._is_closed and len(self._gallery) <= MOST_COPIED_VIEWS:
                self._workers = Workers(self._gallery.path, self._size, example)
                for warm_up in self._workers.warm_ups:
                    warm_up.add_done_callback(lambda _: self._at_workers.release(TASKS_PER_WORKER))

    def _ask_worker(self, task: GalleryTask[Result]) -> Result | None:
        """None if no worker is free, or if the task failed. The thread then runs it, and reports any error properly."""
        if self._workers is None or not self._at_workers.acquire(blocking=False):
            return None
        try:
            return self._workers.submit(task).result()
        except Exception:
            return None
        finally:
            self._at_workers.release()
