"""What an index keeps of a photo or a frame: its keypoints, and a thumbnail."""

from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from viewmatch.arrays import Bytes, Floats, Words
from viewmatch.features.keypoints import Keypoints, describe_blobs, strongest
from viewmatch.features.scale_space import find_blobs
from viewmatch.gallery.schema import Damaged
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.keypoint_extraction import placed, tile_weights

RECORD = np.dtype([("code", "<u8", 2), ("frame", "<u4")])
"""A stored keypoint: the first 128 bits of its code, and its packed frame.

From its lowest bit, `frame` holds x and y (9 bits each), the angle and the logarithm of σ (6 bits each), and the kind.
"""
SIDE = 512
"""The longer side of a picture, in the units of a stored frame."""
KIND_SHIFT = 30
_ANGLES, _SIZES_IN_AN_OCTAVE, _SMALLEST = 64, 8, 0.25

READ_SIDE = 800
AREA, MOST_ZOOM = (250_000, 600_000), 2.0
"""Keypoints are detected at the picture's own resolution, unless its area in pixels is outside these bounds."""
BLOBS = 1150
MOST_GAIN = 8
THUMBNAIL_AREA, THUMBNAIL_BYTES, QUALITIES = 50_000, 12_000, (50, 25, 5)
MOST_BYTES = 36_000


class Description(NamedTuple):
    records: NDArray[Any]
    """The keypoints as an array of `RECORD`, the strongest first."""
    thumbnail: bytes
    """A JPEG."""
    width: float
    height: float
    """The size of the original picture, in pixels."""


def describe(picture: Picture) -> Description:
    features = Features(picture)
    thumbnail = _thumbnail(features)
    found = find_keypoints(features, int(np.clip(features.width * features.height, *AREA)), MOST_ZOOM, BLOBS)
    found = found.take(slice((MOST_BYTES - len(thumbnail)) // RECORD.itemsize))
    records = pack(found._replace(frames=found.frames * np.float32(SIDE / max(features.width, features.height))))
    return Description(records, thumbnail, features.width * picture.scale, features.height * picture.scale)


def find_keypoints(features: Features, area: int, most_zoom: float, count: int) -> Keypoints:
    """The keypoints of up to `count` blobs, spread over the whole picture, in the picture's pixel coordinates."""
    grey, placing = features.lightness(Box(0, 0, features.width, features.height), area, most_zoom)
    blobs, space = find_blobs(exposed(grey))
    weights = tile_weights(blobs, grey.shape[1])
    if (mask := features.picture.mask) is not None:
        xs, ys = (blobs[:, :2] * placing[2:]).astype(np.int64).T
        weights = weights * mask[ys.clip(0, features.height - 1), xs.clip(0, features.width - 1)]
    return placed(describe_blobs(strongest(blobs, count, weights), space), placing)


def exposed(grey: Floats) -> Floats:
    """Brighten a dark picture towards a mean of 0.4, so that it yields keypoints too."""
    mean = float(grey[::4, ::4].mean())
    if mean >= 0.4:
        return grey
    gain = np.float32(min(0.4 / 0.6 * (1 - mean) / (mean + 1e-6), MOST_GAIN))
    return gain * grey / (1 + (gain - 1) * grey)


def pack(keypoints: Keypoints) -> NDArray[Any]:
    """Pack keypoints, whose frames must be in the units of `SIDE`, into an array of `RECORD`."""
    x, y, cos, sin = keypoints.frames.T
    angle = np.rint(np.arctan2(sin, cos) * (_ANGLES / 2 / np.pi)) % _ANGLES
    size = np.rint(np.log2(np.hypot(cos, sin) / _SMALLEST) * _SIZES_IN_AN_OCTAVE).clip(0, 63)
    fields = np.array([x.clip(0, SIDE - 1), y.clip(0, SIDE - 1), angle, size, keypoints.kinds], np.uint32)
    records = np.empty(len(x), RECORD)
    records["code"], records["frame"] = keypoints.codes[:, :2], 2 ** np.array([0, 9, 18, 24, KIND_SHIFT]) @ fields
    return records


def _axes() -> Floats:
    """A keypoint's own x axis, for each value of the twelve bits of angle and size."""
    size, angle = np.divmod(np.arange(64 * _ANGLES), _ANGLES)
    axes = _SMALLEST * 2 ** (size / _SIZES_IN_AN_OCTAVE) * np.exp(2j * np.pi * angle / _ANGLES)
    return np.column_stack([axes.real, axes.imag]).astype(np.float32)


_AXES = _axes()


def frames_of(packed: Words) -> Floats:
    """Unpack frames into a (keypoints, 4) array, as in `Keypoints`."""
    frames = np.empty((len(packed), 4), np.float32)
    frames[:, 0], frames[:, 1], frames[:, 2:] = packed & 511, packed >> 9 & 511, _AXES.take(packed >> 18 & 4095, axis=0)
    frames[:, :2] += 0.5
    return frames


def kinds_of(packed: Words) -> Bytes:
    return (packed >> KIND_SHIFT).astype(np.uint8)


def _thumbnail(features: Features) -> bytes:
    zoom = min((THUMBNAIL_AREA / features.width / features.height) ** 0.5, 1)
    size = max(round(zoom * features.width), 1), max(round(zoom * features.height), 1)
    level = features.pyramid.level_of(THUMBNAIL_AREA)
    image = Image.frombuffer("RGBX", level.shape[1::-1], level, "raw", "RGBX", 0, 1)
    image = image.resize(size, Image.Resampling.BILINEAR)
    for quality in QUALITIES:
        file = BytesIO()
        image.save(file, "JPEG", quality=quality, optimize=True)
        if file.tell() <= THUMBNAIL_BYTES:
            break
    return file.getvalue()


def read_thumbnail(thumbnail: bytes) -> Bytes:
    try:
        image = JpegImageFile(BytesIO(thumbnail))
        if image.mode != "RGB" or image.width * image.height > 4 * THUMBNAIL_AREA:
            raise Damaged("a thumbnail has the wrong size")
        return np.asarray(image)
    except (OSError, SyntaxError) as error:
        raise Damaged("a thumbnail cannot be unpacked") from error
