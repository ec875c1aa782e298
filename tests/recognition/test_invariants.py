"""What the rest of a gallery may and may not do to an answer."""

import numpy as np
import pytest
from painted_places import place, shot
from PIL import Image, ImageDraw

from viewmatch import Gallery, Lesson
from viewmatch.demo.rendering import OBJECTS, clutter, on_backdrop, paste, render


def confetti(random):
    """Like none of the rendered objects and painted places."""
    image = Image.new("RGB", (150, 150), tuple(random.integers(256, size=3).tolist()))
    for x, y, radius in random.uniform((0, 0, 3), (150, 150, 12), (70, 3)):
        ImageDraw.Draw(image).circle((x, y), radius, tuple(random.integers(256, size=3).tolist()))
    return np.array(image)


def photo(random, name):
    """From clear to hardly recognisable."""
    frame = clutter(200, 200, random.integers(99)) if random.random() < 0.5 else np.full((200, 200, 3), 90, np.uint8)
    paste(frame, render(name, random.uniform(-10, 70)), (100, 100), random.uniform(0.8, 1.2), random.normal(0, 20))
    return frame


def lessons_and_questions(random, kind):
    if kind == "scene":
        lessons = [
            Lesson(shot(place(n), x).pixels, str(n), {"x": x}, kind=kind) for n in range(2) for x in (-40, 0, 40)
        ]
        return lessons, [
            shot(place(n % 3), *random.uniform(-60, 60, 2), zoom=random.uniform(0.7, 1.5)).pixels for n in range(8)
        ]
    names = random.permutation(list(OBJECTS))[:3].tolist()
    lessons = [Lesson(on_backdrop(render(name, yaw)), name) for name in names[:2] for yaw in (0, 30)]
    return lessons, [photo(random, names[n % 3]) for n in range(9)]


def answers(gallery, pictures):
    return [gallery.recognize(picture, min_confidence=0) for picture in pictures]


@pytest.mark.parametrize("kind", ["object", "scene"])
@pytest.mark.parametrize("seed", range(4))
def test_unrelated_things_hardly_move_a_confidence_and_leave_no_trace(empty, seed, kind):
    lessons, pictures = lessons_and_questions(random := np.random.default_rng(seed), kind)
    list(empty.teach_many(lessons))
    before = answers(empty, pictures)
    others = [one.view for one in empty.teach_many(Lesson(confetti(random), f"x{n}", kind=kind) for n in range(24))]
    moved = [abs(now.confidence - was.confidence) for now, was in zip(answers(empty, pictures), before, strict=True)]
    # Other views can take a faint picture's few keypoints, so that its alignment starts elsewhere.
    assert sorted(moved)[-2] <= 0.05
    assert all(by <= 0.05 for by, was in zip(moved, before, strict=True) if not 0.02 < was.confidence < 0.9)
    empty.forget_view(*others)
    assert [one.confidence for one in answers(empty, pictures)] == pytest.approx(
        [one.confidence for one in before], abs=1e-4
    )


@pytest.mark.parametrize("kind", ["object", "scene"])
@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_teaching_changes_nothing(tmp_path, seed, kind):
    lessons, pictures = lessons_and_questions(random := np.random.default_rng(seed), kind)
    if kind == "object":
        lessons += [Lesson(on_backdrop(render(lessons[0].label, yaw)), lessons[0].label) for yaw in range(45, 360, 45)]
    found = []
    for number in range(2):
        with Gallery(tmp_path / f"{number}.gallery") as gallery:
            list(gallery.teach_many(lessons[row] for row in random.permutation(len(lessons))))
            found.append(answers(gallery, pictures))
    assert [one.label for one in found[0]] == [one.label for one in found[1]]
    assert [one.confidence for one in found[0]] == pytest.approx([one.confidence for one in found[1]], abs=0.02)


def carton(seed, flavour, yaw=0):
    """The same brand on top, and a picture of its own below."""
    face = np.vstack([clutter(130, 110, seed), confetti(np.random.default_rng([seed, flavour]))[:70, :130]])
    face = np.array(Image.fromarray(face).resize((round(130 * np.cos(np.radians(yaw))), 180)).convert("RGBA"))
    frame = np.full((260, 260, 3), 235, np.uint8)
    paste(frame, face, (130, 130))
    return frame


@pytest.mark.parametrize("seed", range(6))
def test_one_more_view_of_a_thing_leaves_its_sister_known(empty, seed):
    for flavour in (0, 1):
        empty.teach(carton(seed, flavour), str(flavour))
    for yaw in (10, 25, 35):
        empty.teach(carton(seed, 0, yaw), "0")
        assert [empty.recognize(carton(seed, 1, asked)).label for asked in (5, 15, 25)] == ["1"] * 3


@pytest.mark.parametrize("seed", range(4))
def test_one_print_under_two_labels_is_unknown_and_a_spot_tells_them_apart(empty, seed):
    plain, marked, other = (clutter(160, 220, seed) for _ in range(3))
    marked[150:166, 110:126], other[0, 0] = confetti(np.random.default_rng(seed))[:16, :16], 0

    def seen(pixels):
        frame = np.full((320, 320, 3), 120, np.uint8)
        paste(frame, np.dstack([pixels, np.full((220, 160), 255, np.uint8)]), (160, 160), 1.1, 12)
        return frame

    empty.teach(plain, "plain")
    empty.teach(marked, "marked")
    assert [empty.recognize(seen(pixels)).label for pixels in (plain, marked)] == ["plain", "marked"]
    empty.teach(other, "the same")
    assert empty.recognize(seen(plain)).label is None


@pytest.mark.parametrize("seed", range(3))
def test_what_stays_still_around_a_turning_thing_is_not_the_thing(empty, seed):
    def room(name, yaw=0, centre=(320, 240)):
        frame = clutter(640, 480, seed)
        if name:
            paste(frame, render(name, yaw), centre, 1.2)
        return frame

    box = (195, 115, 250, 250)
    list(empty.teach_many(Lesson(room("box", yaw), "box", box=box) for yaw in range(0, 180, 30)))
    assert [empty.recognize(room(name, 40), box=box).label for name in ("box", "teapot", None)] == ["box", None, None]
    assert empty.locate(room(None)) == []
    (found,) = empty.locate(room("box", 35, (110, 350)), min_confidence=0.7)
    assert found.centre == pytest.approx((110, 350), abs=20)
