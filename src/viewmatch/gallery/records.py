"""Views, pictures and descriptors as the bytes in a gallery's rows, each under a checksum."""

import json
import sqlite3
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import zstandard
from xxhash import xxh3_64_digest, xxh3_128_digest

from viewmatch.gallery.schema import BLOB_TABLES, Damaged
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import TAUGHT_SIDE, View

VIEW_COLUMNS = "views.id, label, kind, pose, views.checksum"
_PICTURE_HEADER = struct.Struct("<HH?d")  # Height, width, whether there is a mask, scale.


def write_blob(connection: sqlite3.Connection, table: str, row: int, data: bytes) -> None:
    connection.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", (row, data, xxh3_64_digest(data, row)))


def checked(data: object, checksum: object, row: int, what: str) -> bytes:
    """The row's id seeds the checksum, so sound bytes in the wrong place fail too."""
    if not isinstance(data, bytes) or xxh3_64_digest(data, row) != checksum:
        raise Damaged(f"{what} fails its checksum (export rescues the sound views)")
    return data


def check_all(connection: sqlite3.Connection) -> None:
    unpack_views(connection.execute(f"SELECT {VIEW_COLUMNS} FROM views").fetchall())
    for table in BLOB_TABLES:
        for row, data, checksum in connection.execute(f"SELECT id, data, checksum FROM {table}"):
            checked(data, checksum, row, f"one of its {table}")


def pack_view(view: View) -> tuple[Any, ...]:
    """The values of `VIEW_COLUMNS`."""
    pose = json.dumps(view.pose, separators=(",", ":"))
    return view.id, view.label, view.kind, pose, _view_checksum(view.id, view.label, view.kind, pose)


def unpack_views(rows: Sequence[Sequence[Any]]) -> list[View]:
    """Views from rows that start with `VIEW_COLUMNS`."""
    for row in rows:
        if _view_checksum(row[0], row[1], row[2], row[3]) != row[4]:
            raise Damaged(f"the label or pose of view {row[0]} fails its checksum")
    try:
        # One call for all rows costs a fraction of one call for each.
        poses = json.loads(f"[{','.join([row[3] for row in rows])}]")
        return [View(row[0], row[1], row[2], pose) for row, pose in zip(rows, poses, strict=True)]
    except (ValueError, TypeError) as error:
        raise Damaged("a pose cannot be read") from error


def _view_checksum(view: int, label: str, kind: str, pose: str) -> bytes:
    return xxh3_64_digest(f"{label}\n{kind}\n{pose}".encode(), view)


def digest(picture: Picture) -> bytes:
    """Equal for equal pixels and masks, whichever file they came from."""
    height, width = picture.pixels.shape[:2]
    return xxh3_128_digest(picture.pixels.tobytes() + _mask_bits(picture), height << 16 | width)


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


def _mask_bits(picture: Picture) -> bytes:
    return b"" if picture.mask is None else np.packbits(picture.mask).tobytes()
