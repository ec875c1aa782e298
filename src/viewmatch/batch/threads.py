"""Answering a batch on this machine: with threads, which start at once, and also processes if the job is long."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from importlib import import_module

from viewmatch.batch.ordering import run_ahead
from viewmatch.batch.pool import Pool
from viewmatch.batch.questions import Question, Reply, frames_of, reply
from viewmatch.cores import usable_cores
from viewmatch.errors import UsageError, ViewmatchError
from viewmatch.gallery import Gallery
from viewmatch.media.sources import Failure, Item

MAX_JOBS = 1024


def local_threads(jobs: int | None, scheduler: str | None) -> int:
    """The number of threads for this machine, or 0 if a scheduler does the work. Options that cannot work raise."""
    if scheduler is None:
        if jobs is not None and not 1 <= jobs <= MAX_JOBS:
            raise UsageError(f"jobs must be from 1 to {MAX_JOBS}, not {jobs}")
        return jobs or usable_cores()
    if jobs is not None:
        raise UsageError("--jobs is for this machine; with --scheduler, each worker has its own number of threads")
    try:
        import_module("viewmatch.batch.cluster")
    except ImportError as error:
        raise ViewmatchError("--scheduler needs Dask, the extra `cluster`: pip install 'dask[distributed]'") from error
    return 0


def ask_threads(
    gallery: Gallery, question: Question, items: Iterable[Item | Failure], jobs: int
) -> Generator[Reply, None, None]:
    pool = Pool(gallery, jobs)
    threads = ThreadPoolExecutor(pool.threads, thread_name_prefix="viewmatch")

    def start() -> Iterator[Future[Reply]]:
        # A video is decoded here, in sequence. Its frames are answered side by side, but are too large to hand on.
        for item in items:
            for frame in frames_of(item):
                task = partial(reply, question=question, item=item, frame=frame)
                yield threads.submit(pool.run if frame is None else pool.run_here, task)

    try:
        for future in run_ahead(start(), lambda: jobs):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # One may be compiling, which Ctrl-C must not wait for.
        pool.close()
