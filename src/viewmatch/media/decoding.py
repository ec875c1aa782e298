"""Picture files and Pillow images, as upright sRGB pictures.

The content decides the format, not the extension.

- A damaged EXIF orientation or ICC profile is ignored, as is a PNG's gamma. Without a profile, wide primaries and HDR
  (`nclx` in HEIC and AVIF, `cICP` in PNG) are converted to ordinary colours.
- Of several frames or pages the first is used, unless it is a TIFF's preview; of a HEIC, the primary one.
- A file whose end is missing is refused, as are cameras' raw files and some rare TIFFs (see `tiffs`).
- A large JPEG is decoded at a half, a quarter or an eighth of its size where that is enough. Other formats are decoded
  whole, which takes about 10 bytes a pixel for a moment.
- Pillow's own limit, 179 megapixels by default, also holds for TIFF and GIF. It is never changed here, since it belongs
  to the program that imports viewmatch.
"""

import re
import warnings
from dataclasses import replace
from importlib import import_module
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.ImageFile import ImageFile

from viewmatch.errors import SourceError
from viewmatch.media.arrays import from_array
from viewmatch.media.cicp import to_bt709
from viewmatch.media.deep_colour import deep_samples, has_deep_colour
from viewmatch.media.limits import refuse_huge
from viewmatch.media.picture import Box, Picture
from viewmatch.media.profiles import to_srgb
from viewmatch.media.strips import TURNS, upright_rgb
from viewmatch.media.tiffs import zero_is_white

# Each reader is called directly. `Image.open` would apply the host program's pixel limit, which is below a phone's
# largest photo, and would hand a file to any of its dozens of readers, one of which starts Ghostscript.
READERS = (
    (rb"\xff\xd8\xff", "PIL.JpegImagePlugin", "JpegImageFile"),
    (rb"\x89PNG", "PIL.PngImagePlugin", "PngImageFile"),
    (rb"RIFF....WEBP", "PIL.WebPImagePlugin", "WebPImageFile"),
    (rb"II[*+]\x00|MM\x00[*+]", "viewmatch.media.tiffs", "open_tiff"),
    (rb"BM", "PIL.BmpImagePlugin", "BmpImageFile"),
    (rb"GIF8", "PIL.GifImagePlugin", "GifImageFile"),
    (rb"P[1-6f]\s", "PIL.PpmImagePlugin", "PpmImageFile"),
    (rb"....ftyp(....)*avi[fs]", "PIL.AvifImagePlugin", "AvifImageFile"),
    (rb"....ftyp(he[iv].|m[is]f1)", "pillow_heif.as_plugin", "HeifImageFile"),
)
FORMAT_NAMES = "JPEG, PNG, WebP, TIFF, BMP, GIF, HEIC, AVIF or PPM"
CODE_POINTS = {"AVIF": rb"\0\0\0\x13colrnclx\0(.)\0(.)", "PNG": rb"\0\0\0\x04cICP(.)(.)"}

# Pillow warns of each damaged EXIF entry, which changes no pixel. Appended, so that the host program's filters win.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin", append=True)


def from_file(file: IO[bytes], box: Box | None = None, side: int | None = None) -> Picture:
    """The first picture of a file. A JPEG is decoded smaller as long as `side` pixels remain along `box`."""
    image = _open(file)
    refuse_huge(*image.size)
    _note_code_points(image, file)
    if image.format == "JPEG" and side is not None:
        return _reduced_jpeg(image, box, side)
    if has_deep_colour(image):
        return _finished(deep_samples(image, lambda: _open(file)), image)
    return from_image(image)


def upright_size(file: IO[bytes]) -> tuple[int, int]:
    """The width and the height that `from_file` would give, from the header where that is enough."""
    image = _open(file)
    if image.format not in ("JPEG", "PNG"):  # Other readers may turn the picture themselves.
        height, width, _ = from_file(file).pixels.shape
        return width, height
    refuse_huge(*image.size)
    return (image.height, image.width) if TURNS[_orientation(image)][0] else image.size


def from_image(image: Image.Image) -> Picture:
    refuse_huge(*image.size)
    _widen_transparent_grey(image)
    if image.mode == "RGB" and not image.has_transparency_data:
        image.load()  # That turns a TIFF upright, and drops its orientation.
        return _in_srgb(from_array(upright_rgb(image, _orientation(image))), image)
    return _finished(_samples(image), image)


