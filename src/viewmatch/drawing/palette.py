"""The colours that all drawings share."""

from zlib import crc32

PAPER = (248, 249, 251)
INK = (24, 30, 42)
UNKNOWN = (203, 208, 216)
LABEL_COLOURS = (
    (255, 196, 46),
    (64, 217, 146),
    (84, 190, 255),
    (255, 128, 170),
    (255, 146, 72),
    (184, 156, 255),
    (178, 226, 66),
    (62, 226, 226),
    (255, 122, 112),
    (236, 142, 246),
    (244, 232, 140),
)
"""All are light enough for text in `INK`."""


def label_colour(label: str | None) -> tuple[int, int, int]:
    """The same for a label in every frame and every run."""
    return UNKNOWN if label is None else LABEL_COLOURS[crc32(label.encode(errors="replace")) % len(LABEL_COLOURS)]
