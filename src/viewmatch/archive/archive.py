"""`Archive`: the Python interface for indexing and searching photos and videos."""

import os
import threading
from collections.abc import Generator, Sequence
from pathlib import Path

import numpy as np

from viewmatch.archive.hits import Hit
from viewmatch.archive.indexing import Indexed, update
from viewmatch.archive.query import Sought
from viewmatch.archive.searching import Catalogue, FrameRange, QueryRun
from viewmatch.archive.store import IndexFile, Transaction
from viewmatch.archive.verifier import box_of
from viewmatch.batch.sources import Sources, each_source
from viewmatch.errors import GalleryError, UsageError
from viewmatch.gallery import Gallery
from viewmatch.media.frames import clean_every
from viewmatch.media.labels import clean_label
from viewmatch.media.reading import PictureLike, read_picture
from viewmatch.media.transform import trim

TOP = 10
QUERY_SIDE = 800
MOST_VIEWS = 12
"""A label with more views than this is searched for with an evenly spaced sample of them."""


class Archive:
    """The index at `path`. It keeps no file open, threads may share it, and it sees what other processes add."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._file, self._lock = IndexFile(self.path), threading.Lock()
        self._catalogue: Catalogue | None = None

    def __repr__(self) -> str:
        return f"Archive({str(self.path)!r})"

    def count(self) -> int:
        """The number of indexed pictures: photos, and the frames that were kept of videos."""
        with self._file.reading() as transaction:
            return transaction.count()

    def index(
        self, sources: Sources, *, every: float | None = None, jobs: int | None = None, scheduler: str | None = None
    ) -> list[Indexed]:
        """Add new files, describe changed ones again, and drop deleted ones. A bad file does not stop the others.

        One frame of a video is kept `every` so many seconds, as long as the picture changes. The default is the
        interval that the video was last indexed with, or else 1. The work runs on `jobs` threads, by default one for
        each core, or on the Dask cluster at `scheduler`.
        """
        return list(self.indexing(sources, every=every, jobs=jobs, scheduler=scheduler))

    def indexing(
        self, sources: Sources, *, every: float | None = None, jobs: int | None = None, scheduler: str | None = None
    ) -> Generator[Indexed, None, None]:
        """Like `index`, but yield each file's result as soon as it is committed to the disk."""
        return update(self._file, list(each_source(sources)), clean_every(every), jobs, scheduler)

    def search(
        self, picture: PictureLike, *, box: Sequence[float] | None = None, top: int = TOP, bgr: bool = False
    ) -> list[Hit]:
        """Find the object or place that the picture, or its `box`, shows.

        Returns the `top` hits, the best first, whatever their confidence.
        """
        query = read_picture(picture, bgr=bgr, box=box, side=QUERY_SIDE)
        return self._search([Sought(trim(query), is_boxed=box is not None)], top)

    def search_label(self, gallery: Gallery, label: str, *, top: int = TOP) -> list[Hit]:
        """Like `search`, with a label's views as queries. Each photo or range is returned once, for its best view."""
        if not (views := gallery.views(clean_label(label))):
            raise GalleryError(f"{gallery.path} has no label {label!r}")
        chosen = np.unique(np.arange(MOST_VIEWS) * len(views) // MOST_VIEWS)
        return self._search([Sought(gallery.picture(views[row].id)) for row in chosen], top)

    def _search(self, queries: Sequence[Sought], top: int) -> list[Hit]:
        if not isinstance(top, int | np.integer) or top < 1:
            raise UsageError(f"top must be a whole number above 0, not {top!r}")
        with self._file.reading() as transaction:
            catalogue = self._catalogue_of(transaction)
            found = [(each, sought) for sought in queries for each in QueryRun(catalogue, transaction, sought).run(top)]
            return [_hit(transaction, *each) for each in _merged(found)[:top]]

    def _catalogue_of(self, transaction: Transaction) -> Catalogue:
        with self._lock:
            if self._catalogue is None or self._catalogue.token != transaction.token():
                self._catalogue = None  # Two at once would double the memory.
                self._catalogue = Catalogue(transaction)
            return self._catalogue


def _merged(found: list[tuple[FrameRange, Sought]]) -> list[tuple[FrameRange, Sought]]:
    """Merge the ranges that overlap, and sort the result by falling confidence."""
    merged: list[tuple[FrameRange, Sought]] = []
    for each in sorted(found, key=lambda each: each[0].first):
        if merged and each[0].first <= (before := merged[-1][0]).last:
            best, sought = max(merged[-1], each, key=lambda each: each[0].verdict.confidence)
            merged[-1] = best._replace(first=before.first, last=max(before.last, each[0].last)), sought
        else:
            merged.append(each)
    return sorted(merged, key=lambda each: -each[0].verdict.confidence)


def _hit(transaction: Transaction, found: FrameRange, sought: Sought) -> Hit:
    (path, name, _), (description, frame, *_) = transaction.file_of(found.best), transaction.still(found.best)
    start, end = (
        (None, None) if frame is None else (transaction.still(found.first).start, transaction.still(found.last).end)
    )
    source = name if _leads_to(name, path) else path
    box, size = box_of(sought, found.verdict, description), (description.width, description.height)
    return Hit(source, frame, start, end, box, found.verdict.confidence, Path(path), size, description.thumbnail)


def _leads_to(name: str, path: str) -> bool:
    try:
        return name == path or Path(name).samefile(path)
    except (OSError, ValueError):
        return False
