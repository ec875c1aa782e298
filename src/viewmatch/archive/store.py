"""The index file.

This is format 1: an SQLite database with a rollback journal, `application_id` 0x564D6978 and `user_version` 1. A
*picture* is a photo, or a frame that was kept of a video. The pictures of one file have consecutive ids.

- `files`: a row for each photo or video, under the id of its first picture. `path` is absolute, and `name` is as it was
  given. `size`, `modified` and `every` tell whether it must be described again; `device` tells a file that was deleted
  from one whose drive is not there.
- `summaries`: each picture's first 640 keypoints (see `description`). All are read at the first query.
- `details`: 36 little-endian bytes (the frame's number or -1, 32 bits; the seconds from and until which it stands for
  the video, two doubles; the width and the height, two floats; the bytes of the other keypoints and of the thumbnail,
  32 bits each), and then those keypoints and that JPEG.
- `state`: a number that is drawn anew at each change.
- `erasures`: a row for each removal after which the file has yet to be written anew.

A `checksum` is the 64-bit XXH3 of `data`, seeded with the row's id; in `files`, of the path, the name and the count.
"""

import os
import sqlite3
import struct
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_digest

from viewmatch.archive.description import RECORD, Description
from viewmatch.arrays import Integers
from viewmatch.errors import ArchiveError
from viewmatch.gallery import erasures, schema
from viewmatch.gallery.database import CHECKED_SIZE, PATIENCE
from viewmatch.gallery.files import uri
from viewmatch.gallery.records import write_blob
from viewmatch.gallery.schema import Damaged

APPLICATION_ID = int.from_bytes(b"VMix")
FORMAT = 1
SUMMARY_BYTES = 640 * RECORD.itemsize
# A file is compared with these texts letter by letter: any edit makes a new format.
STATEMENTS = (
    "CREATE TABLE files (id INTEGER PRIMARY KEY, pictures INTEGER NOT NULL, path BLOB NOT NULL UNIQUE,"
    " name BLOB NOT NULL, size INTEGER NOT NULL, modified INTEGER NOT NULL, every REAL, device TEXT NOT NULL,"
    " checksum BLOB NOT NULL)",
    "CREATE TABLE summaries (id INTEGER PRIMARY KEY, data BLOB NOT NULL, checksum BLOB NOT NULL)",
    "CREATE TABLE details (id INTEGER PRIMARY KEY, data BLOB NOT NULL, checksum BLOB NOT NULL)",
    "CREATE TABLE state (token INTEGER NOT NULL)",
    "CREATE TABLE erasures (id INTEGER PRIMARY KEY AUTOINCREMENT)",
)
_HEADER = struct.Struct("<i2d2f2I")
_FAILURES = {
    sqlite3.SQLITE_NOTADB: "is not an index, or its header is damaged",
    sqlite3.SQLITE_READONLY: "cannot be changed: it, or its folder, is read-only",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened: check that its folder exists, and the permissions of both",
    sqlite3.SQLITE_FULL: "cannot be changed: the disk is full",
    sqlite3.SQLITE_IOERR: "cannot be read or written: the disk is full, over a limit, or failing",
    sqlite3.SQLITE_BUSY: f"is locked: another program has held it for {PATIENCE:g} seconds",
}


class Version(NamedTuple):
    """A file whose version is unchanged need not be described again."""

    size: int
    modified: int
    every: float | None


class SourceFile(NamedTuple):
    path: str
    name: str
    version: Version
    device: str


class Still(NamedTuple):
    """A photo, or a frame that stands for the seconds from `start` to `end` of its video."""

    description: Description
    frame: int | None = None
    start: float = 0.0
    end: float = 0.0


