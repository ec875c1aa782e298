"""The tables of a gallery file, and the checks that a file has these and nothing else.

This is format 2: an SQLite database with a rollback journal, `application_id` 0x564D6368 and `user_version` 2. Format 1
lacks `extras`, `attachments` and `erasures`. It answers as it is, even when read-only, and its first change adds them.

- `views`: a row for each view. `pose` is JSON, `extras` is JSON or null (see `extras`), and `digest` tells whether two
  views are the same (see `records`). `clip` and `frame` say which video it came from.
- `pictures`: each view's pixels and mask, under the view's id (see `records`).
- `attachments`: the meshes and the copies of frames that views refer to. `key` is the 128-bit XXH3 of `data`, in
  hexadecimal. A copy of a frame is packed as a picture is.
- `caches`: a row for each descriptor with its settings and version. `taught` is 1 for the one that teaching fills.
- `summaries`, `details`: a row for each cache and view, with the id cache × 2⁴⁰ + view. All summaries are read at the
  first query, and details only for the views that a query comes close to.
- `changes`: the last 10,000 changes (see `changes`).
- `erasures`: a row for each `forget` after which the file has yet to be written anew.
"""

import sqlite3
from typing import Any

APPLICATION_ID = int.from_bytes(b"VMch")
FORMAT = 2
PAGE_SIZE = 16384
"""Several summaries fit on a page of this size, so that little of what start-up reads is padding."""

_VIEWS = (
    "CREATE TABLE views (id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT NOT NULL, kind TEXT NOT NULL,"
    " pose TEXT NOT NULL, checksum BLOB NOT NULL, digest BLOB NOT NULL UNIQUE, clip TEXT, frame INTEGER{})"
)
_SINCE_FORMAT_1 = (
    "CREATE INDEX views_by_label ON views (label, kind)",
    "CREATE TABLE pictures (id INTEGER PRIMARY KEY, data BLOB NOT NULL, checksum BLOB NOT NULL)",
    "CREATE TABLE caches (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, taught INTEGER NOT NULL)",
    "CREATE TABLE summaries (id INTEGER PRIMARY KEY, data BLOB NOT NULL, checksum BLOB NOT NULL)",
    "CREATE TABLE details (id INTEGER PRIMARY KEY, data BLOB NOT NULL, checksum BLOB NOT NULL)",
    "CREATE TABLE changes (id INTEGER PRIMARY KEY, view INTEGER NOT NULL, token INTEGER NOT NULL)",
)
_SINCE_FORMAT_2 = (
    "CREATE TABLE attachments (key TEXT NOT NULL UNIQUE, data BLOB NOT NULL)",
    "CREATE TABLE erasures (id INTEGER PRIMARY KEY AUTOINCREMENT)",
)
# A file is compared with these texts letter by letter: any edit makes a new format.
STATEMENTS = {
    1: (_VIEWS.format(""), *_SINCE_FORMAT_1),
    2: (_VIEWS.format(", extras TEXT"), *_SINCE_FORMAT_1, *_SINCE_FORMAT_2),
}
BLOB_TABLES = ("pictures", "summaries", "details")
VIEW_BITS = 40
"""A descriptor's row id is its cache's id above its view's, so that each cache is one run of rows in view order."""


class Damaged(Exception):
    """The file is not as viewmatch wrote it. `Database` turns this into an error that names the file."""


def create(connection: sqlite3.Connection) -> None:
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")
    for statement in STATEMENTS[FORMAT]:
        connection.execute(statement)


def migrate(connection: sqlite3.Connection) -> None:
    """Bring the file to the present format, inside the caller's transaction. No row is rewritten."""
    if format_of(connection) == 1:
        for statement in ("ALTER TABLE views ADD COLUMN extras TEXT", *_SINCE_FORMAT_2, "PRAGMA user_version = 2"):
            connection.execute(statement)


def format_of(connection: sqlite3.Connection) -> int:
    return _pragma(connection, "user_version")


def is_blank(connection: sqlite3.Connection) -> bool:
    """Whether nothing was ever committed to this database."""
    return _pragma(connection, "schema_version") == 0


def objection(connection: sqlite3.Connection) -> str | None:
    """Why the file's header shows that it cannot be opened as a gallery, or None if it can."""
    if _pragma(connection, "application_id") != APPLICATION_ID:
        return "is not a gallery"
    if (found := format_of(connection)) > FORMAT:
        return f"is from a newer viewmatch (it has format {found}, this one reads {FORMAT}); upgrade viewmatch"
    return None


def check_tables(connection: sqlite3.Connection) -> None:
    """Triggers, SQL views, virtual tables and computed columns are all code, and a gallery has none."""
    found = connection.execute(
        "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND sql NOT GLOB 'CREATE TABLE sqlite_*'"
    ).fetchall()
    if {sql for (sql,) in found} != set(STATEMENTS.get(format_of(connection), ())):
        raise Damaged("its tables are not those of a gallery")


def check_length(connection: sqlite3.Connection, size: int) -> None:
    """Refuse a truncated file, whose last page SQLite would silently fill up with zeros."""
    if size % _pragma(connection, "page_size"):
        raise Damaged("it has been cut short")


def check_pages(connection: sqlite3.Connection, *, with_indexes: bool = False) -> None:
    if _pragma(connection, "integrity_check(1)" if with_indexes else "quick_check(1)") != "ok":
        raise Damaged("its pages do not fit together")


def check_references(connection: sqlite3.Connection) -> None:
    """Each view has a picture, and no picture or descriptor has outlived its view."""
    strays = [f"{table} WHERE id % {1 << VIEW_BITS} NOT IN (SELECT id FROM views)" for table in BLOB_TABLES]
    for rows in (*strays, "views WHERE id NOT IN (SELECT id FROM pictures)"):
        if connection.execute(f"SELECT 1 FROM {rows} LIMIT 1").fetchall():
            raise Damaged("its views and their pictures do not fit together")


def refuse_stored_code(action: int, first: object, second: object, database: object, trigger_or_view: object) -> int:
    """An SQLite authorizer, for code that gets into a file after `check_tables` has passed it."""
    return sqlite3.SQLITE_OK if trigger_or_view is None else sqlite3.SQLITE_DENY


def _pragma(connection: sqlite3.Connection, name: str) -> Any:
    return connection.execute(f"PRAGMA {name}").fetchall()[0][0]
