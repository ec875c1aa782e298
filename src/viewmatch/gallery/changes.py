"""The log of changed views, from which a matcher learns what other threads and processes have done."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from viewmatch.gallery.database import Database

KEPT_CHANGES = 10_000
"""A reader that has missed more changes than this loads the whole gallery again."""
LATEST = "SELECT id, token FROM changes ORDER BY id DESC LIMIT 1"


class Position(NamedTuple):
    """An entry of the log. Its random token tells apart files with different histories, such as a restored copy."""

    id: int
    token: int


def record(connection: sqlite3.Connection, views: Iterable[int]) -> None:
    connection.executemany("INSERT INTO changes (view, token) VALUES (?, random())", [(view,) for view in views])
    connection.execute("DELETE FROM changes WHERE id <= (SELECT max(id) FROM changes) - ?", (KEPT_CHANGES,))


def latest(database: Database) -> Position | None:
    rows = database.rows(LATEST)
    return Position(*rows[0]) if rows else None


def since(database: Database, position: Position) -> tuple[set[int], Position] | None:
    """The views that changed after `position`, and the position after them. None if the log does not hold it."""
    rows = database.rows("SELECT id, token, view FROM changes WHERE id >= ? ORDER BY id", position.id)
    if not rows or rows[0][:2] != position:
        return None
    return {view for _, _, view in rows[1:]}, Position(*rows[-1][:2])
