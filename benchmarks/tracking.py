"""Following one box beside OpenCV's CSRT: `python -m benchmarks.tracking speed|accuracy [DATA]`.

CSRT comes with opencv-contrib-python-headless, which collides with the other OpenCV wheels. So install it into a folder
of its own, with `pip install --no-deps --target FOLDER`, and name that in PYTHONPATH.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.clips import Clip, filmed
from benchmarks.staging import Stage
from benchmarks.timing import Figure
from viewmatch import Gallery
from viewmatch.media.picture import Box
from viewmatch.media.video import read_video

HAS_CSRT = hasattr(cv2, "TrackerCSRT_create")
NO_CSRT = "CSRT is missing, so nothing is compared with it. benchmarks/tracking.py says how to install it."
QUALITIES = 18, 23, 28
"""x264's constant rate factors."""


def speed(stage: Stage, folder: Path) -> Iterator[Figure]:
    """Every frame of `tracks`, the first of each clip too. The search's thread shares one core with the frames."""
    clips, ours, sift, csrt = list(filmed(stage.data / "tracks")), [], [], []
    with taught(folder / "tracks.gallery", clips) as gallery, one_core():
        list(gallery.watch(clips[0].frames[:40], locate=True))
        for clip in clips:
            watcher = gallery.watcher(locate=True)
            ours += [milliseconds(watcher.push, frame) for frame in clip.frames]
            ours[-1] += milliseconds(watcher.flush)
            sift += [milliseconds(peers.sift_extraction, frame.pixels) for frame in clip.frames[::8]]
            if HAS_CSRT:
                boxes = by_csrt(clip)
                csrt += [milliseconds(next, boxes) for _ in clip.frames[::2]]
    yield Figure("watch --locate on tracks, mean / SIFT's extraction", np.mean(ours), np.mean(sift), 1 / 5)
    yield Figure("watch --locate on tracks, 99th percentile / SIFT's", np.percentile(ours, 99), np.mean(sift), 1)
    if HAS_CSRT:
        yield Figure("watch --locate on tracks, mean / CSRT", np.mean(ours), np.mean(csrt), 1 / 2)
    else:
        print(NO_CSRT, file=sys.stderr)


def accuracy(data: Path, folder: Path) -> None:
    """Each clip's F1, encoded three ways and played backwards. One gallery holds the first boxes of a set."""
    print(f"{'F1':10}{'ours: the encodings, backwards':32}{'mean':>5}{'CSRT':>8}" if HAS_CSRT else NO_CSRT)
    for name in ("following", "tracks"):
        clips, scores = list(filmed(data / name)), []
        for quality in (*QUALITIES, None):
            played = [encoded(clip, quality, folder) if quality else clip.played(-1) for clip in clips]
            with taught(folder / f"{name}-{quality}.gallery", played) as gallery:
                scores.append([(f1(clip, by_us(gallery, clip)), f1(clip, by_csrt(clip))) for clip in played])
        for clip, (ours, csrt) in zip(clips, np.transpose(scores, (1, 2, 0)), strict=True):
            each = "".join(f"{score:8.0f}" for score in ours)
            print(f"{clip.name:10}{each}{ours.mean():5.0f}" + f"{csrt.mean():8.0f}" * HAS_CSRT, flush=True)


def taught(path: Path, clips: list[Clip]) -> Gallery:
    gallery = Gallery(path)
    for clip in clips:
        gallery.teach(clip.frames[0], clip.name, box=clip.boxes[0])
    return gallery


def by_us(gallery: Gallery, clip: Clip) -> Iterator[list[Box | None]]:
    """For each frame, its boxes; None for one with a wrong label."""
    for seen in gallery.watch(clip.frames, locate=True):
        yield [found.box if found.label == clip.name else None for found in seen.detections]


def by_csrt(clip: Clip) -> Iterator[list[Box | None]]:
    if not HAS_CSRT:
        yield from ([] for _ in clip.frames)
        return
    tracker, frames = cv2.TrackerCSRT_create(), (cv2.cvtColor(one.pixels, cv2.COLOR_RGB2BGR) for one in clip.frames)
    tracker.init(next(frames), [round(number) for number in clip.boxes[0]])
    yield [clip.boxes[0]]
    for frame in frames:
        is_held, box = tracker.update(frame)
        yield [Box(*box)] * is_held


def f1(clip: Clip, answers: Iterator[list[Box | None]]) -> float:
    """In percent. A box is right if it overlaps the true one by half."""
    right = counted = 0
    for truth, boxes in zip(clip.boxes, answers, strict=True):
        right += any(truth and box and box.overlap(truth) >= 0.5 for box in boxes)
        counted += len(boxes) + (truth is not None)
    return 200 * right / counted


def encoded(clip: Clip, quality: int, folder: Path) -> Clip:
    with av.open(path := folder / "encoded.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": str(quality), "preset": "veryfast", "threads": "1"})
        stream.height, stream.width, _ = clip.frames[0].pixels.shape
        for frame in clip.frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.pixels, format="rgb24")))
        container.mux(stream.encode())
    return clip._replace(frames=[frame.picture for frame in read_video(path)])


def milliseconds(job, *arguments) -> float:
    began = time.perf_counter()
    job(*arguments)
    return 1000 * (time.perf_counter() - began)


@contextmanager
def one_core() -> Iterator[None]:
    """For this thread and those that it starts. Only Linux can do that."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("speed", "accuracy"))
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        if options.part == "accuracy":
            accuracy(options.data, Path(folder))
        else:
            print(*speed(Stage(options.data, 0), Path(folder)), sep="\n")


if __name__ == "__main__":
    main()
