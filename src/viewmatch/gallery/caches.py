"""Descriptors, cached in the gallery file under their method's key."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from viewmatch.gallery import records
from viewmatch.gallery.database import Database
from viewmatch.gallery.schema import VIEW_BITS
from viewmatch.recognition.method import Descriptor, View

KEPT_CACHES = 4
"""How many caches a file keeps: the one that teaching fills, and the newest of the others."""
CHUNK = 128
"""The summaries of this many views stay in the processor's cache while a matcher takes them apart."""

_FIRST_ROW = f"(SELECT id << {VIEW_BITS} FROM caches WHERE key = ?)"
_TABLES = ("summaries", "details")
_SUMMARIES = (
    f"SELECT data, summaries.checksum, summaries.id, {records.VIEW_COLUMNS}"
    f" FROM views LEFT JOIN summaries ON summaries.id = {_FIRST_ROW} + views.id"
)

Chunk = tuple[list[View], list[bytes | None]]
"""Views, each with its summary, or None where the cache lacks it."""


def all_summaries(database: Database, key: str) -> Iterator[Chunk]:
    """Each chunk is read in a transaction of its own, so that no writer waits for long."""
    last = 0
    while rows := database.rows(f"{_SUMMARIES} WHERE views.id > ? ORDER BY views.id LIMIT ?", key, last, CHUNK):
        yield _chunk(database, rows)
        last = rows[-1][3]


def summaries(database: Database, key: str, views: Collection[int]) -> Chunk:
    """Read the summaries of those `views` that still exist."""
    wanted = "WHERE views.id IN (SELECT value FROM json_each(?)) ORDER BY views.id"
    return _chunk(database, database.rows(f"{_SUMMARIES} {wanted}", key, json.dumps(list(views))))


def _chunk(database: Database, rows: list[Any]) -> Chunk:
    with database.naming_failures():
        cached = [None if row[2] is None else records.checked(row[0], row[1], row[2], "a descriptor") for row in rows]
        return records.unpack_views([row[3:] for row in rows]), cached


def details(database: Database, key: str, views: Sequence[int]) -> dict[int, bytes]:
    """Read the details of those `views` that have one, in one query, which costs more than each row does."""
    wanted = f"id IN (SELECT {_FIRST_ROW} + value FROM json_each(?))"
    columns = f"id % {1 << VIEW_BITS}, data, checksum, id"
    rows = database.rows(f"SELECT {columns} FROM details WHERE {wanted}", key, json.dumps(views))
    with database.naming_failures():
        return {view: records.checked(data, checksum, row, "a descriptor") for view, data, checksum, row in rows}


def save(connection: sqlite3.Connection, key: str, descriptors: Mapping[int, Descriptor], *, taught: bool) -> None:
    """Cache the descriptors of those views that still exist. `taught` marks the cache as the one to keep always."""
    first_row = _open_cache(connection, key, taught) << VIEW_BITS
    for view, descriptor in descriptors.items():
        if connection.execute("SELECT 1 FROM views WHERE id = ?", (view,)).fetchall():
            for table, data in zip(_TABLES, descriptor, strict=True):
                records.write_blob(connection, table, first_row + view, data)


def purge(connection: sqlite3.Connection, views: Collection[int]) -> None:
    for table in _TABLES:
        connection.executemany(
            f"DELETE FROM {table} WHERE id IN (SELECT (id << {VIEW_BITS}) + ? FROM caches)",
            [(view,) for view in views],
        )


def _open_cache(connection: sqlite3.Connection, key: str, taught: bool) -> int:
    find = "SELECT id FROM caches WHERE key = ?"
    if not connection.execute(find, (key,)).fetchall():
        _drop_oldest(connection, keep=KEPT_CACHES - 1)
        connection.execute("INSERT INTO caches (key, taught) VALUES (?, 0)", (key,))
    if taught:
        connection.execute("UPDATE caches SET taught = (key = :key) WHERE taught != (key = :key)", {"key": key})
    return int(connection.execute(find, (key,)).fetchall()[0][0])


def _drop_oldest(connection: sqlite3.Connection, keep: int) -> None:
    for (cache,) in connection.execute("SELECT id FROM caches ORDER BY taught DESC, id DESC").fetchall()[keep:]:
        connection.execute("DELETE FROM caches WHERE id = ?", (cache,))
        for table in _TABLES:
            connection.execute(
                f"DELETE FROM {table} WHERE id >= ? AND id < ?", (cache << VIEW_BITS, (cache + 1) << VIEW_BITS)
            )
