from dataclasses import replace

import numpy as np
import pytest
from drawn_parts import ARROW, BLUE, BRACKET, RED, WHITE, cover, mapped, placing
from scipy import ndimage

from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.results import Detection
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
    script = [[detection(matrix)] for matrix in verified] + [[]] * len(frames)
    tracker = Tracker(lambda picture, **_: script[len(answers)], **options)
    answers = []
    for number, picture in enumerate(frames):
        answers.append(tracker(picture, number))
    return answers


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
    assert not any(watched([frame(here)] * 5 + [other] * 5, [here] * 5)[5:])


def test_a_brief_detection_is_followed_only_briefly():
    here = placing(160, 100)
    assert sum(map(len, watched([frame(here)] * 30, [here]))) == 1
    assert sum(map(len, watched([frame(here)] * 30, [here] * 2))) == 17
