"""A little of every kind of work on rendered pictures, which makes each kernel compile and stay in the cache."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from viewmatch.archive import Archive
from viewmatch.demo import circuit, part, tour
from viewmatch.demo.rendering import clutter, on_backdrop, paste, render
from viewmatch.drawing.explain import explain
from viewmatch.features.receptive_fields import PAIRS
from viewmatch.features.receptive_fields_filtering import NORMALIZATIONS
from viewmatch.gallery import Gallery
from viewmatch.media.reading import read_picture
from viewmatch.recognition import p_channels, receptive_fields
from viewmatch.recognition.encoding import encode
from viewmatch.recognition.learned.correspondences import correspond
from viewmatch.recognition.learned.extraction import WORDS, Patches
from viewmatch.recognition.proposers.layouts import PACKING


@contextmanager
def _gallery() -> Iterator[Gallery]:
    with tempfile.TemporaryDirectory() as folder, Gallery(Path(folder) / "gallery") as gallery:
        yield gallery


def _teach_objects(gallery: Gallery) -> list[np.ndarray]:
    """Returns pictures to ask about."""
    scene, _ = tour.cluttered_scene()
    for yaw in tour.TAUGHT_YAWS:
        gallery.teach(on_backdrop(render("box", yaw, size=tour.SIDE)), "box", pose={"yaw": yaw}, size=80)
        gallery.teach(render("mug", yaw, size=tour.SIDE), "mug", pose={"yaw": yaw})
    for left in (0, 20):
        gallery.teach(scene, "shelf", box=(left, 240, 300, 240))
    alone = on_backdrop(render("box", 10, size=tour.SIDE))
    return [alone, scene, scene[240:, 10:310], scene[..., 1], clutter(640, 480, 5)]


def first_answer() -> None:
    with _gallery() as gallery:
        gallery.teach(on_backdrop(render("box", 0, size=tour.SIDE)), "box")
        gallery.recognize(on_backdrop(render("box", 10, size=tour.SIDE)))


def objects() -> None:
    with _gallery() as gallery:
        for picture in _teach_objects(gallery):
            match = gallery.recognize(picture)
            explain(read_picture(picture), gallery.picture(match.candidates[0].view), match)


def locating() -> None:
    with _gallery() as gallery:
        for picture in _teach_objects(gallery):
            gallery.locate(picture, camera=(700, 700, 360, 240))
        frames = [clutter(320, 240, 2) for _ in range(8)]
        for number, frame in enumerate(frames):
            paste(frame, render("box" if number < 5 else "jar", 0, size=tour.SIDE), (120 + 4 * number, 120))
        list(gallery.watch(frames, locate=True))


def places() -> None:
    room = clutter(720, 240, 1)
    with _gallery() as gallery:
        for left in range(0, 400, 40):
            gallery.teach(room[:, left : left + 320], "room", pose={"x": left}, kind="scene")
        gallery.teach(room[:, :320] // 2, "dark room", kind="scene")
        list(gallery.watch([room[:, 10:330], room[40:200, 100:300], np.rot90(room[:, :320]), clutter(320, 240, 2)]))


def zones() -> None:
    free, taken = clutter(320, 240, 1), clutter(320, 240, 1)
    paste(taken, render("mug", 0, size=100), (100, 100))
    with _gallery() as gallery:
        for frame, label in ((free, "free"), (taken, "taken")):
            gallery.teach(frame, label, box=(50, 50, 100, 100), zone="bay")
        list(gallery.watch([taken, np.roll(free, 5, axis=1), taken[..., 1]]))


def meshes() -> None:
    with tempfile.TemporaryDirectory() as folder:
        part.find_part(Path(folder))


def inspection() -> None:
    with tempfile.TemporaryDirectory() as folder:
        circuit.inspect_boards(Path(folder))


def archives() -> None:
    with tempfile.TemporaryDirectory() as folder:
        room, archive = clutter(320, 240, 1), Archive(Path(folder, "index"))
        Image.fromarray(room).save(Path(folder, "room.png"))
        archive.index(folder, jobs=1)
        archive.search(room, box=(40, 40, 200, 160))


def papers() -> None:
    picture = clutter(96, 96, 1)
    for filters in PAIRS:
        for normalization in NORMALIZATIONS:
            encode(picture, method="receptive-fields", filters=filters, normalization=normalization)
    with _gallery() as gallery:
        for yaw in (0, 30, 60):
            gallery.teach(render("mug", yaw, size=96), "mug", pose={"yaw": yaw})
        for method, measures in (("p-channels", p_channels.MEASURES), ("receptive-fields", receptive_fields.MEASURES)):
            for measure in measures:
                gallery.recognize(picture, method=method, measure=measure)
        gallery.probability_map(picture)


def large_galleries() -> None:
    """The preselection, which no gallery needs that could be taught in a moment."""
    vectors, preselection = np.ones((1, PACKING.length), np.float32), PACKING.preselection
    preselection.select(vectors, preselection.signature(vectors[0])[None], np.ones(1, np.float32), 1)


def patches() -> None:
    """The kernels of the method `learned`, which need neither its extra nor its weights."""
    blank = Patches(2, 2, np.zeros((WORDS, 4), np.uint64), np.full(4, 0.25, np.float32))
    correspond(blank, blank)


STEPS: tuple[Callable[[], None], ...] = (
    first_answer,
    objects,
    locating,
    places,
    zones,
    meshes,
    inspection,
    archives,
    papers,
    large_galleries,
    patches,
)
