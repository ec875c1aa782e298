"""Encoding, recognising and locating on one thread, and a folder on two, each beside its peer."""

import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

import viewmatch
from benchmarks import peers, serving
from benchmarks.calibration.photographs import boxed_frames, photographs, taught_views
from benchmarks.locating import cluttered_frames
from benchmarks.opencv_fields import dxdy_histogram
from benchmarks.staging import Stage
from benchmarks.timing import Figure, side_by_side
from benchmarks.workloads import YAWS, coil_lessons, moving_objects, recoloured, taught, varied_frames
from viewmatch.batch import recognize_many
from viewmatch.gallery.lessons import Lesson

KINDS_OF_FRAMES = {"things in clutter": None, "clear pictures": 1, "untaught shop photos": None, "bare places": None}
"""Those of `varied_frames`, each with its target."""


def encoding(stage: Stage, folder: Path) -> Iterator[Figure]:
    channels, histogram, fields, filtered = np.median(
        side_by_side(
            [frame for number, frame in enumerate(varied_frames(stage, 40)) if number % 4 != 1],  # The textured ones.
            lambda frame: viewmatch.encode(frame, method="p-channels"),
            peers.hue_saturation_histogram,
            lambda frame: viewmatch.encode(frame, method="receptive-fields", filters="DxDy"),
            dxdy_histogram,
        ),
        axis=1,
    )
    yield Figure("encode, P-channels / HSV and calcHist", channels, histogram, 1)
    yield Figure("encode, DxDy / OpenCV's filters and calcHist", fields, filtered, 1)


def recognizing(stage: Stage, folder: Path) -> Iterator[Figure]:
    frames, lessons = varied_frames(stage, 120), coil_lessons(stage)
    with taught(folder / "coil.gallery", lessons) as gallery:
        ours, published, orb = side_by_side(
            frames, gallery.recognize, lambda frame: gallery.recognize(frame, method="p-channels"), peers.orb_extraction
        )
        yield Figure("recognize, 1,200 views, median / ORB's extraction", np.median(ours), np.median(orb), 4)
        for kind, (name, limit) in enumerate(KINDS_OF_FRAMES.items()):
            yield Figure(f"the same for {name}", np.median(ours[kind::4]), np.median(orb[kind::4]), limit)
        yield Figure("recognize with p-channels / ORB's extraction", np.median(published), np.median(orb), 1)


def photographed(stage: Stage, folder: Path) -> Iterator[Figure]:
    """On real photographs, unknown things included, from decoded pixels to the answer."""
    times = []
    for name in ("dvds", "paintings", "beers", "buildings", "storeys"):
        views, asked = photographs(stage.data / name)
        frames, pictures = [picture.pixels for _, picture in asked], [picture.pixels for _, picture in views]
        kind = "scene" if name in ("buildings", "storeys") else "object"
        with taught(folder / f"{name}.gallery", (Lesson(view, label, kind=kind) for label, view in views)) as gallery:
            times.append(side_by_side(frames, gallery.recognize, peers.orb_extraction, rounds=1))
            yield Figure(f"recognize on {name}, mean / ORB's extraction", *times[-1].mean(axis=1), None)
            if name == "dvds":
                whole = {"SIFT with FLANN and a homography": peers.SiftWithHomography(pictures)}
                if find_spec("transformers"):
                    whole["DINOv2-small"] = peers.Dinov2(pictures)
                ours, *others = side_by_side(
                    frames[::8], gallery.recognize, *whole.values(), rounds=1, warm_up=frames[:1]
                )
                for peer, other in zip(whole, others, strict=True):
                    yield Figure(f"recognize on {name}, mean / {peer}", ours.mean(), other.mean(), 1 / 10)
    ours, orb = np.hstack(times)
    yield Figure("recognize on all five, mean / ORB's extraction", ours.mean(), orb.mean(), 3)
    yield Figure("the same, 95th percentile / ORB's mean", np.quantile(ours, 0.95), orb.mean(), 8)


