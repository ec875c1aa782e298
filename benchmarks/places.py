"""A PAL frame against 1,000 places, and against 50 zones, beside ORB's extraction."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.scene_paper import Fisheye, camera_path, film
from benchmarks.staging import PAL, Stage, as_bytes, read_rgb
from benchmarks.timing import Figure, side_by_side
from viewmatch import Box, Gallery, Lesson

PLACES, ZONES, FRAMES = 1000, 50, 30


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


def zones(stage: Stage, folder: Path) -> Iterator[Figure]:
    """A tray with 50 slots, each taught twice empty and twice full."""
    backdrop = stage.backdrop(*PAL)
    boxes = [Box(20 + 68 * (n % 10), 40 + 100 * (n // 10), 64, 80) for n in range(ZONES)]

    def tray(full: np.ndarray) -> np.ndarray:
        frame = backdrop.copy()
        for box in np.array(boxes)[full]:
            stage.paste(frame, stage.cut_out(stage.random.integers(1, 101), 0), tuple(box[:2] + box[2:] / 2), 0.5)
        return as_bytes(frame * stage.random.uniform(0.7, 1.1) + stage.random.normal(0, 3, frame.shape))

    with Gallery(folder / "zones.gallery") as gallery:
        for shot in range(4):
            frame = tray(full := (np.arange(ZONES) + shot) % 2 == 1)
            labels = np.where(full, "full", "empty").tolist()
            list(gallery.teach_many(Lesson(frame, labels[n], box=box, zone=f"slot {n}") for n, box in enumerate(boxes)))
        frames = [tray(stage.random.random(ZONES) < 0.5) for _ in range(FRAMES)]
        yield _beside_orb(f"PAL frame, {len(gallery.zones())} zones / ORB", gallery, frames, 3)


def _beside_orb(what: str, gallery: Gallery, frames: list[np.ndarray], limit: float | None) -> Figure:
    orb, pairs = cv2.ORB_create(), [(frame, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)) for frame in frames]
    times = side_by_side(
        pairs, lambda pair: gallery.recognize(pair[0]), lambda pair: orb.detectAndCompute(pair[1], None)
    )
    ours, peer = np.median(times, axis=1)
    return Figure(what, ours, peer, limit)
