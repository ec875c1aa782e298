"""Filtering and tracking over time, with a gallery whose answer to each frame is scripted."""

import gc
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from viewmatch.errors import SourceError, UsageError
from viewmatch.gallery.watching import Watcher, changes, watch
from viewmatch.media.frames import Frame, Status
from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.results import Detection, Match
from viewmatch.tracking.searching import DELAY, LONG_WAIT, SHORT_WAIT

METHOD = "p-channels"


class Script:
    """A gallery and its frames. A frame's answer is `answers[index]`; `asked` counts the frames taken so far."""

    def __init__(self, answers, brightness=lambda index: 0):
        self.answers, self.brightness = answers, brightness
        self.asked, self.searched = 0, []

    def frames(self):
        for index in range(len(self.answers)):
            self.asked += 1
            pixels = np.full((8, 8, 3), self.brightness(index), np.uint8)
            pixels[0, 0, :2] = divmod(index, 256)  # A search is answered while later frames are taken.
            yield Frame(Picture(pixels), index, index / 25)

    def zone_states(self, picture, **_):
        return {}

    def recognize(self, picture, **_):
        label, pose = self.answers[self.asked - 1]
        return Match(label, 0.9, pose, ())

    def locate(self, picture, *, near, search, min_confidence, method=None):
        index = int(picture.pixels[0, 0, :2] @ [256, 1])
        present = [found for found in self.answers[index] if found.confidence >= min_confidence]
        if search:
            self.searched.append(index)
            return present
        return [
            new for new in present if any(old.label == new.label and old.box.overlap(new.box) > 0.3 for old in near)
        ]

    def watch(self, **options):
        seen = []
        for observation in watch(self, self.frames(), **options):
            assert observation.frame == len(seen) >= self.asked - 2, "out of order, or more than one frame late"
            seen.append(observation)
        assert len(seen) == len(self.answers)
        return seen


def labels(text):
    seen = Script([(None if letter == "." else letter, None) for letter in text]).watch(method=METHOD)
    return "".join(observation.label or "." for observation in seen)


def poses(values, axis="yaw"):
    seen = Script([("A", {axis: value % 360 if axis == "yaw" else value}) for value in values]).watch(method=METHOD)
    return np.array([observation.pose[axis] for observation in seen])


def turn(angles):
    return (np.asarray(angles) + 180) % 360 - 180


@pytest.mark.parametrize(
    ("own", "shown"),
    [
        ("AAAxAAA", "AAAAAAA"),
        ("AAA.AAA", "AAAAAAA"),
        ("...x...", "......."),
        ("AAABBB", "AAABBB"),
        ("AAABBAAA", "AAABBAAA"),
        ("AAxBB", "AAABB"),
        ("AABxBB", "AAABBB"),
        ("AAxAxAxA", "AAAAAAAA"),
        ("AAxyzBB", "AAA..BB"),
        ("AAAx", "AAAA"),
        ("xAAA", ".AAA"),
        ("AxAA", ".AAA"),
        ("A", "A"),
        ("", ""),
    ],
)
def test_a_lone_frame_never_shows_and_a_change_shows_at_once(own, shown):
    assert labels(own) == shown


def test_any_label_seen_twice_in_a_row_shows_and_none_without_a_second_sighting():
    rng = random.Random(0)
    for _ in range(300):
        own = "".join(rng.choices("AABBC.", k=12))
        for index, label in enumerate(labels(own)):
            if own[index] * 2 in own[max(index - 1, 0) : index + 2]:
                assert label == own[index]
            assert label == "." or own[: index + 2].count(label) >= 2


