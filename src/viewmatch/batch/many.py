"""`recognize`, `locate` and `inspect` over any mix of pictures, videos, folders and manifests."""

import os
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from viewmatch.batch.answer import Answer
from viewmatch.batch.output_folder import OutputFolder
from viewmatch.batch.questions import Location, PartCheck, Question, Recognition, Reply
from viewmatch.batch.sources import SourcePath, Sources, each_source, items_of
from viewmatch.batch.threads import ask_threads, local_threads
from viewmatch.errors import GalleryError, UsageError, ViewmatchError
from viewmatch.gallery import Gallery
from viewmatch.gallery.inspecting import inspecting
from viewmatch.geometry.calibration import CameraLike, read_camera
from viewmatch.media.picture import Box
from viewmatch.media.sources import Failure, Item
from viewmatch.media.transform import clean_box
from viewmatch.recognition import methods
from viewmatch.recognition.method import Method
from viewmatch.recognition.search import clean_angles, clean_distance, clean_labels, clean_limit, clean_scales


def recognize_many(
    gallery: Gallery,
    sources: Sources,
    *,
    top: int = 5,
    box: Sequence[float] | None = None,
    method: str | Method = methods.DEFAULT_METHOD,
    min_confidence: float | None = None,
    every: float | None = None,
    explain: str | os.PathLike[str] | None = None,
    draw_hits_only: bool = False,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Generator[Answer, None, None]:
    """`Gallery.recognize` of each picture and each frame, in order, as the result is iterated.

    `box` wins over a manifest's. `explain` is a folder for a drawing of each answer, and `force` lets those overwrite
    files. The work runs on `jobs` threads, by default one for each core, or on the Dask cluster at `scheduler`.
    With `every`, a video is asked about once in so many seconds.
    """
    question = Recognition(methods.make_method(method, **settings), top, min_confidence, drawn=explain is not None)
    items = partial(items_of, box=box, output=explain, every=every)
    return answers(gallery, question, sources, items, explain, force, jobs, scheduler, draw_hits_only)


def locate_many(
    gallery: Gallery,
    sources: Sources,
    *,
    box: Sequence[float] | None = None,
    camera: CameraLike | None = None,
    distance: Sequence[float] | None = None,
    angles: float | Sequence[float] | None = None,
    scales: float | Sequence[float] | None = None,
    labels: str | Collection[str] | None = None,
    limit: int | None = None,
    method: str | Method = methods.DEFAULT_METHOD,
    min_confidence: float | None = None,
    every: float | None = None,
    draw: str | os.PathLike[str] | None = None,
    explain: str | os.PathLike[str] | None = None,
    draw_hits_only: bool = False,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Generator[Answer, None, None]:
    """`Gallery.locate` of each picture and each frame, like `recognize_many`. `draw` is a folder for the drawings.

    With a folder `explain` in its place, each drawing also shows the matched views and the rejected candidates.
    A manifest's boxes say where the objects are, not where to look, so only `box` narrows the search.
    """
    if draw is not None and explain is not None:
        raise UsageError("choose either draw or explain; an explanation shows the boxes too")
    draw = explain if draw is None else draw
    items = partial(_each_picture_once, box=None if box is None else clean_box(box), output=draw, every=every)
    narrowing = clean_angles(angles), clean_scales(scales), clean_labels(labels), clean_limit(limit)
    camera = None if camera is None else read_camera(camera)
    within = clean_distance(distance, camera)
    question = Location(
        min_confidence,
        draw is not None,
        camera,
        *narrowing,
        methods.locating_method(method),
        within,
        explain is not None,
    )
    return answers(gallery, question, sources, items, draw, force, jobs, scheduler, draw_hits_only)


def inspect_many(
    gallery: Gallery,
    sources: Sources,
    *,
    label: str | Collection[str] | None = None,
    box: Sequence[float] | None = None,
    tolerance: float = 1.0,
    method: str | Method = methods.DEFAULT_METHOD,
    draw: str | os.PathLike[str] | None = None,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Generator[Answer, None, None]:
    """`Gallery.inspect` of each picture and each frame, like `recognize_many`. `draw` is a folder for the drawings."""
    asked = inspecting(label, tolerance, method)
    question = PartCheck(asked.labels, asked.tolerance, methods.make_method(method), drawn=draw is not None)
    return answers(gallery, question, sources, partial(items_of, box=box, output=draw), draw, force, jobs, scheduler)


def _each_picture_once(
    sources: Sources, box: Box | None, output: SourcePath | None, every: float | None
) -> Iterator[Item | Failure]:
    """A manifest has a row with a box for each object in a picture, one after the other."""
    previous = None
    for item in items_of(sources, output=output, every=every):
        if isinstance(item, Failure):
            yield item
        elif item.box is None or item.path != previous:
            previous = item.path
            yield item._replace(box=box)


def answers(
    gallery: Gallery,
    question: Question,
    sources: Sources,
    items: Callable[[Sources], Iterable[Item | Failure]],
    folder: str | os.PathLike[str] | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    draw_hits_only: bool = False,
) -> Generator[Answer, None, None]:
    inputs: Iterable[Path] = ()
    if folder is not None and force:
        sources = list(each_source(sources))  # They are gone through twice.
        paths = (item.path for item in items(sources) if isinstance(item, Item))
        inputs = chain([gallery.path], map(Path, sources), paths)
    with ExitStack() as stack:
        replies = stack.enter_context(closing(_replies(gallery, question, items(sources), jobs, scheduler)))
        if not len(gallery):
            raise GalleryError(f"{gallery.path} has no views; teach it something first")
        output = None if folder is None else stack.enter_context(closing(OutputFolder(Path(folder), force, inputs)))
        for reply in replies:
            is_drawn = reply.answer.is_hit or not draw_hits_only
            yield reply.answer if output is None or not is_drawn else _with_drawing(reply, output)


def _replies(
    gallery: Gallery, question: Question, items: Iterable[Item | Failure], jobs: int | None, scheduler: str | None
) -> Generator[Reply, None, None]:
    if threads := local_threads(jobs, scheduler):
        return ask_threads(gallery, question, items, threads)
    from viewmatch.batch.cluster import ask_cluster

    assert scheduler is not None
    return ask_cluster(gallery, question, items, scheduler)


def _with_drawing(reply: Reply, output: OutputFolder) -> Answer:
    if reply.drawing is None or isinstance(reply.item, Failure):
        return reply.answer
    try:
        return replace(reply.answer, drawing=output.write(reply.item, reply.answer.frame, reply.drawing))
    except ViewmatchError as error:
        return replace(reply.answer, drawing_error=str(error))
