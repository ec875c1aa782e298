"""The gallery as the event loop uses it: slow work goes to a fixed number of threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller
from typing import Any, TypeVar

import numpy as np

from viewmatch.batch.pool import Pool, usable_cores
from viewmatch.gallery import Gallery
from viewmatch.gallery.editor import Editor
from viewmatch.recognition.results import Match
from viewmatch.web.edits import Edits
from viewmatch.web.forms import LocateOptions, RecognizeOptions

Result = TypeVar("Result")
Json = dict[str, Any]
Reader = Callable[[], bytes]
"""Gives the bytes of a picture. It is called on a worker, so a large upload stays on the disk while it waits."""


class Service:
    def __init__(self, gallery: Gallery, jobs: int | None) -> None:
        self.gallery = gallery
        jobs = jobs or usable_cores()
        self._pool = Pool(gallery, jobs)
        self._askers = ThreadPoolExecutor(self._pool.threads, "ask")
        self.editor = Editor(gallery)
        self.edits = Edits(self.editor)

    def warm_up(self) -> None:
        """Load the gallery and the kernels before the first question. Any failure will recur there, and be told."""
        self._askers.submit(self.gallery.recognize, np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8))

    def close(self) -> None:
        self._askers.shutdown(cancel_futures=True)
        self.edits.close()
        self._pool.close()

    async def recognize(self, read: Reader, options: RecognizeOptions) -> Json:
        settings = options.model_dump(include={"top", "method", "measure", "min_confidence"})
        match: Match = await self._ask("recognize", read, box=options.region(), **settings)
        return match.to_json()

    async def locate(self, read: Reader, options: LocateOptions) -> Json:
        found = await self._ask("locate", read, box=options.region(), min_confidence=options.min_confidence)
        return {"detections": [detection.to_json() for detection in found]}

    async def compute(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._askers.submit(work))

    async def _ask(self, question: str, read: Reader, **options: Any) -> Any:
        """The answer of the gallery's method of this name."""
        return await self.compute(lambda: self._pool.run(methodcaller(question, read(), **options)))
