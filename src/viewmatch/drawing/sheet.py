"""Pictures in rows, each with a caption."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.drawing.palette import INK, PAPER
from viewmatch.drawing.text import draw_text, line_height, text_width

Cell = tuple[Image.Image | NDArray[np.uint8], str]

GAP = 14
TEXT_SIZE = 13


def contact_sheet(rows: Iterable[Iterable[Cell]], side: int = 160) -> Image.Image:
    """Each picture is fitted into a square of `side` pixels, above its caption, which may have several lines."""
    cells = [[(_fitted(picture, side), caption.splitlines()) for picture, caption in row] for row in rows]
    cells = [row for row in cells if row]
    picture_heights = [max(image.height for image, _ in row) for row in cells]
    text_heights = [max(len(lines) for _, lines in row) * line_height(TEXT_SIZE) for row in cells]
    width = GAP + max(map(len, cells), default=0) * (side + GAP)
    sheet = Image.new("RGB", (width, GAP * (len(cells) + 1) + sum(picture_heights + text_heights)), PAPER)
    top = GAP
    for row, picture_height, text_height in zip(cells, picture_heights, text_heights, strict=True):
        for column, (image, lines) in enumerate(row):
            middle = GAP + column * (side + GAP) + side // 2
            sheet.paste(image, (middle - image.width // 2, top + (picture_height - image.height) // 2), image)
            for number, line in enumerate(lines):
                left = middle - text_width(line, TEXT_SIZE, side) // 2
                line_top = top + picture_height + 3 + number * line_height(TEXT_SIZE)
                draw_text(sheet, (left, line_top), line, TEXT_SIZE, INK, side)
        top += picture_height + text_height + GAP
    return sheet


def in_rows(cells: Sequence[Cell], columns: int = 8) -> list[Sequence[Cell]]:
    return [cells[start : start + columns] for start in range(0, len(cells), columns)]


def _fitted(picture: Image.Image | NDArray[np.uint8], side: int) -> Image.Image:
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    width, height = (max(round(length * side / max(image.size)), 1) for length in image.size)
    return image.convert("RGBA").resize((width, height), Image.Resampling.LANCZOS)
