"""A map of probabilities, drawn over its picture."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.drawing.palette import INK, LABEL_COLOURS, PAPER, UNKNOWN
from viewmatch.drawing.text import Colour, draw_text, line_height, text_width
from viewmatch.recognition.probability_map import ProbabilityMap

MIN_WIDTH = 384
"""A narrower drawing is padded, to leave room for its key."""
_HEAT = np.array([(10, 8, 60), (120, 28, 110), (235, 100, 35), (252, 240, 120)])
"""From improbable to certain. It grows in lightness, so it reads without colour too."""
_TINT = 0.55


def heat_map(pixels: NDArray[np.uint8], chances: ProbabilityMap, label: str | None = None) -> Image.Image:
    """The mapped pixels, tinted by one label's probability or else by the most probable label, above a key."""
    grey = Image.fromarray(pixels).convert("L").convert("RGB")
    if label is None:
        tint, key = _most_probable(chances)
    else:
        tint = _heat(chances[label])
        key = [(None, f"Probability of {label}"), *((tuple(_heat(p).tolist()), f"{p:.0%}") for p in (0, 0.5, 1))]
    tinted = Image.blend(grey, Image.fromarray(tint).resize(grey.size, Image.Resampling.BILINEAR), _TINT)
    return _above_key(tinted, key)


Key = Sequence[tuple[Colour | None, str]]


def _heat(probabilities: NDArray[np.floating] | float) -> NDArray[np.uint8]:
    stops = np.linspace(0, 1, len(_HEAT))
    return np.stack([np.interp(probabilities, stops, channel) for channel in _HEAT.T], axis=-1).astype(np.uint8)


def _most_probable(chances: ProbabilityMap) -> tuple[NDArray[np.uint8], Key]:
    """Colours go to the labels that win the most regions, since `label_colour` may give two labels the same one."""
    winners, probability = chances.probabilities.argmax(axis=-1), chances.probabilities.max(axis=-1, keepdims=True)
    wins = np.bincount(winners.ravel(), minlength=len(chances.labels))
    ranked = np.argsort(-wins, kind="stable")[: np.count_nonzero(wins)]
    colours = np.full((len(wins), 3), UNKNOWN)
    key: list[tuple[Colour | None, str]] = [(None, "Most probable")]
    for label, colour in zip(ranked, LABEL_COLOURS, strict=False):
        colours[label] = colour
        key.append((colour, chances.labels[label]))
    if len(ranked) > len(LABEL_COLOURS):
        key.append((UNKNOWN, f"{len(ranked) - len(LABEL_COLOURS)} more"))
    return (colours[winners] * probability).astype(np.uint8), key


def _above_key(picture: Image.Image, key: Key) -> Image.Image:
    width = max(picture.width, MIN_WIDTH)
    size = max(12, round(width / 55))
    row, longest = line_height(size), width - 4 * size
    places, left, top = [], size, picture.height + size // 2
    for colour, text in key:
        length = (row if colour else 0) + text_width(text, size, longest) + size
        if left + length > width:
            left, top = size, top + row
        places.append((left, top))
        left += length
    sheet = Image.new("RGB", (width, top + row + size // 2), PAPER)
    sheet.paste(picture, ((width - picture.width) // 2, 0))
    for (left, top), (colour, text) in zip(places, key, strict=True):
        if colour:
            sheet.paste(colour, (left, top + size // 4, left + size, top + size // 4 + size))
        draw_text(sheet, (left + (row if colour else 0), top), text, size, INK, longest)
    return sheet
