import numpy as np
import pytest

from viewmatch.tracking.holding import Hold


def shown(frames, seconds=2):
    """A frame a second. "?" is unknown, "|" a gap, and "." in the result no change."""
    hold, result = Hold(seconds), ""
    for time, label in enumerate(frames):
        if label == "|":
            hold.interrupt()
        result += (hold.state or "?") if label != "|" and hold.changes(label.strip("?") or None, time) else "."
    return result


@pytest.mark.parametrize(
    ("frames", "changes"),
    [
        ("aaabbaabbb", "..a......b"),
        ("aaa??a???aaa", "..a.....?..a"),
        ("aaab?b?b", "..a..b.."),
        ("aaabcbcbcbcc", "..a....?...."),
        ("aaab||bbb", "..a.....b"),
        ("????", "..?."),
    ],
)
def test_a_state_changes_when_another_has_lasted(frames, changes):
    assert shown(frames) == changes


def test_without_a_hold_time_every_change_shows():
    assert shown("aab?a", 0) == "a.b?a"


def test_whatever_came_before_a_lasting_state_shows_in_time():
    random = np.random.default_rng(0)
    for _ in range(300):
        *before, last = random.choice(list("abc?"), 20)
        assert shown([*before, *[last] * 3]).replace(".", "")[-1] == last
