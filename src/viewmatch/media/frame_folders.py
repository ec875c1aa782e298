"""A folder of pictures as the frames of a video."""

import logging
from collections.abc import Iterator
from pathlib import Path

from viewmatch.errors import SourceError
from viewmatch.media.folders import walk_folder
from viewmatch.media.frames import USUAL_RATE, Frame
from viewmatch.media.items import Failure
from viewmatch.media.reading import read_picture

_log = logging.getLogger(__name__)


def read_frame_folder(folder: Path) -> Iterator[Frame]:
    """The pictures in natural order. One that cannot be read keeps its number, and is a `SourceError` at the end."""
    index = lost = 0
    for item in walk_folder(folder):
        if isinstance(item, Failure):
            _log.warning("%s: %s", item.name, item.message)
            lost += 1
        elif item.is_video:
            _log.warning("%s is a video and not a frame, so it was left out", item.name)
        else:
            try:
                yield Frame(read_picture(item.path), index, index / USUAL_RATE)
            except SourceError as error:
                _log.warning("%s: %s", item.name, error)
                lost += 1
            index += 1
    if lost:
        raise SourceError(f"{lost} of its files or folders could not be read")
    if not index:
        raise SourceError("it holds no pictures")
