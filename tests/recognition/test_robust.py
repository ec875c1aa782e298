import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks.staging import Stage, as_bytes, in_grey
from viewmatch import Lesson
from viewmatch.demo.rendering import clutter, on_backdrop, paste, render
from viewmatch.media.poses import difference
from viewmatch.media.reading import read_picture
from viewmatch.recognition.robust import Robust

TAUGHT = ("mug", "jar", "box", "can", "duck")


def shot(name, yaw=40, scale=1, angle=0, centre=(80, 80), backdrop=None):
    frame = np.full((160, 160, 3), (226, 228, 232), np.uint8) if backdrop is None else backdrop
    paste(frame, render(name, yaw), centre, scale, angle)
    return frame


def hidden(name):
    frame = shot(name)
    frame[30:80, 30:80] = clutter(50, 50, 0)
    return frame


CHANGES = {
    "as taught": shot,
    "dim": lambda name: as_bytes(shot(name) * 0.45),
    "tinted": lambda name: as_bytes(shot(name) * (0.75, 0.87, 1)),
    "noisy": lambda name: as_bytes(shot(name) + np.random.default_rng(0).normal(0, 9, (160, 160, 3))),
    "hidden": hidden,
    "cluttered": lambda name: shot(name, scale=1.15, backdrop=clutter(160, 160, 2)),
    "small in a corner": lambda name: shot(name, centre=(500, 100), backdrop=np.full((480, 640, 3), 40, np.uint8)),
    "turned": lambda name: shot(name, angle=115),
    "turned in clutter": lambda name: shot(name, angle=200, centre=(86, 74), backdrop=clutter(160, 160, 5)),
    "stretched": lambda name: np.array(Image.fromarray(shot(name)).resize((720, 576))),
    "grey": lambda name: in_grey(shot(name, 35)),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", TAUGHT)
def test_a_taught_thing_is_named_however_it_is_shown(things, name, change):
    match = things.recognize(CHANGES[change](name))
    assert match.candidates[0].label == name
    # With little print and a quarter hidden, a thing cannot be told from an untaught look-alike.
    assert match.confidence > 0.75 or (change, name) in {("hidden", "mug"), ("hidden", "duck")}


@pytest.mark.parametrize("change", CHANGES)
def test_a_stranger_is_unknown_and_still_has_candidates(things, change):
    match = things.recognize(CHANGES[change]("teapot"), top=3)
    assert (match.label, match.pose) == (None, None)
    assert len({candidate.label for candidate in match.candidates}) == 3
    assert [c.score for c in match.candidates] == sorted((c.score for c in match.candidates), reverse=True)


NOTHING = {
    "black": np.zeros((120, 160, 3), np.uint8),
    "white": np.full((120, 160, 3), 255, np.uint8),
    "backdrop": np.full((160, 160, 3), (226, 228, 232), np.uint8),
    "yellow": np.full((160, 160, 3), (240, 200, 30), np.uint8),
    "yellow noise": as_bytes(np.random.default_rng(0).normal((240, 200, 30), 12, (160, 160, 3))),
    "noise": np.random.default_rng(0).integers(256, size=(120, 160, 3), dtype=np.uint8),
    "grey noise": np.random.default_rng(0).integers(256, size=(120, 160), dtype=np.uint8),
    "ramp": np.tile(np.arange(256, dtype=np.uint8), (200, 1)),
    "clutter": clutter(320, 240, 9),
    "sliver": clutter(3000, 8, 1),
}


@pytest.mark.parametrize("frame", NOTHING)
@pytest.mark.parametrize("taught", ["cut out", "in clutter", "the frame itself"])
def test_a_frame_without_the_thing_is_unknown_to_a_gallery_of_one_view(empty, taught, frame):
    photo = {"cut out": render("duck", 0), "in clutter": shot("duck", backdrop=clutter(160, 160, 2))}.get(taught)
    empty.teach(NOTHING["backdrop"] if photo is None else photo, "duck")
    match = empty.recognize(NOTHING[frame])
    assert match.label is None
    json.dumps(match.to_json(), allow_nan=False)
    assert empty.locate(NOTHING[frame]) == []


def test_a_plain_part_is_known_by_its_outline_and_not_by_its_colour_alone(empty):
    def part(corners):
        image = Image.new("RGBA", (160, 160))
        ImageDraw.Draw(image).regular_polygon((80, 80, 68), corners, fill=(200, 30, 30))
        return np.array(image)

    empty.teach(on_backdrop(part(60)), "disc")
    empty.teach(on_backdrop(part(3)), "triangle")
    for corners, label in ((60, "disc"), (3, "triangle"), (4, None)):
        near, far = np.full((160, 160, 3), 60, np.uint8), clutter(480, 360, 1)
        paste(near, part(corners), (80, 80), 0.95, 20)
        paste(far, part(corners), (200, 170), 1.3, 20)
        assert empty.recognize(near).label == label
        assert [found.label for found in empty.locate(far)] == [label] * bool(label)


def test_a_view_that_was_taught_in_grey_is_found_in_colour(empty):
    for name in TAUGHT:
        empty.teach(in_grey(shot(name, 30)), name)
    for yaw in (33, 35, 40):
        assert [empty.recognize(shot(name, yaw)).label for name in TAUGHT] == list(TAUGHT)


def test_before_one_busy_backdrop_only_the_thing_counts(empty):
    def photo(name, yaw):
        return shot(name, yaw, centre=(110, 90), backdrop=clutter(220, 180, 4))

    for name in ("mug", "box"):
        for yaw in (0, 30, 60):
            empty.teach(photo(name, yaw), name)
    assert [empty.recognize(photo(name, 40)).label for name in ("mug", "box", "teapot")] == ["mug", "box", None]
    assert empty.recognize(clutter(220, 180, 4)).label is None


@pytest.mark.parametrize("angle", [0, 25, -100, 170])
@pytest.mark.parametrize("scale", [0.6, 1.5])
def test_angle_scale_and_corners_say_how_the_taught_picture_lies(things, angle, scale):
    frame = shot("box", 30, scale, angle, (190, 140), np.full((300, 400, 3), 60, np.uint8))
    match = things.recognize(frame, box=(40, 10, 330, 280))
    corners = 190 + 140j + 80 * scale * np.exp(-1j * np.radians(angle)) * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    assert match.angle == pytest.approx(angle, abs=2)
    assert match.scale == pytest.approx(scale, rel=0.03)
    assert abs(np.array(match.corners) @ (1, 1j) - corners).max() < 6 * scale


def test_the_scale_refers_to_the_taught_picture_before_it_was_reduced(empty):
    empty.teach(on_backdrop(render("mug", 0, size=800)), "mug")
    assert empty.recognize(shot("mug", 0)).scale == pytest.approx(0.2, rel=0.03)


def test_the_pose_lies_between_the_taught_views_and_wraps(things):
    asked = [(name, yaw) for name in ("mug", "box", "duck") for yaw in (10, 45, 130, 200, 345, 352)]
    errors = [difference("yaw", things.recognize(shot(name, yaw)).pose["yaw"], yaw) for name, yaw in asked]
    assert np.median(errors) < 2.5
    assert max(errors) < 10


def test_views_without_a_pose_give_none_and_a_gap_is_not_bridged(empty):
    empty.teach(shot("box", 30), "box")
    for yaw in (0, 10, 20, 140, 150):
        empty.teach(shot("duck", yaw), "duck", pose={"yaw": yaw})
    assert empty.recognize(shot("box", 30)).pose is None
    assert empty.recognize(shot("duck", 35), min_confidence=0).pose["yaw"] == pytest.approx(18, abs=2.01)


def test_excluded_and_forgotten_views_count_as_never_taught(empty):
    mug, box = (empty.teach(shot(name), name).view for name in ("mug", "box"))
    excluded = empty.recognize(shot("mug"), exclude=[mug])
    assert empty.recognize(shot("mug"), exclude=[mug, box]).candidates == ()
    empty.forget("mug")
    forgotten = empty.recognize(shot("mug"))
    assert [one.view for one in excluded.candidates] == [one.view for one in forgotten.candidates] == [box]
    assert excluded.confidence == pytest.approx(forgotten.confidence, abs=0.01)
    assert excluded.label is None


def test_objects_and_scenes_share_a_gallery(empty):
    empty.teach(shot("mug"), "mug")
    empty.teach(clutter(320, 240, 1), "library", kind="scene")
    assert [empty.recognize(frame).label for frame in (shot("mug"), clutter(320, 240, 1))] == ["mug", "library"]
    assert [candidate.label for candidate in empty.recognize(shot("mug")).candidates] == ["mug", "library"]


@pytest.mark.parametrize("seed", range(25))
def test_any_shape_of_picture_and_mask_can_be_taught_and_asked(empty, seed):
    random = np.random.default_rng(seed)
    width, height = np.exp(random.uniform(np.log(8), np.log(900), 2)).astype(int)
    cells = random.integers(256, size=(*random.integers(1, 40, 2), 4), dtype=np.uint8)
    rgba = np.array(Image.fromarray(cells).resize((width, height), Image.Resampling.NEAREST))
    rgba[..., 3] = 255 * (random.random((height, width)) < random.choice([0.002, 0.05, 0.5, 1]))
    rgba[[0, -1], [0, -1], 3] = 255
    picture = read_picture(rgba)
    assert len(b"".join(Robust().describe(picture, "object"))) < 180_000
    empty.teach(shot("mug"), "mug", pose={"yaw": 0})
    list(empty.teach_many([Lesson(rgba, "odd", {"yaw": 0}), Lesson(rgba[::-1], "odd", {"yaw": 20})]))
    answers = [empty.recognize(rgba, min_confidence=0), *empty.locate(rgba, min_confidence=0)]
    json.dumps([answer.to_json() for answer in answers], allow_nan=False)
    assert answers[0].label != "mug" or answers[0].confidence < 0.5
    assert empty.recognize(shot("mug")).label == "mug"


def test_confidence_is_the_share_of_right_answers_on_real_objects(empty, data):
    stage = Stage(data, 1)
    list(empty.teach_many(Lesson(stage.view(n, yaw), str(n)) for n in range(1, 101, 2) for yaw in range(0, 360, 60)))
    confidences, right = [], []
    for number in stage.random.integers(1, 101, 800):
        frame = stage.backdrop(128, 128)
        stage.paste(frame, stage.elsewhere(number, 5 * stage.random.integers(72)), (64, 64), 0.9, hidden=0.15)
        match = empty.recognize(stage.photograph(frame, 0.3))
        confidences.append(match.confidence)
        right.append(match.candidates[0].label == str(number))
    for low, high, modesty in ((0, 0.3, 0.03), (0.3, 0.8, 0.2), (0.8, 0.97, 0.03), (0.97, 1.01, 0.03)):
        rows = (low <= np.array(confidences)) & (np.array(confidences) < high)
        claimed = np.mean(confidences, where=rows)
        chance = 3 * np.sqrt(claimed * (1 - claimed) / rows.sum())
        # The confidence allows for near twins, which these strangers are not: it may be too modest, but never too high.
        assert -0.03 - chance < np.mean(right, where=rows) - claimed < modesty + chance
