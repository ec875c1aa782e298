"""Operations on a whole gallery file: verifying it, recovering from a crash, and copying it while it is in use."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from viewmatch.gallery import erasures, records, schema
from viewmatch.gallery.schema import Damaged


def uri(path: PurePath, query: str) -> str:
    """SQLite refuses a URI with a host, so the server of a UNC path goes into the URI's path."""
    address = path.as_uri().removeprefix("file:")
    return f"file:{'' if address.startswith('///') else '//'}{address}?{query}"


def check_whole(path: Path) -> None:
    """Check every page, index and checksum of the file as it is, without a lock or its journal."""
    with closing(sqlite3.connect(uri(path, "immutable=1"), uri=True)) as connection:
        connection.set_authorizer(schema.refuse_stored_code)
        schema.check_tables(connection)
        schema.check_length(connection, path.stat().st_size)
        schema.check_pages(connection, with_indexes=True)
        records.check_all(connection)
        schema.check_references(connection)


def discard_needless_journal(path: Path) -> bool:
    """Remove the journal of a crash if the file is intact without it, and return whether it was removed.

    SQLite replays a journal into whichever file bears its name, which destroys a backup that was put there. A file is
    intact if it is such a backup, or if its last change was written fully or not at all. Only the others need it.

    So the first opening after a crash may read, and then rewrite, the whole file.
    """
    journal = Path(f"{path.resolve()}-journal")
    found = _version(journal)
    if found is None or not _is_interrupted(path):
        return False
    try:
        check_whole(path)
    except (Damaged, sqlite3.DatabaseError, UnicodeDecodeError):
        return False
    # Another process may have been quicker, and the journal be that of its next change.
    if _version(journal) != found:
        return False
    try:
        with path.open("r+b") as file:  # The writer may have died before its pages reached the disk.
            os.fsync(file.fileno())
    except PermissionError:
        return False  # Nor can SQLite write to it, and says so.
    if _version(journal) != found:
        return False
    journal.unlink(missing_ok=True)
    return True


def settle(connection: sqlite3.Connection) -> None:
    """After a journal was discarded, the logs may lack the last change. So force a reload and a VACUUM."""
    connection.execute("UPDATE changes SET token = random()")
    if schema.format_of(connection) > 1:
        erasures.note(connection)


def copy(source: sqlite3.Connection, original: Path, target: Path) -> None:
    """Back up the database. The copy gets its name only after it has been written and verified."""
    with TemporaryDirectory(prefix=".viewmatch-", dir=target.parent) as folder:
        draft = Path(folder, "copy").absolute()
        with closing(sqlite3.connect(draft)) as connection:
            source.execute("BEGIN")
            schema.check_tables(source)  # This takes the lock, with a timeout. `backup` would wait for ever.
            source.backup(connection)
            source.rollback()
        check_whole(draft)
        with suppress(OSError):  # Some file systems have no modes.
            shutil.copymode(original, draft)
        draft.replace(target)


def _is_interrupted(path: Path) -> bool:
    """Whether the journal was left by a crashed writer. A read-only connection finds out without replaying it."""
    with closing(sqlite3.connect(uri(path, "mode=ro"), timeout=0, uri=True)) as connection:
        try:
            schema.is_blank(connection)
        except sqlite3.DatabaseError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_READONLY_ROLLBACK
    return False


def _version(file: Path) -> tuple[int, int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