class Transaction:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._execute = connection, connection.execute

    def token(self) -> int:
        return self._execute("SELECT max(token) FROM state").fetchone()[0]

    def files(self) -> Iterator[SourceFile]:
        for path, name, *version, device in self._execute(
            "SELECT path, name, size, modified, every, device FROM files"
        ):
            yield SourceFile(os.fsdecode(path), os.fsdecode(name), Version(*version), device)

    def count(self) -> int:
        return int(self._execute("SELECT total(pictures) FROM files").fetchone()[0])

    def ids(self) -> Integers:
        """The ids of all pictures, in ascending order."""
        firsts, counts = (
            np.array(self._execute("SELECT id, pictures FROM files ORDER BY id").fetchall()).reshape(-1, 2).T
        )
        if (firsts.dtype.kind != "i" and len(firsts)) or (counts < 1).any() or counts.sum() > self._last_id():
            raise Damaged("its files and their pictures do not fit together")
        counts = counts.astype(np.int64)
        return np.repeat(firsts.astype(np.int64) - counts.cumsum() + counts, counts) + np.arange(counts.sum())

    def summaries(self, ids: Integers) -> Iterator[bytes]:
        rows = self._execute("SELECT id, data, checksum FROM summaries ORDER BY id")
        for wanted in ids.tolist():
            yield _keypoint_bytes(_checked(wanted, next(rows, None)), SUMMARY_BYTES)

    def still(self, picture: int) -> Still:
        summary, detail = (
            _checked(picture, self._execute(f"SELECT * FROM {table} WHERE id = ?", (picture,)).fetchone())
            for table in ("summaries", "details")
        )
        frame, start, end, width, height, rest, length = _HEADER.unpack(detail[: _HEADER.size].ljust(_HEADER.size))
        if len(detail) != _HEADER.size + rest + length or not min(width, height) > 0:
            raise Damaged("a picture cannot be unpacked")
        records = np.frombuffer(_keypoint_bytes(summary + detail[_HEADER.size : _HEADER.size + rest], 2**20), RECORD)
        description = Description(records, detail[_HEADER.size + rest :], width, height)
        return Still(description, None if frame < 0 else frame, start, end)

    def file_of(self, picture: int) -> tuple[str, str, range]:
        """The path and the name of a picture's file, and the ids of all the pictures of that file."""
        query = "SELECT id, pictures, path, name, checksum FROM files WHERE id <= ? ORDER BY id DESC LIMIT 1"
        first, count, path, name, checksum = self._execute(query, (picture,)).fetchone()
        if not (isinstance(path, bytes) and isinstance(name, bytes)) or checksum != _signed(first, count, path, name):
            raise Damaged("the name of a file fails its checksum")
        return os.fsdecode(path), os.fsdecode(name), range(first, first + count)

    def check(self) -> None:
        schema.check_pages(self._connection)
        for picture in self.ids().tolist():
            self.still(picture)
            self.file_of(picture)

    def put(self, file: SourceFile, stills: Sequence[Still]) -> None:
        """Store a file's pictures, replacing any that the index has for its path."""
        self.remove(file.path)
        if not stills:
            return
        first, path, name = self._last_id() + 1, os.fsencode(file.path), os.fsencode(file.name)
        row = first, len(stills), path, name, *file.version, file.device, _signed(first, len(stills), path, name)
        self._execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        for picture, ((records, thumbnail, *size), frame, *times) in enumerate(stills, first):
            data = records.tobytes()
            rest = data[SUMMARY_BYTES:]
            header = _HEADER.pack(-1 if frame is None else frame, *times, *size, len(rest), len(thumbnail))
            write_blob(self._connection, "summaries", picture, data[:SUMMARY_BYTES])
            write_blob(self._connection, "details", picture, header + rest + thumbnail)

    def remove(self, path: str) -> None:
        found = self._execute("SELECT id, id + pictures - 1 FROM files WHERE path = ?", (os.fsencode(path),)).fetchone()
        if found:
            for table in ("files", "summaries", "details"):
                self._execute(f"DELETE FROM {table} WHERE id BETWEEN ? AND ?", found)
            erasures.note(self._connection)

    def _last_id(self) -> int:
        return self._execute("SELECT max(id) FROM summaries").fetchone()[0] or 0


