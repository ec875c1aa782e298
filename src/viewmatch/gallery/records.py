"""Views, pictures and descriptors as the bytes in a gallery's rows, each under a checksum.

A `checksum` is the 64-bit XXH3 of `data`, big-endian and seeded with the row's id. In `views` it is of the label, kind,
pose and any extras, joined by line feeds.

A picture's `data` starts with 13 little-endian bytes: height and width (16 bits each), whether there is a mask (one
byte), and the original's size over the stored one (a double). One Zstandard frame follows. It holds the RGB rows, each
minus the row above modulo 256, and then the mask, if any, at one bit a pixel with the highest bit first.

The rest, if there is any, is the *detailed copy* of an object's view that was larger than it is kept: a JPEG file or,
with a mask, a PNG file. Only inspection reads it, and a reader that stops at the end of the frame loses nothing else.
"""

import json
import sqlite3
import struct
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
import zstandard
from PIL.PngImagePlugin import PngInfo
from xxhash import xxh3_64_digest, xxh3_128_digest

from viewmatch.errors import SourceError
from viewmatch.gallery import attachments, extras, schema
from viewmatch.gallery.schema import BLOB_TABLES, Damaged
from viewmatch.media.picture import Picture
from viewmatch.media.reading import read_picture
from viewmatch.media.transform import to_image
from viewmatch.recognition.method import TAUGHT_SIDE, View, ViewCamera, Zone

VIEW_COLUMNS = "views.*"
"""Id, label, kind, pose, checksum, digest, clip, frame and, except in format 1, extras."""
DETAILED_SIDE = 1024
"""The longest side of a detailed copy, in pixels."""
_DETAILED_MARK = b"A detailed copy by viewmatch"
_PICTURE_HEADER = struct.Struct("<HH?d")  # Height, width, whether there is a mask, scale.


def write_blob(connection: sqlite3.Connection, table: str, row: int, data: bytes) -> None:
    connection.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", (row, data, xxh3_64_digest(data, row)))


def checked(data: object, checksum: object, row: int, what: str) -> bytes:
    """The row's id seeds the checksum, so that intact bytes in the wrong row fail too."""
    if not isinstance(data, bytes) or xxh3_64_digest(data, row) != checksum:
        raise Damaged(f"{what} fails its checksum (export rescues the sound views)")
    return data


def check_all(connection: sqlite3.Connection) -> None:
    unpack_views(connection.execute(f"SELECT {VIEW_COLUMNS} FROM views").fetchall())
    for table in BLOB_TABLES:
        for row, data, checksum in connection.execute(f"SELECT id, data, checksum FROM {table}"):
            checked(data, checksum, row, f"one of its {table}")
    if schema.format_of(connection) > 1:
        attachments.check_all(connection)


def pack_view(view: View) -> dict[str, Any]:
    """The columns of `views` that the checksum covers, and the checksum."""
    pose, text = json.dumps(view.pose, separators=(",", ":")), extras.to_json(view.extras)
    checksum = _view_checksum(view.id, view.label, view.kind, pose, text)
    return view._asdict() | {"pose": pose, "extras": text, "checksum": checksum}


def unpack_views(rows: Sequence[Sequence[Any]]) -> list[View]:
    """Views from rows of `VIEW_COLUMNS`."""
    texts = [row[8] if len(row) > 8 else None for row in rows]
    for row, text in zip(rows, texts, strict=True):
        if _view_checksum(row[0], row[1], row[2], row[3], text) != row[4]:
            raise Damaged(f"the label or pose of view {row[0]} fails its checksum (export rescues the sound views)")
    try:
        # One call for all rows costs a fraction of one call for each.
        poses = json.loads(f"[{','.join([row[3] for row in rows])}]")
        return [
            View(row[0], row[1], row[2], pose, **extras.from_json(text) if text else {})
            for row, pose, text in zip(rows, poses, texts, strict=True)
        ]
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise Damaged("a view cannot be read") from error


