from dataclasses import replace

import numpy as np
import pytest
from drawn_parts import ARROW, BLUE, BRACKET, RED, WHITE, cover, mapped, placing
from scipy import ndimage

from viewmatch.errors import SourceError
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.results import Detection
from viewmatch.tracking.box_tracker import BoxTracker
from viewmatch.tracking.tracker import Tracker

SKIN, HAND = (205, 150, 120), np.array([(-20, -20), (90, -20), (90, 90), (-20, 90)], float)


def clutter(seed):
    return 128 + 500 * ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(200, 320, 3)), (4, 4, 0.7))


def frame(matrix, backdrop=0, more=(), mark=ARROW):
    pixels = clutter(backdrop)
    thing = [] if matrix is None else [(BRACKET, RED, matrix), (mark, WHITE, matrix @ placing(17, 25, 0, 0.35))]
    for polygon, colour, placed in [*thing, *more]:
        pixels += cover(mapped(placed, polygon), 320, 200)[..., None] * (colour - pixels)
    return Picture(pixels.clip(0, 255).astype(np.uint8))


def detection(matrix):
    points = mapped(matrix, BRACKET)
    box = Box(*points.min(axis=0), *np.ptp(points, axis=0))
    return Detection("part", 0.95, box, {"yaw": 0.0}, 1, 0.0, 1.0, tuple(map(tuple, points[:4])))


def watched(frames, verified, **options):
    """`verified` are the matrices of the first frames, after which no taught view fits."""
    script = {picture: [detection(matrix)] for picture, matrix in zip(frames, verified, strict=False)}
    return list(map(Tracker(lambda picture, **_: script.get(picture, []), **options), frames))


def path(count):
    return [placing(60 + 5 * n, 100 + 25 * np.sin(n / 5), 1.5 * n, 1 + n / 150) for n in range(count)]


@pytest.mark.parametrize("grey", [False, True])
def test_a_thing_that_turns_and_grows_is_followed_under_its_id(grey):
    matrices = path(40)
    frames = [frame(matrix) for matrix in matrices]
    if grey:
        frames = [Picture(one.pixels[..., 1:2].repeat(3, axis=2)) for one in frames]
    for (found,), matrix in zip(watched(frames, matrices[:4]), matrices, strict=True):
        assert found.id == 1
        assert found.box.overlap(detection(matrix).box) > 0.5
    assert found.pose is None
    assert found.angle == pytest.approx(1.5 * 36, abs=20)


def test_one_detection_starts_a_track():
    matrices = path(20)
    for (found,), matrix in zip(watched([frame(one) for one in matrices], matrices[:1]), matrices, strict=True):
        assert found.box.overlap(detection(matrix).box) > 0.5


def test_boxes_are_in_the_pixels_of_the_users_picture():
    matrices, to_user = path(12), np.array([[2, 0, 100], [0, 2, 50], [0, 0, 1]])
    frames = [replace(frame(matrix), scale=2.0, origin=(100.0, 50.0)) for matrix in matrices]
    (found,) = watched(frames, [to_user @ matrix for matrix in matrices[:3]])[-1]
    assert found.box.overlap(detection(to_user @ matrices[-1]).box) > 0.7


@pytest.mark.parametrize("backdrop", [0, 1], ids=["it vanishes", "a cut"])
def test_a_track_ends_when_the_thing_has_gone(backdrop):
    matrices = path(15)
    answers = watched([frame(matrix) for matrix in matrices] + [frame(None, backdrop)] * 20, matrices[:5])
    assert all(answers[:15])
    assert not any(answers[15:])


def test_a_track_does_not_drift_onto_a_hand_that_slowly_covers_it():
    matrices = path(5)
    hands = [(HAND, SKIN, placing(200 - 3 * n, 115)) for n in range(55)]
    answers = watched([frame(one) for one in matrices] + [frame(matrices[-1], more=[hand]) for hand in hands], matrices)
    assert all(answers[:12])
    assert not any(answers[-15:])


def test_a_still_thing_that_is_exchanged_for_a_like_one_is_not_followed():
    here = placing(160, 100, 0, 1.3)
    other = frame(here, more=[(BRACKET, BLUE, here @ placing(20, 25, 0, 0.45))])
    assert not any(watched([frame(here) for _ in range(5)] + [other] * 5, [here] * 5)[5:])


def test_a_detection_on_the_backdrop_that_is_never_verified_again_fades():
    answers = watched([frame(None) for _ in range(60)], [placing(160, 100)])
    assert not any(answers[35:])
    assert all(found.confidence >= 0.8 for shown in answers for found in shown)


def test_the_box_follows_a_change_of_aspect():
    matrices = [placing(100 + 3 * n, 100, 0, 1.4) @ np.diag([1 - n / 90, 1, 1]) for n in range(40)]
    first, last = (detection(matrix).box for matrix in (matrices[0], matrices[-1]))
    tracker = BoxTracker(frame(matrices[0]), first)
    found = [tracker.follow(frame(matrix)) for matrix in matrices[1:]][-1]
    assert found.width / found.height < 0.8 * first.width / first.height
    assert found.overlap(last) > 0.65


def test_a_thing_that_was_out_of_sight_is_found_again_elsewhere():
    matrices = [*path(6), *[None] * 8, *[placing(250, 60, 8, 1.03)] * 12]
    tracker = BoxTracker(frame(matrices[0]), detection(matrices[0]).box)
    boxes = [tracker.follow(frame(matrix)) for matrix in matrices[1:]]
    assert not any(boxes[5:13])
    assert boxes[-1].overlap(detection(matrices[-1]).box) > 0.6


def test_identical_things_that_no_view_fits_keep_their_ids_when_they_cross():
    still, matrices = placing(160, 100), [placing(40 + 6 * n, 108) for n in range(42)]
    in_front = [(BRACKET, RED, still), (ARROW, WHITE, still @ placing(17, 25, 0, 0.35))]
    frames = [frame(matrix, more=in_front) for matrix in matrices]
    first = [replace(detection(matrix), confidence=0.999) for matrix in (still, matrices[0])]
    answers = list(map(Tracker(lambda picture, **_: first * (picture is frames[0])), frames))
    boxes = {found.id: found.box for found in answers[-1]}
    assert boxes[1].overlap(detection(still).box) > 0.6
    assert boxes[2].overlap(detection(matrices[-1]).box) > 0.6


@pytest.mark.parametrize("box", [(0, 0, 320, 200), (318, 198, 50, 50), (5, 5, 1, 1), (0, 90, 320, 2)])
def test_any_box_can_be_followed_into_any_picture(box):
    tracker = BoxTracker(frame(None), box)
    for picture in (frame(None), Picture(np.zeros((200, 320, 3), np.uint8)), Picture(np.ones((3, 5, 3), np.uint8))) * 3:
        found = tracker.follow(picture)
        assert 0 <= tracker.confidence <= 1
        assert found is None or np.isfinite(found).all()


def test_a_box_outside_the_picture_is_refused():
    with pytest.raises(SourceError, match="holds none"):
        BoxTracker(frame(None), (400, 0, 20, 20))
