import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from trials import box_of, rows, teach

from viewmatch import Lesson, UsageError
from viewmatch.demo.rendering import clutter, paste, render

CASES = (
    "app-icons button-text clips dark-disc faint glow leds many-copies pencil schematic shades small-icons tight-crops"
    " transparent word-for-button"
)
MISSED = {"leds": 1}
"""One of the 36 LEDs stays below the threshold."""


@pytest.mark.parametrize("case", CASES.split())
def test_a_reported_case_comes_out_right(empty, data, case):
    teach(empty, rows(data.parent / "cases" / case, "teach"))
    asked = rows(data.parent / "cases" / case, "test")
    for path in {row["path"] for row in asked}:
        shown = [row for row in asked if row["path"] == path and row["label"]]
        if "left" not in asked[0]:
            assert empty.recognize(path).label == shown[0]["label"]
            continue
        found = empty.locate(path)
        hits = sum(
            any(one.label == row["label"] and one.box.overlap(box_of(row)) >= 0.75 for one in found) for row in shown
        )
        assert len(found) == hits >= len(shown) - MISSED.get(case, 0)


def drawing(random, width, height):
    """Line art, a few flat shapes, or a photograph's worth of detail."""
    style = random.integers(3)
    if style == 2:
        cells = random.integers(256, size=(height // 4, width // 4, 3), dtype=np.uint8)
        return np.array(Image.fromarray(cells).resize((width, height), Image.Resampling.BICUBIC))
    image = Image.new("RGB", (width, height), "white" if style else tuple(random.integers(256, size=3).tolist()))
    draw = ImageDraw.Draw(image)
    for _ in range(4):
        points = (random.random((3, 2)) * (width, height)).ravel().tolist()
        if style:
            draw.line(points, "black", int(random.integers(1, 3)))
        else:
            draw.polygon(points, tuple(random.integers(256, size=3).tolist()))
    return np.array(image)


@pytest.mark.parametrize("seed", range(60))
def test_an_exact_copy_is_found_to_the_pixel_from_16_pixels_up(empty, seed):
    random = np.random.default_rng(seed)
    width, height = np.exp(random.uniform(np.log(16), np.log([440, 200]))).astype(int)
    taught = drawing(random, width, height)
    frame = clutter(480, 240, seed) if seed % 2 else np.full((240, 480, 3), random.integers(256), np.uint8)
    left, top = random.integers([481 - width, 241 - height])
    frame[top : top + height, left : left + width] = taught
    empty.teach(taught, "copy")
    (found,) = empty.locate(frame)
    expected = (left, top) + np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width, height)
    assert np.array(found.corners) == pytest.approx(expected, abs=0.01 if width <= 384 else 1)


def button(word):
    image = Image.new("RGB", (150, 60), (240,) * 3)
    ImageDraw.Draw(image).rounded_rectangle((6, 6, 143, 53), 8, (30, 110, 220))
    ImageDraw.Draw(image).text((75, 30), word, "white", ImageFont.load_default(24), "mm")
    return np.array(image)


def test_one_other_letter_refutes_a_button_but_something_in_front_of_it_does_not(empty):
    empty.teach(button("Item 1"), "first")
    screen = np.vstack([button(word) for word in ("Item 7", "Item 1", "Cancel", "", "Item 1")])
    screen[255:300, 95:125] = (230, 170, 60)
    assert sorted(round(found.centre[1]) for found in empty.locate(screen)) == [90, 270]


@pytest.mark.parametrize("count", [5, 500])
def test_every_copy_is_found_however_many_there_are(empty, count):
    sheet = np.full((20 * 40, 25 * 40, 3), 235, np.uint8)
    icon = drawing(np.random.default_rng(3), 28, 28)
    for n in range(count):
        sheet[n // 25 * 40 + 6 :, n % 25 * 40 + 6 :][:28, :28] = icon
    empty.teach(icon, "icon")
    assert (
        len({(found.centre[0] // 40, found.centre[1] // 40) for found in empty.locate(sheet)})
        == len(empty.locate(sheet))
        == count
    )


@pytest.fixture(scope="module")
def table():
    frame = np.full((360, 640, 3), 200, np.uint8)
    for name, centre, scale, angle in (
        ("box", (110, 180), 1, 0),
        ("box", (330, 180), 1.4, 170),
        ("duck", (530, 180), 1, 60),
    ):
        paste(frame, render(name, 30), centre, scale, angle)
    return frame


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1, 3, 5]),
        ({"angles": 0}, [1]),
        ({"angles": (-10, 90)}, [1, 5]),
        ({"angles": (150, -150)}, [3]),
        ({"scales": (1.2, 2)}, [3]),
        ({"scales": 1, "labels": "box"}, [1]),
        ({"labels": ["duck", "mug"]}, [5]),
    ],
)
def test_a_search_keeps_to_its_angles_scales_and_labels(things, table, options, expected):
    assert sorted(round(found.centre[0] / 106) for found in things.locate(table, **options)) == expected


def test_a_limit_keeps_the_surest_and_the_centre_is_a_key_of_its_own(things, table):
    assert things.locate(table, limit=2) == things.locate(table)[:2]
    answer = things.locate(table, limit=1)[0].to_json()
    assert answer["centre"] == pytest.approx(np.add(answer["box"][:2], np.divide(answer["box"][2:], 2)), abs=0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"angles": (1, 2, 3)},
        {"angles": "90"},
        {"scales": 0},
        {"scales": (2, 1)},
        {"scales": np.nan},
        {"limit": 0},
        {"labels": "cup"},
        {"method": "p-channels"},
    ],
)
def test_a_wrong_option_of_a_search_is_refused(things, table, options):
    with pytest.raises(UsageError):
        things.locate(table, **options)


