"""Samples of the trials with solid things in real frames, which guard what has been reached."""

from itertools import islice

import numpy as np
import pytest
from trials import box_of, rows, teach

from benchmarks.solids import frames_of, outcomes
from viewmatch.media.video import read_video


@pytest.mark.parametrize(("trial", "step", "f1", "precision"), [("linemod", 10, 0.34, 0.85), ("tabletop", 2, 0.6, 0.8)])
def test_rendered_views_find_their_things_in_real_frames(empty, data, trial, step, f1, precision):
    teach(empty, rows(data / trial, "teach"))
    things, false = outcomes(empty, dict(list(frames_of(data / trial).items())[1::step]))
    hits = sum(hit for _, hit in things)
    assert 2 * hits / (len(things) + hits + len(false)) >= f1
    assert hits / (hits + len(false)) >= precision


def test_a_shaken_car_is_followed_until_the_clip_cuts_to_something_else(empty, data):
    folder = data / "following"
    teach(empty, [row for row in rows(folder, "teach") if row["label"] == "car1"])
    boxes = [box_of(row) for row in rows(folder, "test") if row["label"] == "car1"][:40]
    clips = [islice(read_video(folder / name), count) for name, count in (("car1.mp4", 40), ("tiger.mp4", 12))]
    seen = [one.detections for one in empty.watch((frame.picture for clip in clips for frame in clip), locate=True)]
    assert (
        np.mean([any(one.box.overlap(box) >= 0.5 for one in found) for found, box in zip(seen, boxes, strict=False)])
        > 0.85
    )
    assert not any(seen[45:])