def _view_checksum(view: int, label: str, kind: str, pose: str, extras: str | None) -> bytes:
    text = f"{label}\n{kind}\n{pose}"
    return xxh3_64_digest((text if extras is None else f"{text}\n{extras}").encode(), view)


def digest(
    picture: Picture, zone: Zone | None = None, mesh: str | None = None, camera: ViewCamera | None = None
) -> bytes:
    """The hash that identifies a view: of its pixels and mask, whichever file they came from.

    Two empty bays can look alike, and so can two sides of a mesh. So the zone's name, the mesh and its camera count.
    """
    height, width = picture.pixels.shape[:2]
    owner = json.dumps([zone and zone.name, mesh, camera]).encode() if zone or mesh else b""
    return xxh3_128_digest(picture.pixels.tobytes() + _mask_bits(picture) + owner, height << 16 | width)


def pack_picture(picture: Picture) -> bytes:
    """Lossless, and many times quicker than PNG both ways: each row minus the one above, through Zstandard."""
    height, width = picture.pixels.shape[:2]
    differences = np.diff(picture.pixels, axis=0, prepend=np.uint8(0))
    header = _PICTURE_HEADER.pack(height, width, picture.mask is not None, picture.scale)
    return header + zstandard.compress(differences.tobytes() + _mask_bits(picture), 1)


def unpack_picture(data: bytes) -> Picture:
    try:
        height, width, masked, scale = _PICTURE_HEADER.unpack_from(data)
        packed, area = data[_PICTURE_HEADER.size :], height * width
        size = 3 * area + masked * ((area + 7) // 8)
        if not 0 < area <= TAUGHT_SIDE**2 or zstandard.frame_content_size(packed) != size:
            raise Damaged("a picture has the wrong size")
        values = np.frombuffer(zstandard.decompress(packed), np.uint8)
    except (struct.error, zstandard.ZstdError) as error:
        raise Damaged("a picture cannot be unpacked") from error
    pixels = values[: 3 * area].reshape(height, width, 3).cumsum(axis=0, dtype=np.uint8)
    mask = np.unpackbits(values[3 * area :], count=area).reshape(height, width).view(np.bool_) if masked else None
    return Picture(pixels, mask, scale)


def pack_detailed(picture: Picture) -> bytes:
    """JPEG, at full resolution of colour, takes a tenth of the room, and changes pixels less than a camera's noise."""
    if picture.mask is None:
        to_image(picture).save(file := BytesIO(), "JPEG", quality=92, subsampling=0, comment=_DETAILED_MARK)
    else:
        (text := PngInfo()).add_text("Comment", _DETAILED_MARK)
        to_image(picture).save(file := BytesIO(), "PNG", compress_level=1, pnginfo=text)
    return file.getvalue()


def is_detailed_file(file: bytes) -> bool:
    """Whether `pack_detailed` wrote it. Any other file may hold a camera's metadata, which a gallery never keeps."""
    return _DETAILED_MARK in file[:128]


def detailed_file(data: bytes) -> bytes:
    """The file of the detailed copy, or nothing. `data` must already have passed `unpack_picture`."""
    (frame := zstandard.ZstdDecompressor().decompressobj()).decompress(data[_PICTURE_HEADER.size :])
    return frame.unused_data


def unpack_detailed(data: bytes) -> Picture:
    """The detailed copy, or the picture itself if it has none."""
    kept = unpack_picture(data)
    if not (file := detailed_file(data)):
        return kept
    try:
        copy = read_picture(file)
    except SourceError as error:
        raise Damaged("the detailed copy of a picture cannot be unpacked") from error
    return Picture(copy.pixels, copy.mask, kept.scale * max(kept.pixels.shape) / max(copy.pixels.shape))


def _mask_bits(picture: Picture) -> bytes:
    return b"" if picture.mask is None else np.packbits(picture.mask).tobytes()
