import numpy as np
import pytest

from viewmatch.errors import UsageError
from viewmatch.media.labels import clean_label
from viewmatch.media.poses import clean_pose, difference


def test_labels_that_differ_only_in_normalisation_are_one():
    assert clean_label(" cafe\u0301 ") == clean_label("caf\u00e9") == "caf\u00e9"
    assert clean_label("red\u00a0mug") == "red mug"


@pytest.mark.parametrize("label", ["../x", "=1+1", "<b>", "می\u200cخواهم", "x" * 200, "0"])
def test_any_line_of_text_is_a_label(label):
    assert clean_label(label) == label


@pytest.mark.parametrize("label", ["", "  ", "x" * 201, "a\nb", "\x1b[2J", "a\0", "\udcff", 7, None])
def test_what_cannot_be_a_label_is_refused(label):
    with pytest.raises(UsageError):
        clean_label(label)


@pytest.mark.parametrize(
    "label", ["\u200b", "\u2060 \ufeff", "\u3164", "\u2800\u2800", "\ufe0f", "\xad", "\u200e\u3000\u200f"]
)
def test_a_label_that_cannot_be_seen_is_refused(label):
    with pytest.raises(UsageError, match="invisible"):
        clean_label(label)
    assert clean_label(f"a{label}b") == f"a{label}b"


def test_a_pose_becomes_plain_floats_under_lower_case_names():
    pose = clean_pose({" Yaw": np.float32(30), "tilt": 2})
    assert pose == {"yaw": 30, "tilt": 2}
    assert {type(value) for value in pose.values()} == {float}
    assert clean_pose({}) is None


@pytest.mark.parametrize(
    "pose",
    [
        {"yaw": np.nan},
        {"x": 1e300},
        {"yaw": "left"},
        {"": 1},
        {1: 1},
        {"a": 1, "A": 2},
        30,
        dict.fromkeys("abcdefghijklmnopq", 0),
    ],
)
def test_what_cannot_be_a_pose_is_refused(pose):
    with pytest.raises(UsageError):
        clean_pose(pose)


def test_only_yaw_and_roll_wrap():
    assert [difference(axis, 355, 5) for axis in ("yaw", "roll", "pitch", "x")] == [10, 10, 350, 350]
