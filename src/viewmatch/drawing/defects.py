"""An inspection, drawn on its picture: a heat map of the deviation, a box around each defect, and the verdict."""

import numpy as np
from PIL import Image, ImageDraw

from viewmatch.arrays import Bytes
from viewmatch.drawing.annotate import draw_box
from viewmatch.drawing.palette import INK, UNKNOWN
from viewmatch.drawing.text import draw_text, line_height, text_width
from viewmatch.geometry.transforms import stretch
from viewmatch.media.picture import Box
from viewmatch.recognition.inspection.results import DeviationMap, Inspection

PASSED, FAILED = (64, 217, 146), (255, 122, 112)
DEVIATIONS = (0.0, 0.55, 0.8, 1.0, 1.5)
HEAT = np.array([(40, 120, 255, 0), (40, 120, 255, 0), (40, 120, 255, 70), (210, 40, 255, 110), (255, 20, 70, 130)])
"""Colour and opacity at each of `DEVIATIONS`: clear where all is usual, then blue, violet at the limit, and red."""
IGNORED = (128, 128, 128, 130)
"""The colour of what was not inspected."""


def draw_defects(pixels: Bytes, inspection: Inspection, scale: float = 1.0) -> Image.Image:
    """A copy of the whole picture's pixels, of the same size. `scale` is their `Picture.scale`, as in `annotate`."""
    image = Image.fromarray(pixels).copy()
    if inspection.map is not None:
        heat = _heat(inspection.map, image.size, scale)
        image.paste(heat, mask=heat)
    room = max(image.size) / 150  # So that the line hides nothing of a small defect.
    for defect in inspection.defects:
        left, top, width, height = (number / scale for number in defect.box)
        draw_box(image, Box(left - room, top - room, width + 2 * room, height + 2 * room), FAILED)
    _draw_verdict(image, inspection)
    return image


def _heat(deviations: DeviationMap, size: tuple[int, int], scale: float) -> Image.Image:
    colours = np.stack([np.interp(deviations.values, DEVIATIONS, channel) for channel in HEAT.T], axis=-1)
    colours[np.isnan(deviations.values)] = IGNORED
    cells = Image.fromarray(np.pad(colours, ((1, 1), (1, 1), (0, 0))).astype(np.uint8))
    ImageDraw.Draw(cells).rectangle((0, 0, cells.width - 1, cells.height - 1), outline=IGNORED)
    into_cells = stretch(1, 1, 1, 1) @ np.linalg.inv(deviations.matrix) @ stretch(scale, scale)
    # Band by band, since Pillow would premultiply the colours but not the fill.
    bands = (
        band.transform(
            size, Image.Transform.AFFINE, into_cells[:2].ravel().tolist(), Image.Resampling.BILINEAR, 1, fill
        )
        for band, fill in zip(cells.split(), IGNORED, strict=True)
    )
    return Image.merge("RGBA", list(bands))


def _draw_verdict(image: Image.Image, inspection: Inspection) -> None:
    """The label is drawn last and separately, so that a long one cannot push the verdict out."""
    size = max(11, round(max(image.size) / 40))
    colour = UNKNOWN if inspection.label is None else PASSED if inspection.passed else FAILED
    left = 0
    for text in filter(None, (f"{inspection.verdict} {inspection.shown_deviation}".strip(), inspection.label)):
        if (room := image.width - left - size) > size:
            width = text_width(text, size, room) + size // 2
            ImageDraw.Draw(image).rectangle((left, 0, left + width, line_height(size)), colour)
            draw_text(image, (left + size // 4, 0), text, size, INK, room)
            left += width