def frames_located(stage: Stage, folder: Path) -> Iterator[Figure]:
    times = {}
    for name in ("tabletop", "pills", "shelves", "boards", "linemod"):
        frames = [frame.picture.pixels for frame in boxed_frames(stage.data / name)]
        lessons = (Lesson(view, label) for label, view in taught_views(stage.data / name))
        with taught(folder / f"{name}.gallery", lessons) as gallery:
            times[name] = side_by_side(
                frames[:: len(frames) // 10 or 1], gallery.locate, peers.sift_extraction, rounds=1
            )
    yield Figure("locate on linemod, mean / SIFT's extraction", *times.pop("linemod").mean(axis=1), 1)
    yield Figure(
        "locate on four other sets, mean / SIFT's extraction", *np.hstack(list(times.values())).mean(axis=1), 1 / 2
    )


def locating(stage: Stage, folder: Path) -> Iterator[Figure]:
    def lessons(numbers: range, variant: int) -> Iterator[Lesson]:
        for number, yaw in ((number, yaw) for number in numbers for yaw in YAWS):
            rgba = stage.cut_out(number, yaw)
            shown = np.dstack([recoloured(rgba, variant), rgba[:, ::-1, 3]]) if variant else rgba
            yield Lesson(shown, f"obj{number}-{variant}", {"yaw": yaw})

    frames = [frame.picture.pixels for frame in cluttered_frames(stage, range(1, 21), 30, hidden=0)]
    with (
        taught(folder / "few.gallery", lessons(range(1, 21), 0)) as few,
        taught(folder / "many.gallery", [*lessons(range(1, 101), 0), *lessons(range(1, 101), 1)]) as many,
    ):
        ours, more, sift = np.median(
            side_by_side(frames, few.locate, many.locate, peers.sift_extraction, rounds=1), axis=1
        )
        yield Figure("locate, 240 views / SIFT's extraction", ours, sift, 1 / 2)
        yield Figure("locate, 2,400 views / 240 views", more, ours, 3)
        clip = moving_objects(stage, (1, 7, 14, 50), 120)
        watching, sift = side_by_side(
            [clip],
            lambda clip: list(few.watch(clip, locate=True)),
            lambda clip: list(map(peers.sift_extraction, clip[::4])),
            rounds=1,
        )[:, 0]
        yield Figure("watch --locate, mean / SIFT's extraction", watching / len(clip), sift / len(clip[::4]), 1 / 4)


def one_frame(stage: Stage, folder: Path) -> Iterator[Figure]:
    """The delay of one answer, with a second core to help."""
    frames = [frame.picture.pixels for frame in cluttered_frames(stage, range(1, 21), 20, hidden=0)]
    with taught(folder / "coil.gallery", coil_lessons(stage, range(1, 21))) as gallery:
        for question in (gallery.locate, gallery.recognize):
            helped = viewmatch.using_cores(2)(question)  # As a decorator, it starts its thread anew for each frame.
            two, one = np.median(side_by_side(frames, helped, question, rounds=2), axis=1)
            yield Figure(f"{question.__name__} on two cores / on one", two, one, None)


def two_cores(stage: Stage, folder: Path) -> Iterator[Figure]:
    (folder / "photos").mkdir()
    for number, frame in enumerate(varied_frames(stage, 200)):
        Image.fromarray(frame).save(folder / "photos" / f"{number}.jpg", quality=90)
    with taught(folder / "coil.gallery", coil_lessons(stage)) as gallery:

        def rate(jobs: int) -> float:
            began = time.perf_counter()
            return sum(1 for _ in recognize_many(gallery, [folder / "photos"] * 5, jobs=jobs)) / (
                time.perf_counter() - began
            )

        one, two = rate(1), rate(2)
    yield Figure("1,000 JPEGs, two cores / one", two, one, 1.7, "/s", at_least=True)


def served(stage: Stage, folder: Path) -> Iterator[Figure]:
    found = serving.measure()
    yield Figure(
        "served to 16 clients / in-process",
        found["served_per_second"],
        found["in_process_per_second"],
        serving.TARGET,
        "/s",
        at_least=True,
    )
    yield Figure("errors and lost views meanwhile", found["errors"] + found["lost_views"], 1, 0, "")
