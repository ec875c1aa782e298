"""Filling the disk cache from a worker process on each core. Numba compiles only one function at a time in a process.

The workers are only a shortcut: whatever they fail to compile, the caller compiles when it calls the kernel.
"""

import logging
import os
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue

import numba

from viewmatch.compiling.cache import KernelCache
from viewmatch.compiling.plan import Specialisation
from viewmatch.cores import usable_cores

KERNELS_PER_WORKER = 3
"""A worker takes about as long to start as a kernel takes to compile, so fewer than this do not repay it."""
MOST_WORKERS = 16
"""Each takes some hundred megabytes, and with this many the slowest kernel alone decides the time."""

_log = logging.getLogger("viewmatch.jit")
_progress_log = logging.getLogger("viewmatch.compiling.progress")
_one_thread = threading.Lock()
_attempted: set[Specialisation] = set()
_has_announced = False


def announce() -> None:
    """Explain the wait, once."""
    global _has_announced
    if not _has_announced:
        _has_announced = True
        if _cache_folder():
            _log.warning("Compiling for this processor. It takes a while, and is kept for later runs.")
        else:
            _log.warning("Compiling for this processor. To keep the result, set NUMBA_CACHE_DIR to a writable folder.")


def compile_in_workers(wanted: Iterable[Specialisation]) -> None:
    """Compile those that the cache lacks, in the given order, and log each at the level INFO."""
    # In a frozen or embedding program, `sys.executable` is that program, which must not be started again.
    is_python = not hasattr(sys, "frozen") and Path(sys.executable or "").name.lower().startswith("python")
    if not is_python or not (folder := _cache_folder()):
        return
    with _one_thread:
        missing = [each for each in wanted if each not in _attempted and _is_missing(each)]
        if count := min(usable_cores(), MOST_WORKERS, len(missing) // KERNELS_PER_WORKER):
            # If another process has the lock, its workers already fill the same cache from every core.
            with suppress(sqlite3.Error, OSError), _locked(folder / "compiling.lock"):
                announce()
                _attempted.update(missing)
                _distribute(missing, count)


def _cache_folder() -> Path | None:
    try:
        return Path(KernelCache(announce).cache_path)
    except RuntimeError:
        return None


def _is_missing(wanted: Specialisation) -> bool:
    try:
        return not wanted.kernel().is_compiled(wanted.signature())
    except (ImportError, AttributeError):  # The plan is older than the source.
        return False


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Raises if it is locked already. SQLite's locks work on every system, and end with the process that holds them."""
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


class Backlog:
    """Hands out the specialisations in their order, but keeps a package with one worker while others are unclaimed.

    The kernels of a package share callees, which each worker has to compile for itself.
    """

    def __init__(self, waiting: Iterable[Specialisation]) -> None:
        self._waiting, self._lock = list(waiting), threading.Lock()
        self._owners: dict[str, int] = {}

    def take(self, worker: int) -> Specialisation | None:
        with self._lock:
            if not self._waiting:
                return None
            free = (each for each in self._waiting if self._owners.setdefault(each.package, worker) == worker)
            self._waiting.remove(chosen := next(free, self._waiting[0]))
            return chosen


def _distribute(missing: Sequence[Specialisation], count: int) -> None:
    backlog, results = Backlog(missing), SimpleQueue[bool]()

    def feed(worker: "subprocess.Popen[bytes]") -> None:
        """Report True for each kernel that the worker has finished, and False at the end."""
        assert worker.stdin and worker.stdout
        with suppress(OSError, ValueError):  # The worker has gone.
            while wanted := backlog.take(worker.pid):
                worker.stdin.write("\t".join(wanted).encode() + b"\n")
                if not worker.stdout.readline():
                    break
                results.put(True)
        results.put(False)

    done = 0
    with ExitStack() as workers:
        workers.callback(lambda: _report(done, done))
        _report(done, len(missing))
        for _ in range(count):
            worker = workers.enter_context(_start_worker())
            workers.callback(worker.kill)
            threading.Thread(target=feed, args=[worker], daemon=True).start()
        for _ in range(count):
            while results.get():
                done += 1
                if done < len(missing):
                    _report(done, len(missing))


def _report(done: int, total: int) -> None:
    """In the last report, and only there, the two numbers are equal."""
    _progress_log.info("Compiled %d of %d kernels.", done, total)


def _start_worker() -> "subprocess.Popen[bytes]":
    """Unlike `multiprocessing`, this never imports the user's script. The worker finds the same modules and cache."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
        "NUMBA_CACHE_DIR": str(numba.config.CACHE_DIR),
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [sys.executable, "-P", "-m", "viewmatch.compiling.worker"]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)
