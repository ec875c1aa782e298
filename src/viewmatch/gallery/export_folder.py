"""A folder in which an export appears whole or not at all, and which may hold other files too.

The files are drafted in a hidden folder. Their names hold a hash of their content, so they can be moved in beside an
earlier export. Replacing the manifest then switches from one export to the other in a single step.

`force` removes the files of an earlier export and no others, not even a `manifest.csv` of the user's own. An export
that is killed leaves its hidden folder, `.viewmatch-export`, which the next one to the same place clears up.
"""

import csv
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from xxhash import xxh32_hexdigest

from viewmatch.errors import GalleryError
from viewmatch.media.manifest import SCALE_COLUMN
from viewmatch.recognition.method import View

MANIFEST = "manifest.csv"
_DRAFT = ".viewmatch-export"
_OLD_MANIFEST = "previous.csv"
_OWN_NAME = re.compile(r"[\w -]+/\d{6,}(-[0-9a-f]{8})?(\.\w+|(/(?!\.\.(/|$))[^/\\:]+)+)")
_LONGEST_NAME = 60
"""Characters, of up to four bytes each, where a file system allows 255 bytes."""
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def add_file(draft: Path, view: View, content: bytes, suffix: str) -> str:
    """Add a file to the draft, and return its path for the manifest."""
    return _add(draft, f"{_stem(view, content)}{suffix}", content)


def add_folder(draft: Path, view: View, files: Mapping[str, bytes]) -> list[str]:
    """Add files that refer to each other by name. Returns their paths for the manifest."""
    stem = _stem(view, b"".join(files.values()))
    return [_add(draft, f"{stem}/{name}", content) for name, content in files.items()]


def _stem(view: View, content: bytes) -> str:
    """The path of a view, without a suffix. Its folder is the label, in characters that any system allows."""
    folder = re.sub(r"[^\w -]+", "_", view.label)[:_LONGEST_NAME].strip(" -_") or "label"
    if _WINDOWS_DEVICE.fullmatch(folder):
        folder += "_"
    return f"{folder}/{view.id:06d}-{xxh32_hexdigest(content)}"


def _add(draft: Path, name: str, content: bytes) -> str:
    (draft / name).parent.mkdir(parents=True, exist_ok=True)
    (draft / name).write_bytes(content)
    return name


@contextmanager
def drafting(folder: Path, *, force: bool) -> Iterator[Path]:
    """An empty folder for the files and a manifest that names each. They appear in `folder` if the block ends well."""
    is_new = not os.path.lexists(folder)
    if os.path.lexists(manifest := folder / MANIFEST):
        if _listed(manifest) is None:
            raise GalleryError(f"{manifest} is not that of an export, and stays; choose another folder")
        if not force:
            raise GalleryError(f"{manifest} exists already; choose another folder, or use --force")
    draft = folder.with_name(f"{_DRAFT}-{xxh32_hexdigest(os.fsencode(folder.name))}") if is_new else folder / _DRAFT
    _clear_up(folder, draft)  # After an export that was killed.
    draft.mkdir(parents=True)
    try:
        yield draft
        if is_new:
            draft.rename(folder)
        else:
            _move_in(draft, folder)
    finally:
        _clear_up(folder, draft)


def _move_in(draft: Path, folder: Path) -> None:
    old = _listed(folder / MANIFEST) or set()
    if old:
        shutil.copyfile(folder / MANIFEST, draft / _OLD_MANIFEST)
    names = _listed(draft / MANIFEST) or set()
    for name in names:
        path = folder / name
        for parent in _parents(folder, name):
            if parent.is_symlink() or parent.is_file():
                raise GalleryError(f"{parent} is in the way, and stays; choose another folder")
        if name not in old and os.path.lexists(path):
            raise GalleryError(f"{path} is not part of the export there, and stays; choose another folder")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)
    (draft / MANIFEST).replace(folder / MANIFEST)


def _clear_up(folder: Path, draft: Path) -> None:
    """Remove the draft, and the files of whichever export the folder's manifest does not describe."""
    if not draft.is_dir():
        return
    moved = {name for name in _listed(draft / MANIFEST) or () if not (draft / name).exists()}
    kept = _listed(folder / MANIFEST) or set()
    # Where letter case does not count, a label renamed from Mug to mug has one file under both names.
    namesakes = {name.casefold(): folder / name for name in kept}
    for name in (moved | (_listed(draft / _OLD_MANIFEST) or set())) - kept:
        path, namesake = folder / name, namesakes.get(name.casefold())
        if (
            any(parent.is_symlink() for parent in _parents(folder, name))
            or not path.is_file()
            or (namesake and namesake.exists() and namesake.samefile(path))
        ):
            continue
        path.unlink()
        with suppress(OSError):  # It holds other files.
            for parent in _parents(folder, name):
                parent.rmdir()
    shutil.rmtree(draft)


def _parents(folder: Path, name: str) -> list[Path]:
    """The folders between the export's and a file, the innermost first."""
    return [folder / parent for parent in Path(name).parents[:-1]]


def _listed(manifest: Path) -> set[str] | None:
    """The files that an export wrote along with this manifest. None if no export wrote it."""
    if not manifest.is_file():
        return None
    try:
        with manifest.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
    except (ValueError, csv.Error):
        return None
    if SCALE_COLUMN not in header and (rows or header != ["path", "label"]):
        return None
    cells = (cell for row in rows for column, cell in zip(header, row, strict=False) if column not in ("label", "zone"))
    return set(filter(_OWN_NAME.fullmatch, cells))
