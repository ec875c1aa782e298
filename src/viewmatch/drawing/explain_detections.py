"""Why things were found in a frame, or not: each detection beside its view, and the best rejected candidates."""

from collections.abc import Callable, Sequence
from string import ascii_uppercase

import numpy as np
from PIL import Image

from viewmatch.drawing.annotate import annotate, caption, draw_box
from viewmatch.drawing.explain import placement_text, warp_view
from viewmatch.drawing.palette import INK, PAPER, UNKNOWN
from viewmatch.drawing.sheet import GAP, TEXT_SIZE, Cell, contact_sheet, in_rows
from viewmatch.drawing.text import draw_text, line_height
from viewmatch.media.picture import Box, Picture
from viewmatch.media.transform import shrink
from viewmatch.recognition.results import Detection, Rejection

SIDE, COLUMNS = 300, 3
"""The width of a cell, which shows a part of the frame beside a view, and the number of cells in a row."""
MOST_SHOWN = 300
"""The most detections that get a cell. A taller sheet would be of no use."""
MARGIN = 1.25


def explain_detections(
    frame: Picture, found: Sequence[Detection], rejected: Sequence[Rejection], view: Callable[[int], Picture]
) -> Image.Image:
    """The frame with its boxes, and below it a cell for each. `view` gives a taught picture by its id."""
    width = GAP + COLUMNS * (SIDE + GAP)
    small = shrink(frame, width - 2 * GAP)
    marked = Image.fromarray(small.pixels)
    cells: list[Cell] = []
    for letter, (one, reason) in zip(ascii_uppercase, rejected, strict=False):
        _mark(marked, Box(*(number / small.scale for number in one.box)), letter)
        name = caption(one) if one.confidence else one.label
        cells.append((_pair(frame, one, view(one.view)), f"{letter}: {name}\n{reason}"))
    accepted = [
        (_pair(frame, one, view(one.view)), f"{caption(one)}\nview {one.view}, {placement_text(one)}")
        for one in found[:MOST_SHOWN]
    ]
    parts = [annotate(np.asarray(marked), found, small.scale)]
    for title, own in (("Found" if found else "Nothing was found", accepted), ("Rejected" * bool(cells), cells)):
        if title:
            parts.append(heading := Image.new("RGB", (width, line_height(TEXT_SIZE + 3) + GAP), PAPER))
            draw_text(heading, (GAP, GAP), title, TEXT_SIZE + 3, INK)
        if own:
            parts.append(contact_sheet(in_rows(own, COLUMNS), SIDE))
    sheet, top = Image.new("RGB", (width, GAP + sum(part.height for part in parts)), PAPER), GAP
    for number, part in enumerate(parts):
        sheet.paste(part, (0 if number else (width - part.width) // 2, top))
        top += part.height
    return sheet


def _mark(image: Image.Image, box: Box, letter: str) -> None:
    draw_box(image, box, UNKNOWN)
    left, top, side = round(box.left), round(box.top), line_height(TEXT_SIZE)
    image.paste(UNKNOWN, (left, top, left + side, top + side))
    draw_text(image, (left + side // 4, top), letter, TEXT_SIZE, INK)


def _pair(frame: Picture, found: Detection, taught: Picture) -> Image.Image:
    """The square of the frame around the detection, and the view as it was laid on that square."""
    side, length = SIDE // 2, MARGIN * max(*found.box[2:], 1)
    corner = np.subtract(found.centre, length / 2)
    start = (corner - frame.origin) / frame.scale
    ends = np.round([*start, *(start + max(length / frame.scale, 1))]).astype(int).tolist()
    pair = Image.new("RGBA", (SIDE, side))
    pair.paste(Image.fromarray(frame.pixels).crop(ends).resize((side, side), Image.Resampling.LANCZOS))
    pair.paste(warp_view(taught, (np.array(found.corners) - corner) * side / length, (side, side)), (side, 0))
    return pair