def _open(file: IO[bytes]) -> ImageFile:
    file.seek(0)
    start = file.read(48)
    file.seek(0)
    for signature, module, reader in READERS:
        if re.match(signature, start, re.DOTALL):
            return cast(ImageFile, getattr(import_module(module), reader)(file))
    raise SourceError(f"this is not a picture in a known format ({FORMAT_NAMES})" if start else "the file is empty")


def _note_code_points(image: Image.Image, file: IO[bytes]) -> None:
    """pillow-heif reports a HEIC's code points. Pillow passes over those of AVIF and PNG, which precede the pixels."""
    if pattern := CODE_POINTS.get(image.format or ""):
        position = file.tell()
        file.seek(0)
        if found := re.search(pattern, file.read(2**16), re.DOTALL):
            image.info["nclx_profile"] = {"color_primaries": found[1][0], "transfer_characteristics": found[2][0]}
        file.seek(position)


def _orientation(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Damaged EXIF fails in many ways, and viewers then show the pixels as they are stored.
        return 1
    return orientation if orientation in TURNS else 1


def _reduced_jpeg(image: Image.Image, box: Box | None, side: int) -> Picture:
    swapped, mirrored_x, mirrored_y = TURNS[_orientation(image)]
    width, height = image.size[::-1] if swapped else image.size
    box = box or Box(0, 0, width, height)
    shorter, longer = sorted(
        (min(box.left + box.width, width) - max(box.left, 0), min(box.top + box.height, height) - max(box.top, 0))
    )
    # The shorter side must stay usable too, or a strip would be refused for its reduction alone.
    factor = next((factor for factor in (8, 4, 2) if longer // factor >= side and shorter // factor >= 16), 1)
    image.draft(None, (image.width // factor, image.height // factor))
    picture = from_image(image)
    # The last reduced pixel reaches over the edge, and mirroring makes it the first.
    rows, columns = picture.pixels.shape[:2]
    origin = float(mirrored_x * (width - columns * factor)), float(mirrored_y * (height - rows * factor))
    return replace(picture, scale=float(factor), origin=origin)


def _widen_transparent_grey(image: Image.Image) -> None:
    """Pillow widens a PNG's greys of 2 or 4 bits to 8, but not the one among them that is marked as transparent."""
    if image.format == "PNG" and "transparency" in image.info and (tiles := getattr(image, "tile", None)):
        white = {"L;2": 3, "L;4": 15}.get(tiles[0].args)
        if white and image.info["transparency"] <= white:
            image.info["transparency"] *= 255 // white


def _samples(image: Image.Image) -> NDArray[Any]:
    if image.mode.startswith(("I", "F")):  # Converting these to RGB would clip them to white.
        grey = np.asarray(image)
        if zero_is_white(image):
            grey = (1 if image.mode == "F" else 65535) - grey
        if "transparency" not in image.info:
            return grey
        return np.dstack([grey, (grey != image.info["transparency"]) * np.uint8(255)])
    if image.has_transparency_data:
        return np.asarray(image.convert("LA" if image.mode in ("La", "LA") else "RGBA"))
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        return np.asarray(to_srgb(image, image.info["icc_profile"]))
    return np.asarray(image.convert("RGB"))


def _finished(samples: NDArray[Any], image: Image.Image) -> Picture:
    """The image is loaded by now, which has turned a TIFF upright already and dropped its orientation."""
    swapped, mirrored_x, mirrored_y = TURNS[_orientation(image)]
    if swapped:
        samples = samples.swapaxes(0, 1)
    return _in_srgb(from_array(samples[:: -1 if mirrored_y else 1, :: -1 if mirrored_x else 1]), image)


def _in_srgb(picture: Picture, image: Image.Image) -> Picture:
    profile, codes = image.info.get("icc_profile"), image.info.get("nclx_profile")
    if profile and isinstance(profile, bytes) and image.mode != "CMYK":
        is_grey = profile[16:20] == b"GRAY" and Image.getmodebase(image.mode) == "L"
        pixels = upright_rgb(to_srgb(Image.fromarray(picture.pixels[..., 0] if is_grey else picture.pixels), profile))
    elif codes:
        pixels = to_bt709(picture.pixels, codes["color_primaries"], codes["transfer_characteristics"])
    else:
        return picture
    return replace(picture, pixels=pixels if picture.mask is None else pixels * picture.mask[..., None])
