"""Describing a photo, or the frames of a video that are worth keeping. Threads and Dask workers run this same code."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from viewmatch.archive.description import READ_SIDE, describe
from viewmatch.archive.store import Still
from viewmatch.arrays import Floats
from viewmatch.errors import SourceError
from viewmatch.image.reduction import reduce
from viewmatch.media.frames import Frame
from viewmatch.media.reading import read_picture

LOOKS = 4
"""A video is sampled this many times in each interval, so that a sudden change can be kept at once."""
GRID = 48
CHANGED = 0.05
"""A cell of the grid has changed if a colour channel, from 0 to 1, differs by more than this. Noise stays below it."""
SUDDEN, FEWEST_SUDDEN = 3, 0.01
"""A change is sudden if it affects `SUDDEN` times as many cells as the one before, and this fraction of them all."""


class FileSection(NamedTuple):
    """A photo, or the frames from `start` to `stop` of a video, which has an interval `every`."""

    path: Path
    every: float | None = None
    start: int = 0
    stop: int | None = None


class Described(NamedTuple):
    stills: list[Still]
    error: str | None = None


def describe_parts(parts: Iterable[FileSection]) -> list[Described]:
    described = []
    for part in parts:
        stills: list[Still] = []
        try:
            if part.every is None:
                stills.append(Still(describe(read_picture(part.path, side=READ_SIDE))))
            else:
                _keep_frames(_looks(part, part.every), part.every, stills)
            described.append(Described(stills))
        except SourceError as error:
            described.append(Described(stills, str(error)))
    return described


def _looks(part: FileSection, every: float) -> Iterator[Frame]:
    from viewmatch.media.video import read_video

    return read_video(part.path, start=part.start, stop=part.stop, every=every / LOOKS)


def _keep_frames(frames: Iterable[Frame], every: float, stills: list[Still]) -> None:
    """Append the frames worth keeping to `stills`.

    An unchanged frame only extends the time that the last one covers.
    """
    kept = last = None
    motion = 0.0
    for frame in frames:
        cells = reduce(frame.picture.pixels, GRID, GRID)
        before, motion = motion, _changed_share(cells, last)
        if _changed_share(cells, kept) == 0 and frame.time >= stills[-1].end:
            stills[-1] = stills[-1]._replace(end=frame.time)
        elif (
            not stills
            or motion > max(SUDDEN * before, FEWEST_SUDDEN)
            or not 0 <= frame.time - stills[-1].start < every * (1 - 0.5 / LOOKS)
        ):
            stills.append(Still(describe(read_picture(frame.picture)), frame.index, frame.time, frame.time))
            kept = cells
        last = cells


def _changed_share(cells: Floats, before: Floats | None) -> float:
    return 1.0 if before is None else float(np.mean(abs(cells - before).max(axis=0) > CHANGED))
