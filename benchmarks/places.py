"""A PAL frame against 1,000 places, beside ORB's extraction."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.scene_paper import Fisheye, camera_path, film
from benchmarks.staging import Stage, read_rgb
from benchmarks.timing import Figure, side_by_side
from viewmatch import Gallery, Lesson

PLACES, FRAMES = 1000, 30


def places(stage: Stage, folder: Path) -> Iterator[Figure]:
    """Views of all but one of the panoramas. A frame of that one takes the second look, and has its own row."""
    stranger, *lenses = (Fisheye(read_rgb(path)) for path in sorted((stage.data / "panoramas").glob("*.jpg")))
    poses = [(yaw, pitch) for yaw in range(0, 360, 9) for pitch in range(-20, 21, 10)][: -(-PLACES // len(lenses))]
    lessons = (
        Lesson(lens.look(yaw, pitch), f"place {number}", {"yaw": yaw, "pitch": pitch}, kind="scene")
        for number, lens in enumerate(lenses)
        for yaw, pitch in poses
    )
    with Gallery(folder / "places.gallery") as gallery:
        list(gallery.teach_many(lessons))
        for what, lens, limit in (("a taught place", lenses[0], 3), ("an untaught place", stranger, None)):
            frames = list(film(lens, camera_path(FRAMES), stage.random))
            yield _beside_orb(f"PAL frame of {what}, {len(gallery):,} views / ORB", gallery, frames, limit)


def _beside_orb(what: str, gallery: Gallery, frames: list[np.ndarray], limit: float | None) -> Figure:
    orb, pairs = cv2.ORB_create(), [(frame, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)) for frame in frames]
    times = side_by_side(
        pairs, lambda pair: gallery.recognize(pair[0]), lambda pair: orb.detectAndCompute(pair[1], None)
    )
    ours, peer = np.median(times, axis=1)
    return Figure(what, ours, peer, limit)
