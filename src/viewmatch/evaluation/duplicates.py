"""The views that would make a leave-one-out test too easy: near-duplicates, and neighbours in a video.

Near-duplicates look alike at 16×16 pixels, after allowing for exposure and a shift of about 2%.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product

import numpy as np
from PIL import Image

from viewmatch.arrays import Flags, Floats
from viewmatch.media.picture import Picture

SMALL_SIDE = 100
SHAKE = 2
"""The largest shift, in pixels of the small picture, which equal percent of its side."""
CELLS = 16
MIN_CONTRAST = 8
"""Keeps the noise of a flat picture from counting as its pattern."""
MAX_TYPICAL_DIFFERENCE = 0.16
MAX_CELL_DIFFERENCE = 0.9
"""Both are in units of a picture's contrast.

The second keeps pictures apart that differ only in a small part of a large, fixed background.
"""
NEIGHBOURING_FRAMES = 10


def signature(picture: Picture) -> Floats:
    """A tiny copy with a mean of 0 and a contrast of 1, which resizing, compression and exposure hardly change."""
    return _signature(_small(picture), 0, 0)


def are_duplicates(picture: Picture, signatures: Floats) -> Flags:
    """Whether the picture, shifted by up to the shake of a hand, looks like each row of a table of signatures."""
    image = _small(picture)
    found = np.zeros(len(signatures), dtype=bool)
    for across, down in product((-SHAKE, 0, SHAKE), repeat=2):
        differences = np.abs(signatures - _signature(image, across, down))
        is_close = np.mean(differences**2, axis=1) < MAX_TYPICAL_DIFFERENCE**2
        found |= is_close & (differences.max(axis=1) < MAX_CELL_DIFFERENCE)
    return found


def _small(picture: Picture) -> Image.Image:
    return Image.fromarray(picture.pixels).resize((SMALL_SIDE, SMALL_SIDE), Image.Resampling.BOX)


def _signature(image: Image.Image, across: int, down: int) -> Floats:
    inner = (SHAKE + across, SHAKE + down, SMALL_SIDE - SHAKE + across, SMALL_SIDE - SHAKE + down)
    cells = np.asarray(image.resize((CELLS, CELLS), Image.Resampling.BILINEAR, inner), np.float32).ravel()
    return (cells - cells.mean()) / max(cells.std(), np.float32(MIN_CONTRAST))


def video_neighbours(origins: Mapping[int, tuple[str, int]]) -> dict[int, set[int]]:
    """For each view from a video: the views taught just before and after it, and any within a few frames."""
    clips = defaultdict(list)
    for view, (clip, frame) in origins.items():
        clips[clip].append((frame, view))
    neighbours = {}
    for entries in clips.values():
        frames, views = np.array(sorted(entries)).T
        for place, view in enumerate(views.tolist()):
            is_near = np.abs(frames - frames[place]) <= NEIGHBOURING_FRAMES
            is_near[max(place - 1, 0) : place + 2] = True
            neighbours[view] = set(views[is_near].tolist())
    return neighbours
