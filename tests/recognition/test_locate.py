import numpy as np
import pytest
from PIL import Image

from benchmarks.locating import cluttered_frames, f1
from benchmarks.staging import Stage
from viewmatch import Box, Gallery, Lesson
from viewmatch.demo.rendering import clutter, on_backdrop, paste, render
from viewmatch.media.video import read_video
from viewmatch.recognition.decision import calibrated
from viewmatch.recognition.rejections import REASONS


def staged(*placed, size=(640, 480), seed=1):
    """A frame with (name, yaw, centre, scale, angle) objects, and their labels and boxes."""
    frame = clutter(*size, seed)
    return frame, [(name, paste(frame, render(name, yaw), *where)) for name, yaw, *where in placed]


def assert_found(found, expected):
    assert sorted(detection.label for detection in found) == sorted(label for label, _ in expected)
    for label, box in expected:
        assert max(detection.box.overlap(box) for detection in found if detection.label == label) > 0.7


SCENES = {
    "several": [("mug", 40, (120, 130), 1, 0), ("jar", 100, (420, 150), 1.4, 70), ("duck", 10, (300, 370), 0.8, 200)],
    "copies": [("can", 20 * n, (80 + 120 * n, 130 + 200 * (n % 2)), 1, 40 * n) for n in range(5)],
    "touching": [("can", 0, (250, 240), 1.2, 0), ("can", 0, (335, 240), 1.2, 0), ("mug", 30, (445, 250), 1.1, 0)],
    "partly out of the frame": [("jar", 10, (22, 240), 1.3, 0), ("box", 10, (400, 440), 1.3, 0)],
    "small": [("box", 20, (200, 200), 0.42, 30), ("duck", 60, (500, 300), 0.42, 0)],
    "the whole frame": [("mug", 20, (320, 240), 3.8, 0)],
    "two faces of one box": [("box", 320, (300, 240), 1.5, 0)],
}


@pytest.mark.parametrize("scene", SCENES)
def test_every_taught_object_is_found_once(things, scene):
    frame, expected = staged(*SCENES[scene])
    assert_found(things.locate(frame), expected)


@pytest.mark.parametrize("seed", range(4))
def test_a_stranger_and_clutter_give_nothing(things, seed):
    assert things.locate(staged(("teapot", 90 * seed, (300, 200), 1.3, 0), seed=seed)[0]) == []


def test_a_partly_hidden_object_has_its_whole_box_its_angle_and_its_pose(things):
    frame, expected = staged(("box", 20, (300, 240), 1.4, 50))
    frame[160:230, 220:290] = (20, 160, 60)
    assert_found(found := things.locate(frame), expected)
    assert (found[0].angle, 100 * found[0].scale) == pytest.approx((50, 140), abs=8)
    assert found[0].pose["yaw"] == pytest.approx(20, abs=15), "within half the step between the taught views"


def test_small_and_large_objects_are_found_in_a_phone_photo(things, tmp_path):
    frame, expected = staged(("box", 0, (3500, 400), 0.5, 0), ("mug", 30, (1200, 1800), 9, 0), size=(4000, 3000))
    Image.fromarray(frame).save(tmp_path / "photo.jpg", quality=92)
    assert_found(things.locate(tmp_path / "photo.jpg"), expected)


def test_boxes_are_in_pixels_of_the_whole_picture_when_only_a_region_is_searched(things):
    frame, expected = staged(*SCENES["several"])
    assert_found(things.locate(frame, box=(280, 20, 340, 260)), expected[1:2])


@pytest.mark.parametrize("way", ["cut-out", "plain backdrop", "box in a photo", "tight crop"])
def test_an_object_is_found_however_it_was_taught(empty, way):
    photo, [(_, box)] = staged(("jar", 0, (200, 200), 1.2, 0), seed=7)
    left, top, width, height = map(int, box)
    pictures = {"cut-out": render("jar", 0), "plain backdrop": on_backdrop(render("jar", 0)), "box in a photo": photo}
    picture = pictures.get(way, photo[top : top + height, left : left + width])
    empty.teach(picture, "jar", box=box if picture is photo else None)
    frame, expected = staged(("jar", 5, (420, 250), 0.9, 90), ("can", 0, (120, 200), 1, 0))
    assert_found(empty.locate(frame), expected[:1])


def test_known_objects_are_followed_without_a_search_and_nothing_new_is_seen(things):
    before = things.locate(staged(("mug", 40, (120, 130), 1, 0))[0])
    frame, expected = staged(("mug", 50, (128, 135), 1.03, 4), ("jar", 0, (420, 250), 1, 0))
    assert_found(things.locate(frame, near=before, search=False), expected[:1])
    assert_found(things.locate(frame, near=before), expected)
    assert things.locate(frame, search=False) == []


def test_real_objects_are_found_turned_and_partly_hidden(empty, data):
    stage, known = Stage(data, 2), range(3, 101, 5)
    list(empty.teach_many(Lesson(stage.cut_out(n, yaw), f"obj{n}") for n in known for yaw in range(0, 360, 30)))
    assert f1(empty, cluttered_frames(stage, known, 30, hidden=0.2)) > 77


def test_two_grey_crops_find_the_three_boxes_of_a_real_scene(empty, data):
    for label in ("38", "39"):
        empty.teach(data / "scenes" / f"{label}.bmp", label)
    expected = [("38", Box(105, 55, 260, 230)), ("38", Box(358, 250, 265, 228)), ("39", Box(65, 285, 295, 180))]
    assert_found(empty.locate(data / "scenes" / "multi-scene.jpg"), expected)


