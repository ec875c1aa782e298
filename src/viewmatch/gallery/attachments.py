"""Data that views share, such as a mesh. It is stored once under its checksum, for as long as a view refers to it."""

import sqlite3
from collections.abc import Mapping

from xxhash import xxh3_128_hexdigest

from viewmatch.gallery.schema import Damaged

_REFERRED_TO = (
    "SELECT value FROM views, json_each(extras) WHERE extras IS NOT NULL AND json_each.key IN ('mesh', 'frame_copy')"
)


def key_of(data: bytes) -> str:
    return xxh3_128_hexdigest(data)


def save(connection: sqlite3.Connection, attachments: Mapping[str, bytes]) -> None:
    for key, data in attachments.items():
        # Checked first, because passing a mesh to SQLite copies it, and every one of its views carries it.
        if not connection.execute("SELECT 1 FROM attachments WHERE key = ?", (key,)).fetchall():
            connection.execute("INSERT INTO attachments VALUES (?, ?)", (key, data))


def drop_unused(connection: sqlite3.Connection) -> None:
    connection.execute(f"DELETE FROM attachments WHERE key NOT IN ({_REFERRED_TO})")


def checked(key: str, data: object) -> bytes:
    if not isinstance(data, bytes) or key_of(data) != key:
        raise Damaged("a mesh or a copy of a frame fails its checksum (export rescues the sound views)")
    return data


def check_all(connection: sqlite3.Connection) -> None:
    stored = set()
    for key, data in connection.execute("SELECT key, data FROM attachments"):
        checked(key, data)
        stored.add(key)
    if stored != {key for (key,) in connection.execute(_REFERRED_TO)}:
        raise Damaged("its meshes and copies of frames are not those that its views refer to")
