import json

import numpy as np
import pytest
from PIL import Image, ImageFilter
from trials import rows, teach

from benchmarks.staging import Stage
from viewmatch import Gallery


def shares(gallery, asked):
    """Of the taught things, those named first and those accepted; and of all questions, those answered wrongly."""
    known = {info.label for info in gallery.labels()}
    answers = [(row["label"], gallery.recognize(row["path"])) for row in asked]
    first = np.mean([match.candidates[0].label == label for label, match in answers if label in known])
    accepted = np.mean([match.label == label for label, match in answers if label in known])
    return first, accepted, np.mean([match.label not in (None, label) for label, match in answers])


@pytest.mark.parametrize(
    ("trial", "step", "first", "accepted"),
    [
        ("paintings", 2, 0.96, 0.87),
        ("catalogue", 4, 0.9, 0.57),
        ("grocery", 4, 0.88, 0.58),
        ("belongings", 2, 0.7, 0.1),
    ],
)
def test_a_sample_of_a_trial_is_answered_as_well_as_it_was(empty, data, trial, step, first, accepted):
    teach(empty, rows(data / trial, "teach"))
    found = shares(empty, rows(data / trial, "test")[::step])
    assert found[0] >= first
    assert found[1] >= accepted
    assert found[2] <= 0.04


def test_an_untaught_sister_flavour_is_seldom_given_a_taught_label(empty, data):
    taught = rows(data / "grocery", "teach")
    known = sorted({row["label"] for row in taught})[::2]
    teach(empty, [row for row in taught if row["label"] in known])
    _, accepted, wrong = shares(empty, rows(data / "grocery", "test")[::3])
    assert accepted >= 0.7
    assert wrong <= 0.08


def test_a_patch_is_placed_to_three_pixels_under_slant_zoom_darkness_and_blur(empty, data):
    teach(empty, rows(data / "perspective", "teach"))
    for row in [rows(data / "perspective", "test")[number] for number in (3, 8, 14, 19)]:
        (found,) = empty.locate(row["path"])
        assert found.label == row["label"]
        assert np.linalg.norm(np.subtract(found.corners, json.loads(row["corners"])), axis=1).mean() < 3


@pytest.fixture(scope="module")
def covers(data, tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("covers") / "covers.gallery") as gallery:
        teach(gallery, rows(data / "dvds", "teach"))
        yield gallery


def test_covers_are_named_and_strangers_are_not(covers, data):
    assert shares(covers, rows(data / "dvds", "test")[::5]) == pytest.approx((1, 1, 0), abs=0.04)


def cover(data, number):
    return np.array(Image.open(rows(data / "dvds", "teach")[number]["path"]).convert("RGBA"))[:, 75:425]


def test_a_small_part_of_a_twelve_megapixel_photo_is_named(covers, data, tmp_path):
    stage = Stage(data, 0)
    photo = np.array(Image.fromarray(stage.backdrop(1200, 900)).resize((4000, 3000)))
    stage.paste(photo, cover(data, 0), (2900, 1100), 0.7, 30, hidden=0.15)
    Image.fromarray(photo).filter(ImageFilter.BoxBlur(1)).save(tmp_path / "photo.jpg")
    match = covers.recognize(tmp_path / "photo.jpg")
    assert (match.label, match.angle) == ("001", pytest.approx(30, abs=3))


def test_of_two_things_the_prominent_one_decides_even_if_it_is_untaught(covers, data):
    stage = Stage(data, 1)
    photo = stage.backdrop(800, 600) // 2 + 60
    stage.paste(photo, cover(data, 3), (90, 300), 0.35)
    assert covers.recognize(photo).candidates[0].label == "004"
    stage.paste(photo, cover(data, 0), (420, 300), 0.95)
    assert covers.recognize(photo).label == "001"
    assert covers.recognize(photo, exclude=[covers.views("001")[0].id]).label is None


@pytest.mark.parametrize("blur", [0, 4, 8, 12])
def test_an_angle_is_right_or_null_however_little_can_be_read(covers, data, blur):
    for number in range(0, 40, 5):
        photo = np.full((480, 640, 3), 120, np.uint8)
        Stage(data, 0).paste(photo, cover(data, number), (320, 240), 0.8, 170)
        match = covers.recognize(Image.fromarray(photo).filter(ImageFilter.GaussianBlur(blur)))
        assert match.label is None or match.angle is None or match.angle == pytest.approx(170, abs=8)
        assert (match.angle is None) == (match.corners is None)


@pytest.mark.parametrize("zoom", [0.5, 1, 2])
def test_a_thing_that_was_boxed_closely_is_found_again_in_its_photo_at_any_size(empty, data, zoom):
    photo = Image.open(rows(data / "belongings", "teach")[6]["path"])
    empty.teach(photo, "thing", box=(170, 130, 170, 230))
    assert empty.recognize(photo.resize((int(512 * zoom),) * 2)).scale == pytest.approx(zoom, rel=0.02)
    assert empty.recognize(photo.resize((int(512 * zoom),) * 2)).label == "thing"
