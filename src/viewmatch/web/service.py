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
from viewmatch.geometry.transforms import corners, transformed
from viewmatch.media.picture import Box
from viewmatch.recognition.inspection.results import Inspection
from viewmatch.recognition.results import Detection, Match
from viewmatch.web import pictures
from viewmatch.web.edits import Edits
from viewmatch.web.forms import InspectOptions, LocateOptions, RecognizeOptions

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
        # Questions can wait a minute for the compiler, and a picture must show meanwhile.
        self._previewer = ThreadPoolExecutor(1, "preview")
        # A box is lost if its frames wait behind slow questions.
        self._follower = ThreadPoolExecutor(1, "follow")
        self.editor = Editor(gallery)
        self.edits = Edits(self.editor)

    def warm_up(self) -> None:
        """Load the gallery and the kernels before the first question. Any failure will recur there, and be told."""
        self._askers.submit(self.gallery.recognize, np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8))

    def close(self) -> None:
        for threads in (self._askers, self._previewer, self._follower):
            threads.shutdown(cancel_futures=True)
        self.edits.close()
        self._pool.close()

    async def recognize(self, read: Reader, options: RecognizeOptions) -> Json:
        return recognized(await self._ask("recognize", read, **options.for_recognize()), options)

    async def locate(self, read: Reader, options: LocateOptions) -> Json:
        return located(await self._ask("locate", read, **options.for_locate()), options)

    async def inspect(self, read: Reader, options: InspectOptions) -> Json:
        return inspected(await self._ask("inspect", read, **options.for_inspect()), options)

    async def follow(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._follower.submit(work))

    async def preview(self, read: Reader) -> Response:
        return await asyncio.wrap_future(self._previewer.submit(lambda: pictures.preview(read())))

    async def compute(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._askers.submit(work))

    async def _ask(self, question: str, read: Reader, **options: Any) -> Any:
        """The answer of the gallery's method of this name."""
        return await self.compute(lambda: self._pool.run(methodcaller(question, read(), **options)))


def box_json(box: Box | None) -> list[float] | None:
    return None if box is None else [round(float(number), 1) for number in box]


def recognized(match: Match, options: RecognizeOptions) -> Json:
    answer = match.to_json()
    if options.overlay:
        for name, state in match.zones.items():
            answer["zones"][name] |= {"box": np.round(state.box, 1).tolist(), "view": state.view}
    return answer


def located(detections: list[Detection], options: LocateOptions) -> Json:
    def overlay(found: Detection) -> Json:
        if not (options.overlay and found.fit):
            return {}
        lines = [np.round(line, 1).tolist() for line in (found.fit.axes, *found.fit.outline)]
        return {"axes": lines[0], "outline": lines[1:]}

    return {"detections": [found.to_json() | overlay(found) for found in detections]}


def inspected(found: Inspection, options: InspectOptions) -> Json:
    if not (options.overlay and found.map):
        return found.to_json()
    rows, columns = found.map.values.shape
    return found.to_json() | {"corners": transformed(found.map.matrix, corners(0, 0, columns, rows)).round(1).tolist()}
