"""Samples of the trials of places on public data, which guard what has been reached."""

import numpy as np
import pytest
from trials import rows

from viewmatch import Gallery, Lesson


@pytest.fixture
def gallery(tmp_path):
    with Gallery(tmp_path / "places.gallery") as opened:
        yield opened


def walk(gallery, folder, taught):
    """Teaches a stretch of the first walk, and returns the frames of the second."""
    first, second = (sorted((folder / part).iterdir()) for part in ("teach", "test"))
    list(gallery.teach_many(Lesson(first[n], "route", {"position": n}, kind="scene") for n in taught))
    return second


@pytest.mark.parametrize(
    ("name", "stretch", "least"), [("night", 60, 0.85), ("gardens-point", 60, 0.78), ("corridor", 55, 0.66)]
)
def test_a_second_walk_is_placed_along_the_first_and_an_untaught_stretch_is_not(gallery, data, name, stretch, least):
    frames = walk(gallery, data / name, range(stretch))
    poses = {n: gallery.recognize(frames[n]).pose for n in range(0, stretch - 3, 3)}
    assert np.mean([pose is not None and abs(pose["position"] - n) <= 2.5 for n, pose in poses.items()]) >= least
    assert sum(gallery.recognize(frame).label is not None for frame in frames[stretch + 8 : 111 : 3]) <= 1


def test_watching_a_walk_by_night_names_frames_that_alone_are_unknown(gallery, data):
    frames = walk(gallery, data / "night", range(70, 130))[80:122]
    alone, watched = [gallery.recognize(frame) for frame in frames], list(gallery.watch(frames))
    assert sum(seen.label is None for seen in watched) < sum(match.label is None for match in alone)
    assert all(abs(seen.pose["position"] - n) < 5 for n, seen in enumerate(watched, 80) if seen.pose)


def test_buildings_are_known_from_another_standpoint(gallery, data):
    taught = rows(data / "buildings", "teach")[:21]
    list(gallery.teach_many(Lesson(row["path"], row["label"], kind="scene") for row in taught))
    answers = [(gallery.recognize(row["path"]).label, row["label"]) for row in rows(data / "buildings", "test")[:30]]
    assert sum(answer == label for answer, label in answers) >= 13
    assert sum(answer not in (None, label) for answer, label in answers) <= 1


def test_a_door_that_was_taught_by_day_is_known_under_the_cameras_own_lamp(gallery, data):
    folder = data.parent / "cases" / "infrared"
    for state in ("shut", "open"):
        gallery.teach(folder / f"{state}.jpg", state, kind="scene")
    assert gallery.recognize(folder / "query.jpg").label == "shut"
