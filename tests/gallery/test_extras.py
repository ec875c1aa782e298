"""Sizes, marked points, zones and meshes, as the file keeps them."""

import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from thumbnail_method import ThumbnailMatcher, noise

from viewmatch import Box, Gallery, GalleryError, Lesson, UsageError
from viewmatch.gallery import records
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import TAUGHT_SIDE, View, ViewCamera, Zone

MESH = noise(77, 100, 100).tobytes()
FRAME = Picture(noise(78), scale=20)


def teach(gallery, *lessons):
    return [getattr(result, "outcome", type(result)) for result in gallery.teach_many(lessons)]


def camera(distance):
    return ViewCamera(np.eye(3), np.array([0, 0, distance]), 500, (16, 12))


def bay(name, frame_copy=FRAME):
    return Lesson(noise(0), "free", zone=Zone(name, Box(5, 6, 32, 24), (640, 480)), frame_copy=frame_copy)


@pytest.fixture
def source(gallery, monkeypatch):
    """Gives the `ViewSource` that a matcher gets."""
    sources = []
    monkeypatch.setattr(ThumbnailMatcher, "locate", lambda self, *_: sources.append(self.source) or [], raising=False)
    return lambda: gallery.locate(noise(0)) or sources[-1]


def test_a_view_is_still_a_tuple_of_four():
    view = View(1, "card", "object", None, size=85.0)
    number, label, kind, pose = view
    assert view == (number, label, kind, pose) and view.zone is None
    assert view != View(*view) and pickle.loads(pickle.dumps(view)) == view
    assert view._replace(label="pass").size == 85


def test_a_size_and_a_point_stay_until_they_are_corrected(gallery):
    assert teach(gallery, Lesson(noise(0), "card", size=85, point=(3, 4)), Lesson(noise(0), "card")) == [
        "added",
        "unchanged",
    ]
    assert teach(gallery, Lesson(noise(0), "card", size=86)) == ["corrected"]
    gallery.rename("card", "pass")
    assert gallery.views() == [View(1, "pass", "object", None, size=86, point=(3, 4))]


def test_points_and_cameras_follow_the_crop_and_the_reduction(gallery):
    large, box = noise(0, 100, 2 * TAUGHT_SIDE + 10), (10, 20, 2 * TAUGHT_SIDE, 60)
    teach(
        gallery,
        Lesson(large, "card", box=box, point=(30, 50), scale=3),
        Lesson(large, "part", box=box, point=(1, 2, 3), mesh=MESH, camera=camera(9)),
    )
    card, part = gallery.views()
    assert (card.point, part.point) == ((10, 15), (1, 2, 3))
    assert part.camera == (((1, 0, 0), (0, 1, 0), (0, 0, 1)), (0, 0, 9), 250, (3, -4))


def test_zones_share_pixels_labels_and_a_copy_of_the_frame(gallery, path, source):
    lessons = bay("bay 1"), bay("bay 2"), Lesson(noise(0), "floor"), bay("bay 1")
    assert teach(gallery, *lessons) == ["added", "added", "added", "unchanged"]
    first, second = gallery.views("free")
    assert (first.zone, second.zone) == (lessons[0].zone, lessons[1].zone) and first.zone.box.left == 5
    copy = source().frame_copy(first.frame_copy)
    assert np.array_equal(copy.pixels, FRAME.pixels) and copy.scale == 20
    trace = records.pack_picture(FRAME)[40:80]
    gallery.forget_view(first.id)
    assert path.read_bytes().count(trace) == 1
    assert teach(gallery, bay("bay 2", Picture(noise(79)))) == ["corrected"]
    assert trace not in path.read_bytes()


def test_a_mesh_is_kept_once_and_goes_with_its_views(gallery, path, source):
    lessons = [Lesson(noise(0), "ball", mesh=MESH, camera=camera(distance)) for distance in (1, 2, 1)]
    assert teach(gallery, *lessons) == ["added", "added", "unchanged"]
    assert path.read_bytes().count(MESH[:40]) == 1
    assert source().mesh(gallery.views()[0].mesh) == MESH
    assert gallery.forget_view(1) == 2
    assert MESH[:40] not in path.read_bytes()


@pytest.mark.parametrize("script", ["UPDATE attachments SET data = x'00'", "DELETE FROM attachments"])
def test_a_damaged_mesh_is_refused(gallery, path, source, script):
    teach(gallery, Lesson(noise(0), "ball", mesh=MESH, camera=camera(1)))
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    with pytest.raises(GalleryError, match="mesh"):
        source().mesh(gallery.views()[0].mesh)
    with Gallery(path) as again, pytest.raises(GalleryError, match="damaged"):
        again.teach(noise(1), "new")


@pytest.mark.parametrize(
    "wrong",
    [
        {"size": 0},
        {"size": float("nan")},
        {"size": "wide"},
        {"point": (1, 2, 3)},
        {"mesh": MESH},
        {"mesh": MESH, "camera": camera(np.inf)},
        {"frame_copy": FRAME},
        {"zone": Zone(" ", Box(0, 0, 9, 9), (9, 9))},
    ],
)
def test_wrong_extras_are_refused(gallery, wrong):
    assert teach(gallery, Lesson(noise(0), "thing", **wrong)) == [UsageError]
