"""Reading a picture from any kind of source. Every picture comes in through this module."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.errors import SourceError, UsageError
from viewmatch.media.arrays import from_array
from viewmatch.media.decoding import from_file, from_image, upright_size
from viewmatch.media.limits import refuse_tiny
from viewmatch.media.picture import Box, Picture
from viewmatch.media.transform import clean_box, crop

PictureLike = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Picture


def read_picture(
    source: PictureLike, *, bgr: bool = False, box: Sequence[float] | None = None, side: int | None = None
) -> Picture:
    """Upright 8-bit sRGB pixels from a path, the bytes of a file, a Pillow image or an array.

    `bgr` gives the order of an array's colours. `box` crops, in pixels of the upright picture. `side` lets a large JPEG
    be decoded smaller, as long as the result's longer side keeps that many pixels. The pixels may be the caller's own,
    or read-only: never write to them.
    """
    region = None if box is None else clean_box(box)
    picture = _whole(source, bgr, region, side)
    if region is not None:
        picture = crop(picture, region)
    height, width = picture.pixels.shape[:2]
    if region is not None or not isinstance(source, Picture):
        refuse_tiny(width, height, "the picture" if region is None else "the part inside the box")
    return picture


def picture_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """The width and the height of the upright picture."""
    with _opened(path) as file:
        return upright_size(file)


def _whole(source: PictureLike, bgr: bool, box: Box | None, side: int | None) -> Picture:
    if isinstance(source, Picture):
        return source
    if isinstance(source, np.ndarray):
        return from_array(source, bgr)
    if isinstance(source, Image.Image):
        with _explained():
            return from_image(source)
    if isinstance(source, bytes | bytearray | memoryview):
        with _explained():
            return from_file(BytesIO(source), box, side)
    if isinstance(source, str | os.PathLike):
        with _opened(source) as file:
            return from_file(file, box, side)
    raise UsageError(
        f"a picture is a path, the bytes of a file, a Pillow image or an array, not {type(source).__name__}"
    )


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    with _explained(path):
        # Opening a pipe or a device could wait for ever.
        if not stat.S_ISREG(Path(path).stat().st_mode):
            raise SourceError("this is a folder or a device, not a picture file")
        with Path(path).open("rb") as file:
            yield file


@contextmanager
def _explained(path: str | os.PathLike[str] | None = None) -> Iterator[None]:
    """Turn whichever exception a decoder raises for a damaged file into a `SourceError` of one line."""
    try:
        yield
    except Exception as error:
        failure = SourceError(describe_failure(error))
        if path is not None:
            failure.add_note(f"while reading {os.fspath(path)}")
        raise failure from error


def describe_failure(error: Exception) -> str:
    detail = " ".join(str(error).split())
    if isinstance(error, SourceError):
        return detail
    if isinstance(error, FileNotFoundError):
        return "there is no such file or folder"
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be read: {error.strerror.lower()}"
    if isinstance(error, MemoryError):
        return "there is not enough memory for the picture"
    if isinstance(error, Image.DecompressionBombError):
        return f"the picture is too large for its format: {detail}"
    if isinstance(error, EOFError) or any(words in detail.lower() for words in ("truncated", "not enough", "end of")):
        return "the file ends before the picture does"
    if any(words in detail.lower() for words in ("unknown pixel mode", "unsupported", "not supported")):
        return f"the file is damaged, or a variant of its format that cannot be read ({detail})"
    return f"the file is damaged or cut short ({detail or type(error).__name__})"
