"""`search` for any mix of pictures, folders, manifests and galleries."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from viewmatch.archive.archive import QUERY_SIDE, TOP, Archive
from viewmatch.archive.hits import Hit
from viewmatch.batch.sources import SourcePath, Sources, each_source, items_of
from viewmatch.errors import GalleryError, SourceError, UsageError
from viewmatch.gallery import Gallery
from viewmatch.media.items import PICTURE_SUFFIXES, Failure, Item
from viewmatch.media.labels import clean_label
from viewmatch.media.picture import Picture
from viewmatch.media.reading import read_picture
from viewmatch.media.transform import shrink

SHOWN_SIDE = 256


@dataclass(frozen=True)
class Searched:
    """The hits of one query, or the `error` that prevented it. `label` is set if the source is a gallery."""

    source: str
    hits: list[Hit] = field(default_factory=list)
    label: str | None = None
    error: str | None = None
    picture: Picture | None = field(default=None, repr=False)
    """A small copy of the query."""

    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = {"source": self.source} | ({} if self.label is None else {"label": self.label})
        return record | (
            {"hits": [hit.to_json() for hit in self.hits]} if self.error is None else {"error": self.error}
        )


def search_many(
    archive: Archive,
    sources: Sources,
    *,
    box: Sequence[float] | None = None,
    labels: str | Sequence[str] | None = None,
    top: int = TOP,
) -> Generator[Searched, None, None]:
    """`Archive.search` for each picture, in order, as the result is iterated. `box` wins over a manifest's.

    A gallery asks once for each of `labels`, or else for each of its own.
    """
    sources, labels = list(each_source(sources)), [labels] if isinstance(labels, str) else labels
    are_galleries = list(map(_is_gallery, sources))
    if labels is not None and not any(are_galleries):
        raise UsageError("--label names a label of a gallery; give the gallery's file as the query")
    if box is not None and any(are_galleries):
        raise UsageError("--box is a part of a picture, not of a gallery")
    archive.count()  # A fault of the index is reported before any of a query.
    for source, is_gallery in zip(sources, are_galleries, strict=True):
        if is_gallery:
            yield from _of_gallery(archive, os.fspath(source), labels, top)
        else:
            yield from (_of_item(archive, item, top) for item in items_of(source, box))


def _of_item(archive: Archive, item: Item | Failure, top: int) -> Searched:
    if isinstance(item, Failure):
        return Searched(item.name, error=item.message)
    if item.is_video:
        return Searched(item.name, error="a query is a picture; save a frame of the video, or teach it to a gallery")
    try:
        picture = read_picture(item.path, box=item.box, side=QUERY_SIDE)
        return Searched(item.name, archive.search(picture, box=item.box, top=top), picture=shrink(picture, SHOWN_SIDE))
    except SourceError as error:
        return Searched(item.name, error=str(error))


def _of_gallery(archive: Archive, path: str, labels: Sequence[str] | None, top: int) -> Iterator[Searched]:
    try:
        with Gallery(path, create=False) as gallery:
            taught = [info.label for info in gallery.labels()]
            if not taught:
                raise GalleryError("it has no views; teach it something first")
            for label in taught if labels is None else map(clean_label, labels):
                if label in taught:
                    picture = shrink(gallery.picture(gallery.views(label)[0].id), SHOWN_SIDE)
                    yield Searched(path, archive.search_label(gallery, label, top=top), label, picture=picture)
                else:
                    yield Searched(path, label=label, error=f"it has no label {label!r}")
    except GalleryError as error:
        yield Searched(path, error=str(error))


def _is_gallery(source: SourcePath) -> bool:
    """Whether the source is a gallery: it is named like one, or can be opened as one."""
    path = Path(source)
    if path.suffix.lower() == ".gallery":
        return True
    with suppress(OSError, ValueError, GalleryError):
        if path.is_file() and path.suffix.lower() not in PICTURE_SUFFIXES:
            Gallery(path, create=False).close()
            return True
    return False
