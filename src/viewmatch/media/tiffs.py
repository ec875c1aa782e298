"""The kinds of TIFF that Pillow would misread, or refuse without saying why.

These are refused: cameras' raw files, colour in floats, 10 to 14 bits of colour compressed in separate planes and, in
big-endian byte order, BigTIFF and 16-bit grey in which zero is white.
"""

from typing import IO, Any

from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from viewmatch.errors import SourceError

_RAW = "a camera's raw file, such as DNG, cannot be read; export it as JPEG or TIFF"
_NATIVE_ORDER = {"F;32BF": "F;32NF", "I;16BS": "I;16NS", "I;32BS": "I;32NS"}


def open_tiff(file: IO[bytes]) -> TiffImageFile:
    """At its first page that is not a preview."""
    header = file.read(16)
    if header.startswith(b"MM\x00+"):
        raise SourceError("a BigTIFF in big-endian byte order cannot be read; save it as little-endian, or as PNG")
    tags = ImageFileDirectory_v2(header if header.startswith(b"II+") else header[:8])
    file.seek(tags.next)
    tags.load(file)
    # Raw files are TIFFs whose first page is a preview. Canon's say so in the header; others keep the rest below it.
    if Tag.DNGVersion in tags or header[8:11] == b"CR\x02" or (_is_preview(tags) and Tag.SubIFDs in tags):
        raise SourceError(_RAW)
    if tags.prefix == b"MM" and tags.get(Tag.PhotometricInterpretation) == 0 and tags.get(Tag.BitsPerSample) == (16,):
        raise SourceError("a big-endian 16-bit TIFF in which zero is white cannot be read; save it as PNG")
    file.seek(0)
    image = TiffImageFile(file)
    if _is_preview(tags) and image.is_animated:
        image.seek(1)
        if _is_preview(image.tag_v2):
            image.seek(0)
    image.tile = list(map(_in_native_order, image.tile))
    return image


def zero_is_white(image: Image.Image) -> bool:
    """Pillow inverts such greys itself only up to 8 bits."""
    return isinstance(image, TiffImageFile) and image.tag_v2.get(Tag.PhotometricInterpretation) == 0


def _is_preview(tags: ImageFileDirectory_v2) -> bool:
    return bool(tags.get(Tag.NewSubfileType, 0) & 1)


def _in_native_order(tile: Any) -> Any:
    """libtiff has put the bytes into the machine's order already, and Pillow would swap these kinds once more."""
    if tile.codec_name != "libtiff":
        return tile
    return tile._replace(args=(_NATIVE_ORDER.get(tile.args[0], tile.args[0]), *tile.args[1:]))
