"""Answers from this machine's cores. Decoders and kernels release the GIL, so threads are enough."""

import os
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from viewmatch.batch.ordering import run_ahead
from viewmatch.batch.questions import Question, Reply, frames_of, reply
from viewmatch.gallery import Gallery
from viewmatch.media.sources import Failure, Item

MAX_JOBS = 1024


def usable_cores() -> int:
    """The cores that this process may run on, which `taskset` or a container may have cut down."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ask_threads(
    gallery: Gallery, question: Question, items: Iterable[Item | Failure], jobs: int
) -> Generator[Reply, None, None]:
    pool = ThreadPoolExecutor(jobs, thread_name_prefix="viewmatch")

    def start() -> Iterator[Future[Reply]]:
        # A video is decoded here, in sequence, and its frames are answered side by side like any pictures.
        for item in items:
            for frame in frames_of(item):
                yield pool.submit(reply, gallery, question, item, frame)

    try:
        for future in run_ahead(start(), lambda: jobs):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # A thread may be compiling, which Ctrl-C must not wait for.