class IndexFile:
    """The SQLite file. Each transaction opens its own connection, so threads can share it and it can be replaced."""

    def __init__(self, path: Path) -> None:
        self._name, self._path = str(path), path.absolute()

    def exists(self) -> bool:
        """Whether the index exists. An empty file, which a crash during creation can leave, does not count."""
        if not os.path.lexists(self._path):
            return False
        with self._connected("ro" if self._is_protected() else "rw") as connection:
            return not schema.is_blank(connection)

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        if not self.exists():
            raise ArchiveError(f"{self._name} does not exist, or is empty; `viewmatch index` creates it")
        with self._connected("ro" if self._is_protected() else "rw") as connection:
            connection.execute("BEGIN")
            self._check(connection)
            yield Transaction(connection)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """A transaction that is committed when the block ends. The first one creates the file."""
        with self._connected("ro" if self._is_protected() else "rwc") as connection:
            connection.execute("BEGIN IMMEDIATE")
            if schema.is_blank(connection):
                header = f"PRAGMA application_id = {APPLICATION_ID}", f"PRAGMA user_version = {FORMAT}"
                for statement in (*header, *STATEMENTS, "INSERT INTO state VALUES (0)"):
                    connection.execute(statement)
            self._check(connection)
            yield Transaction(connection)
            connection.execute("UPDATE state SET token = random()")
            connection.commit()

    def check_if_small(self) -> None:
        with self.reading() as transaction:
            if self._path.stat().st_size <= CHECKED_SIZE:
                transaction.check()

    def erase_traces(self) -> None:
        """Write the file anew if anything was removed, as a gallery does (see `gallery.erasures`)."""
        with self._connected("ro" if self._is_protected() else "rw") as connection:
            if last := connection.execute("SELECT max(id) FROM erasures").fetchone()[0]:
                connection.execute("VACUUM")
                connection.execute("DELETE FROM erasures WHERE id <= ?", (last,))

    def _is_protected(self) -> bool:
        # The mode bits are honoured by hand, since the system would let root write anyway.
        return os.path.exists(self._path) and not self._path.stat().st_mode & 0o222  # noqa: PTH110

    @contextmanager
    def _connected(self, mode: str) -> Iterator[sqlite3.Connection]:
        try:
            if os.path.lexists(self._path):
                self._refuse_foreign_file()
            address = uri(self._path, f"mode={mode}")
            with closing(sqlite3.connect(address, timeout=PATIENCE, uri=True, isolation_level=None)) as connection:
                connection.set_authorizer(schema.refuse_stored_code)
                for setting in ("trusted_schema = OFF", "cell_size_check = ON", "secure_delete = ON"):
                    connection.execute(f"PRAGMA {setting}")
                yield connection
        except Damaged as error:
            raise ArchiveError(f"{self._name} is damaged: {error}; delete it and index again") from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            # SQLite's own message may quote bytes of the file, which must not reach a terminal.
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            reason = _FAILURES.get(code, "is damaged: SQLite cannot make sense of it; delete it and index again")
            raise ArchiveError(f"{self._name} {reason}") from error

    def _refuse_foreign_file(self) -> None:
        """Refuse another program's database before a real connection can replay its journal into it."""
        if not self._path.is_file():
            raise ArchiveError(f"{self._name} is not an index: an index is one file")
        with closing(sqlite3.connect(uri(self._path, "immutable=1"), uri=True)) as connection:
            # This makes SQLite overlook a file shorter than its header says, as it is in the middle of a commit.
            connection.execute("PRAGMA writable_schema = ON")
            if not schema.is_blank(connection):
                self._check_header(connection)

    def _check_header(self, connection: sqlite3.Connection) -> None:
        if (owner := connection.execute("PRAGMA application_id").fetchone()[0]) != APPLICATION_ID:
            raise ArchiveError(f"{self._name} is {'a gallery, ' * (owner == schema.APPLICATION_ID)}not an index")
        if (found := schema.format_of(connection)) != FORMAT:
            raise ArchiveError(f"{self._name} has format {found}, and this viewmatch reads {FORMAT}; upgrade viewmatch")

    def _check(self, connection: sqlite3.Connection) -> None:
        self._check_header(connection)
        query = "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND sql NOT GLOB 'CREATE TABLE sqlite_*'"
        if {sql for (sql,) in connection.execute(query)} != set(STATEMENTS):
            raise Damaged("its tables are not those of an index")
        schema.check_length(connection, self._path.stat().st_size)


def _checked(picture: int, row: tuple[object, object, object] | None) -> bytes:
    if row is None or row[0] != picture or not isinstance(row[1], bytes) or xxh3_64_digest(row[1], picture) != row[2]:
        raise Damaged("a picture is missing, or fails its checksum")
    return row[1]


def _keypoint_bytes(data: bytes, most: int) -> bytes:
    if len(data) % RECORD.itemsize or len(data) > most:
        raise Damaged("a picture's keypoints cannot be unpacked")
    return data


def _signed(first: int, count: int, path: bytes, name: bytes) -> bytes:
    return xxh3_64_digest(b"\0".join([path, name, str(count).encode()]), first)
