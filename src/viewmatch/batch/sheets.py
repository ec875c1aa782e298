"""A contact sheet of the views that were just taught, as a file."""

import math
import os
from collections.abc import Collection
from pathlib import Path

from viewmatch.batch.drawing_files import FORMATS, encode_drawing, is_drawing
from viewmatch.errors import UsageError, ViewmatchError
from viewmatch.gallery import Gallery
from viewmatch.media.transform import shrink, to_image

SHEET_VIEWS = 400


def check_sheet(path: Path) -> None:
    """Refuse a name for a contact sheet before anything is taught. Only an earlier drawing is ever replaced."""
    if path.suffix.lower() not in FORMATS:
        raise UsageError(f"{path}: the name of a contact sheet must end in .jpg or .png")
    if os.path.lexists(path) and not is_drawing(path):
        raise UsageError(f"{path} exists, and is no drawing of viewmatch's; choose another name")
    if not path.parent.is_dir():
        raise UsageError(f"the folder {path.parent} does not exist")


def write_sheet(gallery: Gallery, views: Collection[int], path: Path) -> None:
    """A contact sheet of these views, with their ids for `forget`. Of very many, it shows an even sample."""
    from viewmatch.drawing.sheet import contact_sheet, in_rows

    check_sheet(path)
    origins, shown = gallery.origins(), [view for view in gallery.views() if view.id in views]
    cells = []
    for view in shown[:: math.ceil(len(shown) / SHEET_VIEWS) or 1]:
        frame = f", frame {origins[view.id][1]}" if view.id in origins else ""
        cells.append((to_image(shrink(gallery.picture(view.id), 320)), f"{view.label}\nview {view.id}{frame}"))
    try:
        path.write_bytes(encode_drawing(contact_sheet(in_rows(cells)), path))
    except OSError as error:
        raise ViewmatchError(f"cannot write {path}: {error.strerror}") from error
