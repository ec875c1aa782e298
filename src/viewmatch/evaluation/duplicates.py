"""Which views would give a left-out view away: its near-duplicates, and its neighbours in a video."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.media.picture import Picture

CELLS = 16
MAX_TYPICAL_DIFFERENCE = 0.12
MAX_CELL_DIFFERENCE = 0.75
"""Both in units of a picture's contrast. The second keeps a small change before a large, fixed backdrop apart."""
NEIGHBOURING_FRAMES = 10


def signature(picture: Picture) -> NDArray[np.float32]:
    """A tiny copy with a mean of 0 and a contrast of 1, which resizing, compression and exposure hardly change."""
    cells = np.asarray(Image.fromarray(picture.pixels).resize((CELLS, CELLS), Image.Resampling.BILINEAR), np.float32)
    return (cells.ravel() - cells.mean()) / max(cells.std(), np.float32(8))


def are_duplicates(one: NDArray[np.float32], others: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Compare a signature with another, or with each row of a table of them."""
    differences = np.abs(others - one)
    is_close = np.mean(differences**2, axis=-1) < MAX_TYPICAL_DIFFERENCE**2
    return is_close & (differences.max(axis=-1) < MAX_CELL_DIFFERENCE)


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
