"""Felsberg and Hedborg's scene registration: a PAL fisheye video that pans through a taught panorama, past people.

Each panorama is taught through a 180° equidistant lens, every 15° of yaw at three pitches. In each place, an H.264
video makes one full turn while it nods by 13°. Two drawn figures, half and three quarters of the frame high, keep
crossing it; the exposure drifts and the sensor adds noise. A frame is wrong if its place is wrong or unknown, or its
direction is more than 5° off.

Each frame is answered on its own, with no filter over time. `--cost` times one on one thread, decoding included.

`kl` names the nearest taught view, and on this grid only about a third of all directions lie within 5° of one. `svd`
interpolates, but its unregularised weights do not survive the video; those of `ridge` do far better.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from itertools import groupby, product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.staging import PAL, as_bytes, read_rgb
from viewmatch import Gallery
from viewmatch.media.recording import Recording
from viewmatch.media.video import read_video

RATE = 25
TOLERANCE = 5
"""Degrees between the true and the reported direction of view."""
TAUGHT = list(product(range(0, 360, 15), (-15, 0, 15)))
METHODS: dict[str, dict[str, Any]] = {
    "p-channels, kl": {"method": "p-channels", "measure": "kl"},
    "p-channels, svd": {"method": "p-channels", "measure": "svd"},
    "default": {},
}


class Fisheye:
    """An equidistant lens, 180 degrees across the frame's width, at the centre of an equirectangular panorama."""

    def __init__(self, panorama: np.ndarray, size: tuple[int, int] = PAL) -> None:
        width, height = size
        # Two of the panorama's pixels to one of the frame's: interpolation then neither blurs nor aliases much.
        self._panorama = cv2.resize(panorama, (4 * width, 2 * width), interpolation=cv2.INTER_AREA)
        plane = (np.arange(width) - (width - 1) / 2) + 1j * (np.arange(height)[:, None] - (height - 1) / 2)
        zenith, bearing = np.abs(plane) * np.pi / width, np.angle(plane)
        rays = np.sin(zenith) * np.cos(bearing), np.sin(zenith) * np.sin(bearing), np.cos(zenith)
        self._right, self._down, self._ahead = np.float32(rays)
        self.inside = zenith <= np.pi / 2

    def look(self, yaw: float, pitch: float) -> np.ndarray:
        cosine, sine = np.float32([np.cos(np.radians(pitch)), np.sin(np.radians(pitch))])
        down, ahead = cosine * self._down - sine * self._ahead, sine * self._down + cosine * self._ahead
        longitude = (np.arctan2(self._right, ahead) / (2 * np.pi) + float(yaw) / 360) % 1
        latitude = np.arccos(np.clip(-down, -1, 1)) / np.pi
        height, width = self._panorama.shape[:2]
        view = cv2.remap(self._panorama, longitude * width, latitude * height, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        return view * self.inside[..., None]


def camera_path(frames: int) -> np.ndarray:
    """(frames, 2) yaw and pitch: one turn at an uneven speed, nodding three times."""
    phase = np.linspace(0, 2 * np.pi, frames, endpoint=False)
    return np.column_stack([(np.degrees(phase) + 12 * np.sin(2 * phase) + 4) % 360, 13 * np.sin(3 * phase)])


def draw_person(frame: np.ndarray, x: float, tall: float, colours: list[list[int]], stride: float) -> None:
    """A walking figure, `tall` as a share of the frame's height, whose waist is just below the horizon."""
    unit, waist = tall * frame.shape[0], 0.55 * frame.shape[0]
    coat, trousers = colours

    def limb(start: tuple[float, float], end: tuple[float, float], width: float, colour: list[int]) -> None:
        ends = [(round(x + across * unit), round(waist + down * unit)) for across, down in (start, end)]
        cv2.line(frame, *ends, colour, round(width * unit), cv2.LINE_AA)

    for side in (-1, 1):
        limb((0.04 * side, 0), (0.04 * side + 0.12 * side * stride, 0.45), 0.11, trousers)
        limb((0.1 * side, -0.3), (0.15 * side - 0.05 * side * stride, 0), 0.07, coat)
    limb((0, -0.24), (0, -0.05), 0.24, coat)
    limb((0, -0.44), (0, -0.42), 0.12, [190, 145, 120])


def film(lens: Fisheye, path: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Two people cross the frame again and again, while the exposure drifts and the sensor adds noise."""
    people = [(random.random(), speed, tall, random.integers(20, 220, (2, 3)).tolist())
              for speed, tall in ((0.17, 0.5), (-0.29, 0.75))]  # fmt: skip
    for number, (yaw, pitch) in enumerate(path):
        frame, seconds = lens.look(yaw, pitch), number / RATE
        for start, speed, tall, colours in people:
            draw_person(frame, (start + speed * seconds) % 1 * frame.shape[1], tall, colours, np.sin(6 * seconds))
        light = frame * lens.inside[..., None] * np.float32(0.9 + 0.25 * np.sin(0.7 * seconds))
        yield as_bytes(light + 3 * random.standard_normal((*frame.shape[:2], 1), np.float32))


def errors(gallery: Gallery, video: Path, label: str, path: np.ndarray, settings: dict[str, Any]) -> np.ndarray:
    """Degrees for each frame, answered on its own with no filter over time; infinite for a wrong label or none."""
    found = []
    for frame, (yaw, pitch) in zip(read_video(video), path, strict=True):
        match = gallery.recognize(frame.picture, **settings)
        pose = match.pose if match.label == label else None
        found.append(np.hypot((pose["yaw"] - yaw + 180) % 360 - 180, pose["pitch"] - pitch) if pose else np.inf)
    return np.array(found)


def longest_run(wrong: np.ndarray) -> int:
    return max((len(list(run)) for is_wrong, run in groupby(wrong) if is_wrong), default=0)


def report_cost(gallery: Gallery, video: Path) -> None:
    """Each method after one pass to warm it, with decoding; ORB on frames that are already decoded and grey."""
    orb, spent = cv2.ORB_create(), []
    for frame in read_video(video):
        grey = cv2.cvtColor(frame.picture.pixels, cv2.COLOR_RGB2GRAY)
        start = time.perf_counter()
        orb.detectAndCompute(grey, None)
        spent.append(time.perf_counter() - start)
    print(f"\nORB's extraction: {1000 * np.mean(spent):.2f} ms a frame\n")
    print("| method | ms a frame, with decoding | times ORB | frames a second |\n| --- | --- | --- | --- |")
    for name, settings in METHODS.items():
        for _ in range(2):
            start = time.perf_counter()
            for frame in read_video(video):
                gallery.recognize(frame.picture, **settings)
            seconds = (time.perf_counter() - start) / len(spent)
        print(f"| {name} | {1000 * seconds:.2f} | {seconds / np.mean(spent):.2f} | {1 / seconds:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panoramas", type=Path, help="a folder of equirectangular JPEGs, each taught as one place")
    parser.add_argument("--frames", type=int, default=250, help="of each place's video")
    parser.add_argument("--cost", action="store_true", help="also time a frame on one thread, beside ORB")
    options = parser.parse_args()
    files = sorted(options.panoramas.glob("*.jpg"))
    if not files:
        parser.error(f"there is no .jpg file in {options.panoramas}")
    cv2.setNumThreads(1)
    path, random = camera_path(options.frames), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch, Gallery(Path(scratch, "places.gallery")) as gallery:
        videos = {file.stem: Path(scratch, f"{file.stem}.mp4") for file in files}
        for file in files:
            lens = Fisheye(read_rgb(file))
            for yaw, pitch in TAUGHT:
                gallery.teach(lens.look(yaw, pitch), file.stem, pose={"yaw": yaw, "pitch": pitch}, kind="scene")
            with Recording(videos[file.stem]) as recording:
                for number, frame in enumerate(film(lens, path, random)):
                    recording.add(Image.fromarray(frame), number / RATE)
        print(f"{len(gallery)} views of {len(files)} places, {len(files) * options.frames} frames\n")
        print(f"| method | right place | within {TOLERANCE}° | median error | longest run of wrong frames |")
        print("| --- | --- | --- | --- | --- |")
        for name, settings in METHODS.items():
            found = np.array([errors(gallery, video, label, path, settings) for label, video in videos.items()])
            shares = " | ".join(f"{np.mean(right):.1%}" for right in (np.isfinite(found), found <= TOLERANCE))
            print(f"| {name} | {shares} | {np.median(found):.2f}° | {max(map(longest_run, found > TOLERANCE))} |")
        if options.cost:
            with threadpool_limits(1):
                report_cost(gallery, videos[files[0].stem])


if __name__ == "__main__":
    main()
