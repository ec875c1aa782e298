"""A gallery as PNG files and a manifest, from which `teach` builds an equal one."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from viewmatch.errors import GalleryError
from viewmatch.gallery.store import MissingView, Store
from viewmatch.media.manifest import Row, write_manifest
from viewmatch.media.transform import to_image
from viewmatch.recognition.method import View

MANIFEST = "manifest.csv"
_LONGEST_NAME = 60
"""Characters, of up to four bytes each, where a file system allows 255 bytes."""
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def export(store: Store, folder: Path, *, force: bool) -> Path:
    views = store.views()
    try:
        for path in (MANIFEST, *map(_relative_path, views)):
            if not force and os.path.lexists(folder / path):
                raise GalleryError(f"{folder / path} exists already; choose another folder, or use --force")
        folder.mkdir(parents=True, exist_ok=True)
        rows, failures = _write_pictures(store, views, folder)
        write_manifest(_cleared(folder / MANIFEST), rows)
    except OSError as error:
        raise GalleryError(f"cannot export to {error.filename or folder}: {error.strerror or error}") from error
    if failures:
        raise GalleryError(f"{failures[0]}; {len(rows)} of {len(views)} views were exported")
    return folder / MANIFEST


def _write_pictures(store: Store, views: Sequence[View], folder: Path) -> tuple[list[Row], list[GalleryError]]:
    """A damaged picture does not stop the others: exporting is how they are rescued."""
    rows, failures = [], []
    for view in views:
        try:
            picture = store.picture(view.id)
        except MissingView:  # Forgotten since the export began.
            continue
        except GalleryError as error:
            failures.append(error)
            continue
        path = _relative_path(view)
        to_image(picture).save(_cleared(folder / path))
        rows.append(Row(path, view.label, view.kind, view.pose, picture.scale))
    return rows, failures


def _cleared(path: Path) -> Path:
    """The path, ready to be written. A link in its place is replaced, not followed."""
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def _relative_path(view: View) -> str:
    """The folder resembles the label as far as is safe on any system. The manifest has the label itself."""
    name = re.sub(r"[^\w -]+", "_", view.label)[:_LONGEST_NAME].strip(" -_") or "label"
    if _WINDOWS_DEVICE.fullmatch(name):
        name += "_"
    return f"{name}/{view.id:06d}.png"
