"""A folder of drawings that mirrors the input's structure, and in which no file is overwritten by accident.

The drawing of sub/a.jpg or sub/a.png has the same name, that of a.heic is a.heic.jpg, and that of frame 12 of walk.mp4
is walk.mp4/000012.jpg. A file that is in the way stays, and is the answer's `drawing_error`, unless `force` is given.
"""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from viewmatch.batch.drawing_files import drawing_name
from viewmatch.errors import ViewmatchError
from viewmatch.media.sources import Item
from viewmatch.media.writing import write_whole


class OutputFolder:
    def __init__(self, folder: Path, force: bool, inputs: Iterable[Path]) -> None:
        """No drawing replaces one of `inputs`, which are iterated only when a file is about to be replaced."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            reason = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
            raise ViewmatchError(f"cannot make the folder {folder}: {reason}") from error
        self._folder, self._force, self._inputs = folder, force, iter(inputs)
        # A nameless database spills to disk, where a set of a million names would stay in memory.
        self._names = sqlite3.connect("", check_same_thread=False)
        self._names.execute("CREATE TABLE taken (name BLOB PRIMARY KEY) WITHOUT ROWID")
        self._names.execute("CREATE TABLE inputs (identity TEXT PRIMARY KEY) WITHOUT ROWID")

    def close(self) -> None:
        self._names.close()

    def write(self, item: Item, frame: int | None, content: bytes) -> Path:
        path = self._free_path(self._folder / drawing_name(item, frame))
        if os.path.realpath(path) == os.path.realpath(item.path):
            raise ViewmatchError("its drawing would take its place; choose another folder")
        if self._force and self._is_input(path):
            raise ViewmatchError(f"its drawing would take the place of the input {path}; choose another folder")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content, self._force)
        except OSError as error:
            if isinstance(error, FileExistsError) and os.path.lexists(path):
                raise ViewmatchError(f"{path} exists; --force overwrites it") from error
            raise ViewmatchError(f"cannot write {path}: {error.strerror}") from error
        return path

    def _is_input(self, path: Path) -> bool:
        if (identity := _identity(path)) is None:
            return False
        self._names.executemany(
            "INSERT OR IGNORE INTO inputs VALUES (?)", zip(filter(None, map(_identity, self._inputs)))
        )
        return bool(self._names.execute("SELECT 1 FROM inputs WHERE identity = ?", (identity,)).fetchall())

    def _free_path(self, wanted: Path) -> Path:
        """`wanted`, or a-2.jpg and so on if another source of the same name has taken that path."""
        paths = (wanted.with_stem(f"{wanted.stem}-{number}") if number > 1 else wanted for number in count(1))
        return next(filter(self._claim, paths))

    def _claim(self, path: Path) -> bool:
        # Many file systems take A.jpg and a.jpg for one file.
        name = os.fsencode(str(path).lower())
        return self._names.execute("INSERT OR IGNORE INTO taken VALUES (?)", (name,)).rowcount == 1


def _identity(path: Path) -> str | None:
    """A text that identifies a file, whichever link or spelling of its name leads to it."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return f"{status.st_dev} {status.st_ino}"
    return None
