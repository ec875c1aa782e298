"""The second step of forgetting views: rewriting the file, so that no trace of them is left.

Deleting a row zeroes it, but not the stray copies left where SQLite once moved it. Only VACUUM removes those, and it
cannot join a transaction. So the deleting transaction adds a row to `erasures`, and whoever finds it runs VACUUM.

That takes time in proportion to the gallery, and free space of up to twice its size. Other processes wait meanwhile.
"""

import sqlite3

from viewmatch.gallery import schema


def note(connection: sqlite3.Connection) -> None:
    connection.execute("INSERT INTO erasures DEFAULT VALUES")


def finish(connection: sqlite3.Connection) -> None:
    if schema.format_of(connection) > 1 and (
        last := connection.execute("SELECT max(id) FROM erasures").fetchall()[0][0]
    ):
        connection.execute("VACUUM")
        connection.execute("DELETE FROM erasures WHERE id <= ?", (last,))  # A later note may be from after the VACUUM.
