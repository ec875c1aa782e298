"""Undoing changes. The old rows are kept in memory only, so that forgotten views leave the file at once."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from viewmatch.errors import GalleryError
from viewmatch.gallery import attachments, caches, changes, erasures, schema
from viewmatch.gallery.database import Database

MOST_BYTES = 500_000_000

SqlRow = tuple[Any, ...]


class UndoConflict(GalleryError):
    """The change cannot be undone, now or later."""


class Undo:
    """The rows that some transactions changed, as they were before. It can be applied once."""

    def __init__(self) -> None:
        self._before: dict[int, SqlRow | None] = {}
        self._after: dict[int, SqlRow] = {}
        self._pictures: dict[int, SqlRow] = {}
        self._attachments: dict[str, bytes] = {}
        self._emptied: set[str] = set()
        self._position: changes.Position | None = None
        self.size = 0
        """The bytes of pictures and attachments that it holds."""

    @contextmanager
    def recording(self, connection: sqlite3.Connection) -> Iterator[None]:
        """Record the changes that the block makes. This must run inside a transaction."""
        with _old_rows(connection) as old:
            yield
        # If several transactions change a row, the state before the first is the one to restore.
        self._before = old.views | self._before
        self.size += old.size
        self._pictures |= old.pictures
        self._attachments |= old.attachments
        self._after = {view: row for view, row in self._after.items() if view not in old.views}
        self._after |= _rows(connection, old.views)
        self._emptied = {label for label in self._labels() if not _kinds(connection, label)}
        self._position = next((changes.Position(*row) for row in connection.execute(changes.LATEST)), None)

    def apply(self, database: Database) -> int:
        """Undo, and return the number of views restored or removed. Raises if they have been changed since."""
        if not self._before or self._position is None:
            return 0
        with database.writing() as connection:
            if (
                changes.since(database, self._position) is None
                or _rows(connection, self._before) != self._after
                or any(_kinds(connection, label) for label in self._emptied)
            ):
                raise _conflict()
            try:
                self._restore(connection)
            except sqlite3.IntegrityError:  # The same pixels have been taught again.
                raise _conflict() from None
            if any(len(_kinds(connection, label)) > 1 for label in self._labels()) or _zones_clash(connection):
                raise _conflict()
        database.compact()
        return len(self._before)

    def _labels(self) -> set[str]:
        return {row[1] for row in self._before.values() if row}

    def _restore(self, connection: sqlite3.Connection) -> None:
        # A view returns under its own id. That id never means other pixels, so what was cached of it stays true.
        connection.executemany("DELETE FROM views WHERE id = ?", [(view,) for view in self._after])
        for view, row in self._before.items():
            if row:
                connection.execute(f"INSERT INTO views VALUES ({','.join('?' * len(row))})", row)
                if view in self._pictures:
                    connection.execute("INSERT INTO pictures VALUES (?, ?, ?)", self._pictures[view])
        attachments.save(connection, self._attachments)
        attachments.drop_unused(connection)
        if added := [view for view, row in self._before.items() if row is None]:
            connection.executemany("DELETE FROM pictures WHERE id = ?", [(view,) for view in added])
            caches.purge(connection, added)
            erasures.note(connection)
        changes.record(connection, self._before)


class _OldRows:
    """The rows that one transaction replaces. A view that it adds is recorded as None."""

    def __init__(self) -> None:
        self.views: dict[int, SqlRow | None] = {}
        self.pictures: dict[int, SqlRow] = {}
        self.attachments: dict[str, bytes] = {}
        self.size = 0

    def note(self, table: str, key: Any, *rest: Any) -> None:
        if table == "views":
            self.views.setdefault(key, (key, *rest) if rest else None)
            return
        self.size += len(rest[0])
        if self.size > MOST_BYTES:
            return
        if table == "pictures":
            self.pictures[key] = key, *rest
        else:
            self.attachments[key] = rest[0]


@contextmanager
def _old_rows(connection: sqlite3.Connection) -> Iterator[_OldRows]:
    """Temporary triggers see each row, whichever code changes it. They belong to the connection, not to the file."""
    old = _OldRows()
    notes = {"INSERT ON views": "'views', new.id"}
    for event, table in (("UPDATE", "views"), ("DELETE", "views"), ("DELETE", "pictures"), ("DELETE", "attachments")):
        columns = [f"old.{column[1]}" for column in connection.execute(f"PRAGMA table_info({table})")]
        notes[f"{event} ON {table}"] = f"'{table}', {', '.join(columns)}"
    # The names are random so that no trigger in a file can pass for one of these.
    triggers = {f"undo_{secrets.token_hex(8)}": note for note in notes.items()}
    connection.create_function("note_old_row", -1, old.note)
    connection.set_authorizer(
        lambda *call: sqlite3.SQLITE_OK if call[-1] in triggers else schema.refuse_stored_code(*call)
    )
    try:
        for name, (event, values) in triggers.items():
            connection.execute(f"CREATE TEMP TRIGGER {name} AFTER {event} BEGIN SELECT note_old_row({values}); END")
        yield old
        for name in triggers:  # After a failure, the rollback drops them.
            connection.execute(f"DROP TRIGGER {name}")
    finally:
        connection.set_authorizer(schema.refuse_stored_code)
        connection.create_function("note_old_row", -1, lambda *row: None)  # Or the connection would keep the rows.
    if old.size > MOST_BYTES:
        raise GalleryError(f"more than {MOST_BYTES // 10**6} MB cannot be held for undoing; use the command line")


def _rows(connection: sqlite3.Connection, views: Mapping[int, object]) -> dict[int, SqlRow]:
    select = "SELECT * FROM views WHERE id IN (SELECT value FROM json_each(?))"
    return {row[0]: row for row in connection.execute(select, (json.dumps(list(views)),))}


def _kinds(connection: sqlite3.Connection, label: str) -> list[SqlRow]:
    return connection.execute("SELECT DISTINCT kind FROM views WHERE label = ?", (label,)).fetchall()


def _zones_clash(connection: sqlite3.Connection) -> bool:
    """Whether one name stands for two boxes."""
    zones = "SELECT DISTINCT json_extract(extras, '$.zone') AS zone FROM views WHERE zone IS NOT NULL"
    return bool(
        connection.execute(
            f"SELECT 1 FROM ({zones}) GROUP BY json_extract(zone, '$.name') HAVING count(*) > 1"
        ).fetchall()
    )


def _conflict() -> UndoConflict:
    return UndoConflict("this cannot be undone, since the same views or labels have been changed again")
