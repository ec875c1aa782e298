"""Answering a batch on this machine: with threads, which start at once, and also processes if the job is long."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from viewmatch.batch.ordering import run_ahead
from viewmatch.batch.pool import Pool
from viewmatch.batch.questions import Question, Reply, frames_of, reply
from viewmatch.gallery import Gallery
from viewmatch.media.sources import Failure, Item

MAX_JOBS = 1024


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
