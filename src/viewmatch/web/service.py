"""The gallery as the event loop uses it: slow work goes to a fixed number of threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller
from typing import Any, TypeVar

import numpy as np
from fastapi import Response

from viewmatch.batch.pool import Pool
from viewmatch.cores import usable_cores
from viewmatch.gallery import Gallery
from viewmatch.gallery.editor import Editor
from viewmatch.web import pictures
from viewmatch.web.edits import Edits
from viewmatch.web.encoding import Json, inspected, located, recognized
from viewmatch.web.forms import InspectOptions, LocateOptions, RecognizeOptions

Result = TypeVar("Result")
ReadUpload = Callable[[], bytes]
"""Gives the bytes of a picture. It is called on a worker, so a large upload stays on the disk while it waits."""


class Service:
    def __init__(self, gallery: Gallery, jobs: int | None) -> None:
        self.gallery = gallery
        jobs = jobs or usable_cores()
        self._pool = Pool(gallery, jobs)
        self._askers = ThreadPoolExecutor(self._pool.threads, "ask")
        # Questions can wait a minute for the compiler, and a picture must show meanwhile.
        self._previewer = ThreadPoolExecutor(1, "preview")
        # The box tracker would lose its object if frames waited behind slow queries.
        self._follower = ThreadPoolExecutor(1, "follow")
        self.editor = Editor(gallery)
        self.edits = Edits(self.editor)

    def warm_up(self) -> None:
        """Load the gallery and the kernels before the first question. A failure recurs then, and is reported."""
        self._askers.submit(self.gallery.recognize, np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8))

    def close(self) -> None:
        for threads in (self._askers, self._previewer, self._follower):
            threads.shutdown(cancel_futures=True)
        self.edits.close()
        self._pool.close()

    async def recognize(self, read: ReadUpload, options: RecognizeOptions) -> Json:
        return recognized(await self._ask("recognize", read, **options.for_recognize()), options)

    async def locate(self, read: ReadUpload, options: LocateOptions) -> Json:
        return located(await self._ask("locate", read, **options.for_locate()), options)

    async def inspect(self, read: ReadUpload, options: InspectOptions) -> Json:
        return inspected(await self._ask("inspect", read, **options.for_inspect()), options)

    async def follow(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._follower.submit(work))

    async def preview(self, read: ReadUpload) -> Response:
        return await asyncio.wrap_future(self._previewer.submit(lambda: pictures.preview(read())))

    async def compute(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._askers.submit(work))

    async def _ask(self, question: str, read: ReadUpload, **options: Any) -> Any:
        """Call the gallery's method of this name on the uploaded picture."""
        return await self.compute(lambda: self._pool.run(methodcaller(question, read(), **options)))