def icon(letter, side, colour):
    image = Image.new("RGB", (side + 8, side + 8), (240,) * 3)
    ImageDraw.Draw(image).ellipse((4, 4, side + 3, side + 3), colour)
    ImageDraw.Draw(image).text((side / 2 + 4,) * 2, letter, "white", ImageFont.load_default(0.75 * side), "mm")
    return np.array(image)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize(("side", "colour"), [(44, (55, 5, 40)), (50, (200, 60, 20)), (54, (10, 130, 90))])
def test_an_icon_that_its_letter_fills_is_told_from_its_neighbours(empty, tmp_path, side, colour, suffix):
    empty.teach(icon("e", side, colour), "e")
    screen = np.hstack([icon(letter, side, colour) for letter in "szekx"])
    Image.fromarray(np.pad(screen, [(20, 20), (0, 0), (0, 0)], "edge")).save(tmp_path / f"screen.{suffix}", quality=85)
    assert [found.centre[0] // (side + 8) for found in empty.locate(tmp_path / f"screen.{suffix}")] == [2]


@pytest.mark.parametrize("seed", range(6))
def test_a_narrow_search_finds_a_print_that_is_a_third_hidden(empty, seed):
    random = np.random.default_rng(seed)
    cells = random.integers(256, size=(14, 18, 3), dtype=np.uint8)
    taught, frame = (
        np.array(Image.fromarray(cells).resize((144, 112), Image.Resampling.BICUBIC)),
        clutter(480, 360, seed),
    )
    frame[100:212, 248:344] = 0.7 * taught[:, 48:]
    empty.teach(taught, "print")
    (found,) = empty.locate(frame, angles=0, scales=1)
    assert found.corners[0] == pytest.approx((200, 100), abs=1.5)


def test_exact_copies_are_found_among_more_views_than_the_shortlist_holds(empty):
    """All have the same two colours, so that only the index can tell which are in the frame."""
    random = np.random.default_rng(0)
    icons = np.repeat(255 * (random.random((200, 16, 16, 1)) > 0.7), 3, axis=3).astype(np.uint8)
    list(empty.teach_many(Lesson(icon, f"icon {number}") for number, icon in enumerate(icons)))
    frame, shown = np.full((120, 480, 3), 128, np.uint8), range(0, 200, 20)
    for place, number in enumerate(shown):
        frame[50:66, 20 + 44 * place :][:, :16] = icons[number]
    assert {found.label for found in empty.locate(frame)} == {f"icon {number}" for number in shown}
