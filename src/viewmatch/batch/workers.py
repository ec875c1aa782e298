"""Worker processes, started by loky. Unlike threads, they do not share the GIL for the Python between kernels.

`multiprocessing` would either fork a program that has threads and an open database, or import the user's script anew.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, TypeVar

from viewmatch.errors import ViewmatchError
from viewmatch.gallery import Gallery

Result = TypeVar("Result")
GalleryTask = Callable[[Gallery], Result]
"""A function of the gallery. It must be picklable, safe to run twice, and never return None."""

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_ENVIRONMENT = {
    # loky starts Python without -P, which would run any `random.py` that lies among the user's pictures.
    "PYTHONSAFEPATH": "1",
    # After Ctrl-C or a kill, loky's tracker frees the semaphores as it should, and would say so.
    "PYTHONWARNINGS": "ignore:resource_tracker",
}
_OF_WORKERS = _ONE_THREAD | _ENVIRONMENT | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
"""A worker grows with the gallery and the pictures. loky would take that for a leak, warn, and replace the worker."""
_starting = threading.Lock()


class Workers:
    """Processes that each keep the gallery open. Create them on a separate thread, which then ignores Ctrl-C."""

    def __init__(self, gallery: Path, count: int, example: GalleryTask[Any]) -> None:
        from loky import ProcessPoolExecutor  # Imported here to keep the start of other commands quick.

        self._gallery = gallery.absolute()
        with _starting, _environment():
            if sys.platform != "win32":
                # Ctrl-C reaches all the processes of a terminal. These inherit the mask, and so print no traceback.
                resource_tracker.ensure_running()  # loky would call it later, and it lifts the mask.
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            self._executor = ProcessPoolExecutor(count, initializer=_prepare, initargs=[os.getpid()], env=_OF_WORKERS)
            self.warm_ups = [self.submit(example) for _ in range(count)]

    def submit(self, task: GalleryTask[Result]) -> Future[Result | None]:
        """The result is None if the task was refused."""
        return self._executor.submit(_answer, self._gallery, Path.cwd(), task)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


@contextmanager
def _environment() -> Iterator[None]:
    """loky's own `env` reaches the workers, but not the trackers that it starts beside them."""
    before = {name: os.environ[name] for name in _ENVIRONMENT if name in os.environ}
    os.environ.update(_ENVIRONMENT)
    try:
        yield
    finally:
        for name in _ENVIRONMENT:
            del os.environ[name]
        os.environ.update(before)


def _prepare(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # The parent's output is for its results.
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: int) -> None:
    """A worker would otherwise wait for ever for a parent that was killed."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(0)


def _answer(gallery: Path, folder: Path, task: GalleryTask[Result]) -> Result | None:
    os.chdir(folder)
    try:
        return task(_opened(gallery))
    except ViewmatchError:
        return None


@cache
def _opened(gallery: Path) -> Gallery:
    return Gallery(gallery, create=False)
