"""Transferring a box from one picture to another, before anything is taught."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from viewmatch.gallery import Gallery
from viewmatch.media.picture import Box


def carry_box(example: bytes, box: Sequence[float] | None, picture: bytes) -> Box | None:
    """Locate in `picture` the object that `example` shows in `box`. None if it is not found."""
    with TemporaryDirectory(prefix="viewmatch-") as folder, Gallery(Path(folder, "example.gallery")) as gallery:
        gallery.teach(example, "example", box=box)
        found = gallery.locate(picture, limit=1)
    return found[0].box if found else None
