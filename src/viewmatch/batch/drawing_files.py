"""A drawing as a file: its name, its format, and the mark that tells it from the user's pictures."""

from io import BytesIO
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from viewmatch.media.sources import Item

FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
MARK = b"A drawing by viewmatch"
_MARK_WITHIN = 128
"""The mark lies within this many bytes. Both formats have their comment right after a short header."""


def drawing_name(item: Item, frame: int | None) -> Path:
    """The whole name of the source is kept, so that the drawings of a.jpg, a.png and a.heic stay apart."""
    if frame is not None:
        return item.relative / f"{frame:06}.jpg"
    if item.relative.suffix.lower() in FORMATS:
        return item.relative
    return item.relative.with_name(item.relative.name + ".jpg")


def encode_drawing(image: Image.Image, name: Path) -> bytes:
    file, text = BytesIO(), PngInfo()
    text.add_text("Comment", MARK)
    image.save(file, FORMATS[name.suffix.lower()], quality=92, comment=MARK, compress_level=3, pnginfo=text)
    return file.getvalue()


def is_drawing(path: Path) -> bool:
    try:
        if not path.is_file():  # Opening a pipe could wait for ever.
            return False
        with path.open("rb") as file:
            return MARK in file.read(_MARK_WITHIN)
    except OSError:
        return False
