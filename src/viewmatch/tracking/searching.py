"""The search for new objects, which takes longer than a frame and so runs in a second thread.

Its result is used a fixed number of frames later, even if it is ready sooner. The machine's speed therefore affects how
long a frame waits, but never its answer.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context

import numpy as np
from numpy.typing import NDArray

from viewmatch.media.picture import Picture
from viewmatch.recognition.results import Detection

DELAY = 6
"""Frames from the one that is searched to the one that gets the answer."""
SHORT_WAIT, LONG_WAIT = 10, 22
"""The frames between searches: while an object is missing and the picture changes, and at all other times."""
_CHANGED_LEVELS, _CHANGED_SHARE = 24, 0.002


class Searcher:
    def __init__(self, search: Callable[[Picture], list[Detection]]) -> None:
        self._search, self._thread = search, ThreadPoolExecutor(1, "search")
        self._running: Future[list[Detection]] | None = None
        self._waited, self._seconds = 0, 0.0
        self._searched = np.empty(0, np.int16)

    def now(self, picture: Picture) -> list[Detection]:
        """Search synchronously. This is for the first frame, in which there is nothing to track yet."""
        self._searched = _samples(picture)
        return self._timed(picture)

    def start_if_due(self, picture: Picture, misses_something: bool) -> bool:
        if self._waited < (SHORT_WAIT if misses_something else LONG_WAIT):
            return False
        samples = _samples(picture)
        if self._waited < LONG_WAIT and not _differ(samples, self._searched):
            return False
        self._running = self._thread.submit(copy_context().run, self._timed, picture)
        self._waited, self._searched = 0, samples
        return True

    def next_frame(self) -> list[Detection] | None:
        """The answer of the running search, if it is due."""
        self._waited += 1
        if self._running is None:
            return None
        if self._waited < DELAY:
            # If frames come faster than the search runs, the wait is spread over them and not left to the last.
            wait([self._running], self._seconds / DELAY)
            return None
        running, self._running = self._running, None
        return running.result()

    def rest(self) -> None:
        """Wait until the gallery is no longer in use."""
        wait([self._running] if self._running else [])

    def _timed(self, picture: Picture) -> list[Detection]:
        began = time.perf_counter()
        found = self._search(picture)
        self._seconds = time.perf_counter() - began
        return found


def _samples(picture: Picture) -> NDArray[np.int16]:
    """Some 2,000 pixels on a grid, which is fine enough to notice the smallest object that can be located."""
    step = max(max(picture.pixels.shape[:2]) // 48, 1)
    return picture.pixels[step // 2 :: step, step // 2 :: step].astype(np.int16)


def _differ(samples: NDArray[np.int16], earlier: NDArray[np.int16]) -> bool:
    return samples.shape != earlier.shape or bool(np.mean(abs(samples - earlier) > _CHANGED_LEVELS) > _CHANGED_SHARE)
