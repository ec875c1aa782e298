"""The pictures and videos under a folder, in natural order and constant memory.

Files count by their extension, in any letter case. Names that start with a dot, system folders such as `__MACOSX`,
manifests and all other documents are passed over.
"""

import os
import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from viewmatch.media.items import PICTURE_SUFFIXES, VIDEO_SUFFIXES, Failure, Item, is_video
from viewmatch.media.labels import normal_label
from viewmatch.media.reading import describe_failure

SYSTEM_FOLDERS = frozenset(
    {"__macosx", "@eadir", "#recycle", "$recycle.bin", "system volume information", "lost+found"}
)
"""Folders in which systems keep thumbnails and deleted files."""


def walk_folder(root: Path, label_level: int | None = None) -> Iterator[Item | Failure]:
    """Each item's label is the name of the folder that it is in, or of the one `label_level` steps below `root`."""
    real_root = root.resolve()
    followed: set[Path] = set()

    def is_new(link: Path) -> bool:
        """A link is followed unless it leads back up, or to a folder that the walk reaches anyway."""
        target = link.resolve()
        if target in followed or real_root.is_relative_to(target) or link.parent.resolve().is_relative_to(target):
            return False
        followed.add(target)
        return not target.is_relative_to(real_root) or any(map(_is_hidden, target.relative_to(real_root).parts))

    def visit(folder: Path) -> Iterator[Item | Failure]:
        names = (real_root.name if root.name in ("", "..") else root.name, *folder.relative_to(root).parts)
        level = len(names) - 1 if label_level is None else label_level
        label = normal_label(names[level]) if level < len(names) else None
        try:
            for name in _names_in_order(folder):
                path = folder / name
                if not path.is_dir():
                    yield Item(path, str(path), path.relative_to(root), is_video(path), label or None)
                elif not path.is_symlink() or is_new(path):
                    yield from visit(path)
        except (OSError, sqlite3.Error) as error:
            yield Failure(str(folder), describe_failure(error))

    return visit(root)


def natural_key(name: str) -> str:
    """Sorts `2` before `10`, whatever the letter case: each number is preceded by its count of digits."""
    folded = unicodedata.normalize("NFC", name).casefold()
    return re.sub(r"0*([0-9]+)", lambda number: f"{len(number[1]):03}{number[1]}", folded)


def _names_in_order(folder: Path) -> Iterator[str]:
    # A nameless SQLite database sorts in a bounded cache, and spills to a temporary file beyond it.
    with closing(sqlite3.connect("", check_same_thread=False)) as names:
        names.execute("CREATE TABLE names (key BLOB, name BLOB)")
        with os.scandir(folder) as entries:
            wanted = (entry.name for entry in entries if _is_wanted(entry))
            rows = ((natural_key(name).encode(errors="surrogatepass"), os.fsencode(name)) for name in wanted)
            names.executemany("INSERT INTO names VALUES (?, ?)", rows)
        for (name,) in names.execute("SELECT name FROM names ORDER BY key, name"):
            yield os.fsdecode(name)


def _is_wanted(entry: os.DirEntry[str]) -> bool:
    if _is_hidden(entry.name):
        return False
    suffix = "." + entry.name.rpartition(".")[2].lower()
    if "." in entry.name and (suffix in PICTURE_SUFFIXES or suffix in VIDEO_SUFFIXES):
        return True
    # Unlike the entry, a path answers "no" for a link that points at itself.
    return Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.casefold() in SYSTEM_FOLDERS
