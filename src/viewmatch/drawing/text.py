"""Text in any script. Pillow draws with one font at a time, so each run of characters gets a font that has them."""

import unicodedata
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]

LINE_HEIGHT = 1.5
"""In units of the text's size, with room for the tall letters of Thai and Devanagari."""
BASELINE = 1.1


def line_height(size: int) -> int:
    return round(size * LINE_HEIGHT)


def text_width(text: str, size: int, max_width: int | None = None) -> int:
    return _ink(text, size, max_width).width


def draw_text(
    image: Image.Image, corner: tuple[float, float], text: str, size: int, colour: Colour, max_width: int | None = None
) -> None:
    """One line, `line_height(size)` high, from its top left corner. An ellipsis ends it if it is too wide."""
    image.paste(colour, (round(corner[0]), round(corner[1])), _ink(text, size, max_width))


@lru_cache(maxsize=1024)
def _ink(text: str, size: int, max_width: int | None) -> Image.Image:
    runs = _runs(text, size)
    if max_width is not None and _length(runs) > max_width:
        fits, too_long = 0, len(text)
        while too_long - fits > 1:
            middle = (fits + too_long) // 2
            fits, too_long = (
                (middle, too_long) if _length(_runs(text[:middle] + "…", size)) <= max_width else (fits, middle)
            )
        runs = _runs(text[:fits] + "…", size)
    ink = Image.new("L", (round(_length(runs)) + 1, line_height(size)))
    left = 0.0
    for font, run in runs:
        ImageDraw.Draw(ink).text((left, round(size * BASELINE)), run, 255, font, anchor="ls")
        left += font.getlength(run)
    return ink


def _length(runs: list[tuple[ImageFont.FreeTypeFont, str]]) -> float:
    return sum(font.getlength(run) for font, run in runs)


def _runs(text: str, size: int) -> list[tuple[ImageFont.FreeTypeFont, str]]:
    pieces: list[tuple[str, str]] = []
    for character in text:
        category = unicodedata.category(character)
        # Spaces, marks and joiners stay in their word's font, or its letters would not be shaped together.
        if pieces and category in ("Zs", "Mn", "Mc", "Cf") and (category == "Cf" or _has(pieces[-1][0], character)):
            pieces.append((pieces[-1][0], character))
        elif category not in ("Cc", "Cs") and (path := _font_with(character)):
            pieces.append((path, character))
        else:  # Show the code point, which keeps two labels apart where the usual empty square would not.
            pieces.append((_bundled_font(), f"[{ord(character):04X}]"))
    return [
        (_font(path, size), "".join(character for _, character in run))
        for path, run in groupby(pieces, key=lambda piece: piece[0])
    ]


@lru_cache(maxsize=64)
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


@lru_cache(maxsize=4096)
def _font_with(character: str) -> str | None:
    if _has(_bundled_font(), character):
        return _bundled_font()
    return next((path for path in _system_fonts() if _has(path, character)), None)


def _has(path: str, character: str) -> bool:
    if path == _bundled_font() and (character.isascii() or character in "…°·×"):
        return True  # Spares most drawings the import of Matplotlib.
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # Not a font, or one of bitmaps at fixed sizes.
        return False
    return font.scalable and font.get_char_index(ord(character)) != 0


@cache
def _bundled_font() -> str:
    """Matplotlib's DejaVu Sans, which has Latin, Greek, Cyrillic, Hebrew, Arabic and many symbols."""
    package = find_spec("matplotlib")
    assert package and package.origin
    return str(Path(package.origin).with_name("mpl-data") / "fonts" / "ttf" / "DejaVuSans.ttf")


@cache
def _system_fonts() -> list[str]:
    """Plain sans-serif faces first."""
    from matplotlib.font_manager import findSystemFonts

    def preference(path: str) -> tuple[bool, bool, str]:
        name = Path(path).name.lower()
        return any(style in name for style in ("bold", "italic", "oblique", "light", "thin")), "sans" not in name, name

    return sorted((path for path in findSystemFonts() if "lastresort" not in path.lower()), key=preference)