def test_one_bottle_taught_by_a_box_finds_all_three_through_a_real_clip(empty, data):
    frames = [frame.picture for frame in read_video(data / "videos" / "bottle-detection.mp4", stop=150)]
    empty.teach(frames[0], "bottle", box=(283, 105, 66, 212))
    seen = [observation.detections for observation in empty.watch(frames, locate=True)]
    assert np.mean([len(detections) == 3 for detections in seen]) > 0.85
    assert len({detection.id for detections in seen for detection in detections}) == 3


def test_the_pose_in_clutter_lies_between_the_taught_views_and_the_reported_view_is_beside_it(things):
    random, errors = np.random.default_rng(0), []
    for seed in range(8):
        yaws = {name: 30 * random.integers(12) + random.integers(8, 23) for name in ("mug", "jar", "can", "duck")}
        places = [((160 + 320 * (n % 2), 120 + 240 * (n // 2)), 1.2, random.uniform(0, 360)) for n in range(4)]
        frame, _ = staged(*((*thing, *place) for thing, place in zip(yaws.items(), places, strict=True)), seed=seed)
        for found in things.locate(frame):
            taught = next(view.pose["yaw"] for view in things.views(found.label) if view.id == found.view)
            assert abs((found.pose["yaw"] - taught + 180) % 360 - 180) <= 20
            errors.append(abs((found.pose["yaw"] - yaws[found.label] + 180) % 360 - 180))
    assert len(errors) >= 30
    assert np.median(errors) < 5, "the nearest taught view is at least 8 degrees off"


@pytest.mark.parametrize("colour", [(30, 170, 60), (150, 150, 150)])
def test_a_plain_part_is_found_on_a_plain_surface_at_any_angle(tmp_path, colour):
    part = np.full((160, 160, 4), (*colour, 0), np.uint8)
    part[20:140, 30:65, 3] = part[105:140, 30:130, 3] = 255
    with Gallery(tmp_path / "parts.gallery") as gallery:
        gallery.teach(on_backdrop(part), "bracket")
        for turn in range(6):
            frame = np.full((480, 640, 3), (40, 235)[turn % 2], np.uint8)
            box = paste(frame, part, (200 + 40 * turn, 240), 0.7 + 0.15 * turn, 67 * turn)
            assert_found(gallery.locate(frame), [("bracket", box)])


def test_nine_copies_that_all_show_one_side_are_found(things):
    places = [(120 + 240 * (n % 3), 100 + 190 * (n // 3)) for n in range(9)]
    frame, expected = staged(*(("box", 0, place, 1.1, 40 * n) for n, place in enumerate(places)), size=(720, 576))
    assert_found(things.locate(frame), expected)


def test_a_thing_from_a_tight_box_is_boxed_tightly_when_it_has_turned(empty):
    bar = np.full((140, 140, 4), (200, 40, 30, 0), np.uint8)
    bar[50:90, 10:130, 3], bar[50:90, 70:130, :3] = 255, (30, 60, 200)
    photo = (0.3 * clutter(320, 240, 3) + 110).astype(np.uint8)
    empty.teach(photo, "bar", box=paste(photo, bar, (160, 120), 1, 45))
    frame = (0.3 * clutter(480, 360, 4) + 110).astype(np.uint8)
    assert_found(empty.locate(frame), [])
    box = paste(frame, bar, (300, 200), 1.1, 0)
    assert_found(empty.locate(frame), [("bar", box)])


@pytest.mark.parametrize("seed", range(4))
def test_one_view_in_a_loose_box_does_not_find_its_empty_place(empty, seed):
    photo, _ = staged(("duck", 30 * seed, (320, 240), 1.1, 0), seed=seed)
    empty.teach(photo, "duck", box=(220, 140, 200, 200))
    assert [found.label for found in empty.locate(photo)] == ["duck"]
    assert empty.locate(clutter(640, 480, seed)) == []


def test_rejected_candidates_come_with_their_reasons_and_are_not_what_was_found(things):
    frame, [(_, mug), (_, jar)] = staged(("mug", 40, (120, 130), 1, 0), ("jar", 100, (420, 250), 1.4, 90))
    found, ((turned, reason), *others) = things.explain(frame, angles=(-20, 20))
    assert found == things.locate(frame, angles=(-20, 20))
    assert (turned.label, reason) == ("jar", "its angle or size was not asked for")
    assert turned.box.overlap(jar) > 0.7
    assert all(one.box.overlap(mug) < 0.5 and one.confidence < 0.8 for one, _ in others)
    strict = things.explain(frame, min_confidence=1, top=2).rejections
    assert sorted(one.label for one, _ in strict) == ["jar", "mug"]
    assert {one.label for one, _ in things.explain(frame, min_confidence=1, labels="mug").rejections} == {"mug"}


def test_a_print_in_other_colours_is_rejected(empty):
    empty.teach(render("can", 0), "can")
    frame = np.full((300, 400, 3), 90, np.uint8)
    paste(frame, render("can", 0)[..., [1, 2, 0, 3]], (200, 150), 1.3)
    assert empty.locate(frame) == []
    assert empty.explain(frame).rejections[0].reason in ("its colours differ", "its print differs")


def test_every_term_of_the_decision_has_a_reason():
    assert dict(calibrated("locate").typical).keys() == REASONS.keys()