def test_an_answer_that_agrees_with_the_past_is_not_delayed():
    script = Script([("A", {"yaw": 10.0})] * 6)
    assert [script.asked - seen.frame for seen in watch(script, script.frames(), method=METHOD)] == [2, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("speed", [0, 0.4, -3, 25])
def test_pose_loses_its_jitter_without_lagging_behind_a_pan_through_north(speed):
    truth = speed * np.arange(400.0)
    error = turn(poses(truth + np.random.default_rng(1).normal(0, 1, 400)) - truth)[20:]
    assert error.std() < 0.65
    assert abs(error.mean()) < 0.2


@pytest.mark.parametrize("axis", ["yaw", "position"])
@pytest.mark.parametrize(
    "truth",
    [
        [10] * 20 + [200] * 20,
        [*range(0, 60, 3), *range(60, 0, -3), 0, 0, 0],
        [*[5] * 20, *range(5, 100, 5), *range(300, 340, 2)],
    ],
    ids=["cut", "turning back", "setting off, then a cut"],
)
def test_a_real_change_of_pose_is_followed_at_once(axis, truth):
    assert poses(truth, axis) == pytest.approx(truth, abs=1e-3)


def test_a_swaying_camera_is_followed_closely():
    truth = 40 * np.sin(np.arange(300) / 12)
    assert np.abs(turn(poses(truth) - truth)).max() < 1.5


@pytest.mark.parametrize("slip", [15, -90, 180])
@pytest.mark.parametrize("where", [1, 2, 7, 30, 39])
def test_a_lone_wrong_pose_never_shows(slip, where):
    truth = 340 + 2.0 * np.arange(40)
    own = truth + np.random.default_rng(2).normal(0, 0.2, 40)
    own[where] += slip
    assert np.abs(turn(poses(own) - truth)).max() < 1


def test_a_pan_goes_on_through_a_frame_with_a_wrong_label():
    answers = [("A", {"yaw": (350 + 2.0 * index) % 360}) for index in range(12)]
    expected = [pose for _, pose in answers]
    answers[5] = "x", {"yaw": 123.0}
    assert [seen.pose for seen in Script(answers).watch(method=METHOD)] == expected


def test_axes_may_come_and_go():
    own = [{"yaw": 1.0}, {"yaw": 1.0, "x": 5.0}, None, {"x": 9.0}, {"x": 9.0}]
    assert [seen.pose for seen in Script([("A", pose) for pose in own]).watch(method=METHOD)] == own


def test_news_of_the_source_comes_in_order_and_counts_as_a_change():
    script = Script([("A", None)] * 6)

    def events():
        for frame in script.frames():
            yield frame
            if frame.index == 2:
                yield from (Status("offline", 0.1), Status("online", 0.11))

    seen = changes(watch(script, events(), method=METHOD))
    assert [observation.status or observation.frame for observation in seen] == [0, "offline", "online", 3]


def test_the_last_frame_before_a_failure_is_answered():
    script = Script([("A", None), ("A", None), ("B", None)])

    def cut_short():
        yield from script.frames()
        raise SourceError("cut short")

    seen = []
    with pytest.raises(SourceError):
        seen.extend(watch(script, cut_short(), method=METHOD))
    assert len(seen) == 3


def test_a_capture_loop_may_reuse_its_array():
    script, array = Script([("A", None), ("A", None), ("B", None), ("B", None)]), np.zeros((8, 8, 3), np.uint8)

    def captured():
        for frame in script.frames():
            array[:] = frame.index
            yield array

    assert [seen.picture.pixels.max() for seen in watch(script, captured(), method=METHOD)] == [0, 1, 2, 3]


def test_a_pushed_frame_gets_its_answer_at_once_unless_it_is_in_doubt():
    script = Script([(label, None) for label in "AAAxAABBC"])
    watcher, settled, latest = Watcher(script, method=METHOD), [], ""
    for frame in script.frames():
        settled.append([(seen.frame, seen.time) for seen in watcher.push(frame.picture.pixels, time=100 + frame.index)])
        latest += watcher.latest.label if watcher.latest else "."
    assert settled == [[(n, 100 + n) for n in ns] for ns in ([], [0, 1], [2], [], [3, 4], [5], [], [6, 7], [])]
    assert latest == ".AAAAAABB"
    assert [(seen.frame, seen.label) for seen in watcher.flush()] == [(8, "B")]
    assert watcher.flush() == []


def test_a_picture_that_is_refused_leaves_the_watcher_as_it_was():
    watcher, pixels = Watcher(Script([("A", None)]), method=METHOD), np.zeros((8, 8, 3), np.uint8)
    watcher.push(pixels)
    with pytest.raises(SourceError):
        watcher.push(b"no picture")
    assert [(seen.frame, seen.label) for seen in watcher.push(pixels)] == [(0, "A"), (1, "A")]


def test_frames_pushed_from_several_threads_are_each_answered_once():
    class Slow(Script):
        def recognize(self, picture, **_):
            time.sleep(0.001)
            return super().recognize(picture)

    watcher = Watcher(Slow([("A", None)]), method=METHOD)
    with ThreadPoolExecutor(4) as pool:
        settled = list(pool.map(watcher.push, np.zeros((40, 8, 8, 3), np.uint8)))
    assert sorted(seen.frame for some in settled for seen in some) == list(range(40))


def thing(left, top=0, label="mug", pose=None):
    """It lies beyond the scripted picture, so that only the script can find it."""
    top += 100
    corners = ((left, top), (left + 40, top), (left + 40, top + 40), (left, top + 40))
    return Detection(label, 0.9, Box(left, top, 40, 40), pose, 1, 0.0, 1.0, corners)


def ids(script, **options):
    return [[found.id for found in seen.detections] for seen in script.watch(locate=True, **options)]


def test_like_objects_keep_their_ids_while_one_passes_behind_the_other():
    frames = [[thing(6 * index), thing(300 - 4 * index, 5)] for index in range(60)]
    for present in frames:
        if present[0].box.overlap(present[1].box) > 0.3:
            del present[1]
    seen = Script(frames).watch(locate=True)
    assert {(found.box.top, found.id) for observation in seen for found in observation.detections} == {
        (100, 1),
        (105, 2),
    }
    assert len(seen[-1].detections) == 2


@pytest.mark.parametrize(("hidden", "last_id"), [(3, 1), (15, 1), (60, 2)])
def test_an_id_outlasts_a_short_miss_only(hidden, last_id):
    shown = ids(Script([[] if 10 <= index < 10 + hidden else [thing(3 * index)] for index in range(100)]))
    assert [key for key, _ in groupby(shown)] == [[1], [], [last_id]]


def test_a_single_miss_is_bridged_and_a_single_find_never_shows():
    frames = [[thing(4 * index)] for index in range(10)]
    frames[5] = [thing(200, label="jar")]
    seen = Script(frames).watch(locate=True)
    assert [[(found.label, found.box.left) for found in each.detections] for each in seen] == [
        [("mug", 4 * index)] for index in range(10)
    ]


def test_the_id_of_a_tall_thing_does_not_jump_to_its_neighbour():
    bottle, neighbour = (replace(thing(0), box=Box(left, 100, 60, 200)) for left in (0, 220))
    shown = ids(Script([[bottle]] * 5 + [[neighbour]] * 25))
    assert [key for key, _ in groupby(shown)] == [[1], [], [2]]


def test_no_object_shows_below_the_threshold():
    frames = [[replace(thing(0), confidence=confidence)] for confidence in [0.9] * 4 + [0.6] * 4 + [0.3] * 4]
    assert ids(Script(frames)) == [[1]] * 4 + [[]] * 8
    assert ids(Script(frames), min_confidence=0.5) == [[1]] * 8 + [[]] * 4


def test_a_cut_is_searched_at_once_and_answered_a_few_frames_later():
    shown = ids(Script([[]] * 17 + [[thing(0)]] * 10, brightness=lambda index: 200 * (index >= 17)))
    assert shown == [[]] * (17 + DELAY) + [[1]] * (10 - DELAY)


def test_an_object_that_appears_beside_a_followed_one_is_found_soon():
    assert ids(Script([[thing(0)]] + [[thing(0), thing(200)]] * (LONG_WAIT + DELAY + 1)))[-2:] == [[1, 2]] * 2


def test_answers_do_not_depend_on_how_long_a_search_takes():
    class Slow(Script):
        def locate(self, picture, *, search, **options):
            time.sleep(0.1 * search)
            return super().locate(picture, search=search, **options)

    frames = [[thing(0)] * (index > 3) + [thing(200)] * (index > 14) for index in range(50)]
    assert ids(Slow(frames)) == ids(Script(frames))
    assert ids(Script(frames))[-1] == [1, 2]


def test_frames_are_answered_while_a_search_runs():
    searching = threading.Event()

    class Stuck(Script):
        def locate(self, picture, *, search, **options):
            assert not (search and self.searched) or searching.wait(10)
            return super().locate(picture, search=search, **options)

    script = Stuck([[thing(0)]] * 40)
    for seen in watch(script, script.frames(), locate=True):
        if seen.frame == LONG_WAIT + DELAY - 1:
            assert script.searched == [0]
            searching.set()
    assert script.searched == [0, LONG_WAIT]


def test_no_id_is_given_twice_after_a_gap():
    script = Script([[thing(0)]] * 6)
    frames = list(script.frames())
    seen = watch(script, [*frames[:3], Status("offline", 0.1), *frames[3:]], locate=True)
    assert [one.detections[0].id for one in seen if not one.status] == [1, 1, 1, 2, 2, 2]


def test_few_frames_are_searched_whatever_the_video_shows():
    rng = random.Random(3)
    still = Script([[thing(0)]] * 600)
    wild = Script([[thing(rng.randrange(2000))] for _ in range(600)], brightness=lambda index: index % 2 * 255)
    for script, most in ((still, 600 / LONG_WAIT + 1), (wild, 600 / SHORT_WAIT + 1)):
        ids(script)
        assert len(script.searched) <= most


def test_a_tracked_object_has_a_steady_pose():
    yaws = [30.0] * 8 + [200.0] + [30.0] * 8
    seen = Script([[thing(0, pose={"yaw": yaw})] for yaw in yaws]).watch(locate=True)
    assert {each.detections[0].pose["yaw"] for each in seen} == {30}


def test_only_the_default_method_locates():
    with pytest.raises(UsageError, match="can locate"):
        watch(Script([]), [], locate=True, method=METHOD)


def test_tracking_forgets_the_objects_that_have_gone():
    script = Script([[thing(0, label=f"thing {index // 40}", pose={"yaw": 1.0})] for index in range(1200)])
    script.searched = type("Unrecorded", (), {"append": lambda *_: None})()
    blocks = []
    for seen in watch(script, script.frames(), locate=True):
        if seen.frame in (230, 1190):
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    assert seen.detections[0].id == 30
    assert blocks[1] - blocks[0] < 200
