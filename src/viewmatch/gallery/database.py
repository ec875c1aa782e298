"""The SQLite file: opening it safely, transactions, and its failures in plain words.

The file has a rollback journal, not a write-ahead log. So it is complete by itself between transactions, opens in a
read-only folder, and keeps no second copy of what was forgotten.
"""

import os
import sqlite3
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from viewmatch.errors import GalleryError
from viewmatch.gallery import erasures, files, records, schema
from viewmatch.gallery.schema import Damaged

PATIENCE = 60.0
"""Seconds to wait for another process's transaction."""
CHECKED_SIZE = 32 * 2**20
"""A file up to this many bytes is checked from end to end. A larger one is checked piece by piece, as it is read."""


class Unwritable(GalleryError):
    """The file could not be changed, though nothing is wrong with what it holds."""


class DamagedFile(GalleryError):
    """The file, or the part that was read, is not as viewmatch wrote it."""


class Database:
    """One connection, which threads take in turn. It is reopened if the file appears, is removed or is replaced.

    With `salvage`, the file is opened read-only and its structure is not checked. Checksums are still verified.
    """

    def __init__(self, path: Path, *, create: bool, salvage: bool = False) -> None:
        self.name = str(path)
        self._path = path.absolute()
        self._create = create
        self._salvage = salvage
        self._lock = threading.RLock()
        self._closed = False
        self._of_thread = threading.local()
        self._connection: sqlite3.Connection | None = None
        self._identity: tuple[int, int, int] | None = None
        self._modified = 0
        self._checksums_passed = False
        with self.reading(), suppress(GalleryError):  # A gallery that cannot be compacted can still be queried.
            self.compact()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def rows(self, sql: str, *values: object) -> list[Any]:
        """The rows of one query. A gallery without a file has none."""
        with self.reading() as connection:
            return connection.execute(sql, values).fetchall() if connection else []

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        with self._lock, self.naming_failures():
            yield self._connect()

    @contextmanager
    def writing(self, *, migrate: bool = True) -> Iterator[sqlite3.Connection]:
        """A transaction, which is on the disk when the block ends. The first one makes the file, or migrates it."""
        with self._lock, self.naming_failures():
            connection = self._connect() or self._make_file()
            if not self._checksums_passed:
                if self._is_small():
                    with _transaction(connection, "DEFERRED"):
                        records.check_all(connection)
                connection.execute("PRAGMA journal_mode = DELETE")  # Another program may have switched it.
                self._checksums_passed = True
            with _transaction(connection):
                if migrate:
                    schema.migrate(connection)
                with getattr(self._of_thread, "around", nullcontext)(connection):
                    yield connection

    @contextmanager
    def around_transactions(
        self, around: Callable[[sqlite3.Connection], AbstractContextManager[Any]]
    ) -> Iterator[None]:
        """Within the block, what this thread writes is wrapped in `around`, inside the same transaction."""
        self._of_thread.around = around
        try:
            yield
        finally:
            del self._of_thread.around

    def compact(self) -> None:
        """Erase the last traces of forgotten views, if any are left."""
        with self.reading() as connection:
            if connection:
                erasures.finish(connection)

    def back_up(self, target: Path, *, force: bool) -> None:
        with self.reading() as connection:
            if connection is None:
                raise GalleryError(f"{self.name} has no views; teach it something first")
        try:
            if target.exists() and target.samefile(self._path):
                raise GalleryError(f"{target} is the gallery itself; choose another name")
            if os.path.lexists(target) and not force:
                raise GalleryError(f"{target} exists already; choose another name, or use --force")
            # A connection of its own lets other threads go on asking.
            with closing(self._open("mode=ro")) as source:
                files.copy(source, self._path, target)
        except OSError as error:
            raise GalleryError(f"cannot write {target}: {error.strerror}") from error
        except (Damaged, sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise GalleryError(f"cannot write {target}: the disk is full, over a limit, or failing") from error
            raise self._in_plain_words(error) from error

    @contextmanager
    def naming_failures(self) -> Iterator[None]:
        try:
            yield
        except (Damaged, sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise self._in_plain_words(error) from error
        except OSError as error:
            raise GalleryError(f"{self.name} cannot be opened: {error.strerror}") from error

    def _in_plain_words(self, error: Exception) -> GalleryError:
        if isinstance(error, Damaged):
            return DamagedFile(f"{self.name} is damaged: {error}")
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
        if code == sqlite3.SQLITE_READONLY_ROLLBACK:
            return GalleryError(f"{self.name} was interrupted while it changed; open it once with the right to write")
        match code & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                return GalleryError(f"{self.name} is not a gallery, or its header is damaged")
            case sqlite3.SQLITE_READONLY:
                return Unwritable(f"{self.name} cannot be changed: it, or its folder, is read-only")
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                return Unwritable(f"{self.name} cannot be opened: check its permissions and those of its folder")
            case sqlite3.SQLITE_FULL:
                return Unwritable(f"{self.name} cannot be changed: the disk is full")
            case sqlite3.SQLITE_IOERR:
                return Unwritable(f"{self.name} cannot be read or written: the disk is full, over a limit, or failing")
            case sqlite3.SQLITE_BUSY:
                return Unwritable(f"{self.name} is locked: another program has held it for {PATIENCE:g} seconds")
        # SQLite's own words may quote the file's bytes, which do not belong in a terminal.
        return DamagedFile(f"{self.name} is damaged: SQLite cannot make sense of it")

    def _connect(self) -> sqlite3.Connection | None:
        """The connection to the file that is at the path now. None until that file has its tables."""
        if self._closed:
            raise GalleryError(f"{self.name} has been closed")
        try:
            status = self._path.stat()
        except FileNotFoundError:
            return self._missing("does not exist; teach a view to create it")
        identity = (status.st_dev, status.st_ino, status.st_mode)
        if self._connection and identity == self._identity and status.st_size:
            if status.st_mtime_ns != self._modified:
                self._recover(status)
                # SQLite trusts its cached pages while a counter is the same, as it may be in a file copied over ours.
                self._connection.execute("PRAGMA shrink_memory")
                self._check_header(self._connection)
                self._modified = status.st_mtime_ns
            return self._connection
        self._disconnect()
        if not stat.S_ISREG(status.st_mode):
            raise GalleryError(f"{self.name} is not a gallery: a gallery is one file")
        if status.st_size:
            self._peek_at_header()
            self._recover(status)
        self._connection = self._open("mode=rw" if self._may_write(status) else "mode=ro")
        try:
            if schema.is_blank(self._connection):
                return self._missing("is an empty file, not a gallery")
            self._check(self._connection)
        except BaseException:
            self._disconnect()
            raise
        self._identity, self._modified = identity, status.st_mtime_ns
        return self._connection

    def _may_write(self, status: os.stat_result) -> bool:
        # The mode bits are honoured by hand, since the system would let root write anyway.
        return bool(status.st_mode & 0o222) and not self._salvage

    def _recover(self, status: os.stat_result) -> None:
        """Recover from a crash. This must run before SQLite reads a file that may have been replaced."""
        if self._may_write(status) and files.discard_needless_journal(self._path):
            with suppress(sqlite3.OperationalError), closing(self._open("mode=rw")) as connection:  # A full disk.
                with _transaction(connection):
                    files.settle(connection)
                erasures.finish(connection)

    def _missing(self, reason: str) -> sqlite3.Connection | None:
        self._disconnect()
        if not self._create:
            raise GalleryError(f"{self.name} {reason}")
        return None

    def _peek_at_header(self) -> None:
        """Refuse another program's database before a real connection can replay its journal or log into it.

        SQLite reads the header for us, because closing our own handle would drop this process's locks on the file.
        """
        with closing(sqlite3.connect(files.uri(self._path, "immutable=1"), uri=True)) as connection:
            # This makes SQLite overlook a file shorter than its header says, as it is in the middle of a commit.
            connection.execute("PRAGMA writable_schema = ON")
            self._check_header(connection)

    def _check_header(self, connection: sqlite3.Connection) -> None:
        if objection := schema.objection(connection):
            raise GalleryError(f"{self.name} {objection}")

    def _check(self, connection: sqlite3.Connection) -> None:
        self._check_header(connection)
        with _transaction(connection, "DEFERRED"):  # So that no other process changes the file between two checks.
            schema.check_tables(connection)
            if self._salvage:
                return
            schema.check_length(connection, self._path.stat().st_size)
            if self._is_small():
                schema.check_pages(connection)

    def _is_small(self) -> bool:
        return self._path.stat().st_size <= CHECKED_SIZE

    def _open(self, mode: str) -> sqlite3.Connection:
        uri = files.uri(self._path, mode)
        connection = sqlite3.connect(uri, timeout=PATIENCE, uri=True, isolation_level=None, check_same_thread=False)
        connection.set_authorizer(schema.refuse_stored_code)
        if self._salvage:
            connection.execute("PRAGMA writable_schema = ON")  # As in `_peek_at_header`.
        # With the default cache of 2 MB, the views that one query reads would push out the pages that lead to them.
        for setting in ("trusted_schema = OFF", "cell_size_check = ON", "secure_delete = ON", "cache_size = -16000"):
            connection.execute(f"PRAGMA {setting}")
        return connection

    def _make_file(self) -> sqlite3.Connection:
        if not self._path.parent.is_dir():
            raise Unwritable(f"{self.name} cannot be created: its folder does not exist")
        with closing(self._open("mode=rwc")) as connection:
            connection.execute(f"PRAGMA page_size = {schema.PAGE_SIZE}")
            with _transaction(connection):
                if schema.is_blank(connection):  # Unless another process was quicker.
                    schema.create(connection)
        return self._connect() or self._make_file()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._identity, self._checksums_passed = None, None, False


@contextmanager
def _transaction(connection: sqlite3.Connection, lock: str = "IMMEDIATE") -> Iterator[None]:
    try:
        # A writer takes its lock at once: two transactions that both read before they write would deadlock.
        connection.execute(f"BEGIN {lock}")
        yield
        connection.commit()
    finally:
        connection.rollback()
