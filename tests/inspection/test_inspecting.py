"""`Gallery.inspect`, on rendered parts and on a sample of real ones."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw
from trials import rows, teach

from viewmatch import Gallery, GalleryError, UsageError
from viewmatch.demo.circuit import board, marked, on_belt
from viewmatch.demo.rendering import clutter, on_backdrop, paste, render
from viewmatch.drawing.defects import draw_defects
from viewmatch.geometry.transforms import similarity, transformed

BOARD = board()
STAINED = marked(BOARD, (200, 200), (200, 200), 6)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def gallery(tmp_path):
    with Gallery(tmp_path / "parts.gallery") as opened:
        yield opened


@pytest.fixture
def one_board(gallery, random):
    gallery.teach(on_belt(BOARD, random), "board")
    return gallery


def holds(box, x, y):
    return box.left <= x <= box.left + box.width and box.top <= y <= box.top + box.height


@pytest.mark.parametrize("views", [1, 4])
def test_each_defect_of_8_pixels_on_a_part_of_1000_is_boxed_at_any_angle(gallery, views):
    random, large = np.random.default_rng(views), board(1000, seed=views)
    for _ in range(views):
        gallery.teach(on_belt(large, random, random.uniform(0, 360)), "board")
    for angle in random.uniform(0, 60, 6) + np.arange(0, 360, 60):
        spots, spoiled = random.uniform((60, 100), (240, 600), (3, 2)) + np.outer(range(3), (340, 0)), large
        for spot in map(tuple, spots):
            spoiled = marked(spoiled, spot, spot, 8)
        found = gallery.inspect(on_belt(spoiled, random, angle))
        assert not found.passed and len(found.defects) == 3
        for x, y in transformed(similarity(650, 650, 1, angle), spots - (500, 350)):
            assert any(holds(one.box, x, y) and max(one.box[2:]) < 80 for one in found.defects)
        assert [one.deviation for one in found.defects] == sorted(
            (one.deviation for one in found.defects), reverse=True
        )
        assert found.defects[0].deviation == found.deviation
        assert gallery.inspect(on_belt(large, random, angle)).passed


def test_a_good_part_may_be_moved_turned_and_lit_otherwise(one_board, random):
    for angle in (0, 100, 215):
        light = np.linspace(0.7, 0.9, 520)[:, None] * (1.04, 1, 0.96)
        found = one_board.inspect((on_belt(BOARD, random, angle, (12, -9)) * light).astype(np.uint8))
        assert (found.label, found.passed, found.defects) == ("board", True, ())


@pytest.mark.parametrize("damage", ["two thirds gone", "other colour", "darker", "out of the picture"])
def test_a_badly_damaged_part_is_found_and_fails(one_board, random, damage):
    thing = {
        "two thirds gone": BOARD * (np.arange(400) < 135)[:, None],
        "other colour": BOARD[..., [1, 0, 2, 3]],
        "darker": BOARD // np.array([2, 2, 2, 1], np.uint8),
    }.get(damage, BOARD)
    found = one_board.inspect(on_belt(thing, random, 20, (150 * (thing is BOARD), 0)))
    assert found.label == "board" and not found.passed
    assert all(min(one.box) >= 0 and one.box.left + one.box.width <= 520 for one in found.defects)


def test_a_missing_part_fails(one_board, random):
    for picture in (on_belt(0 * BOARD, random), np.zeros((16, 900, 3), np.uint8), clutter(640, 480, 1)):
        assert one_board.inspect(picture).to_json() == {
            "label": None,
            "passed": False,
            "deviation": None,
            "defects": [],
        }


def test_a_plain_gear_is_turned_by_its_keyway(gallery, random):
    pen = ImageDraw.Draw(image := Image.new("RGBA", (1200, 1200)))
    for turn in np.arange(20) * np.pi / 10:
        pen.circle((600 + 520 * np.cos(turn), 600 + 520 * np.sin(turn)), 50, "silver")
    pen.circle((600, 600), 520, "silver")
    pen.circle((600, 600), 200, (0, 0, 0, 0))
    pen.rectangle((570, 340, 630, 450), (0, 0, 0, 0))
    gear = np.array(image.resize((400, 400), Image.Resampling.LANCZOS))
    gallery.teach(on_belt(gear, random), "gear")
    assert all(gallery.inspect(on_belt(gear, random, angle)).passed for angle in range(7, 360, 41))


def test_a_plain_surface_is_inspected_where_it_was_taught(gallery, random):
    first, second, third = random.normal(150, 2, (3, 200, 260, 3)).astype(np.uint8)
    gallery.teach(first, "sheet")
    assert gallery.inspect(second).passed
    assert holds(gallery.inspect(marked(third, (60, 60), (120, 90), 2)).defects[0].box, 90, 75)


def test_around_a_transparent_view_anything_may_lie_and_a_box_picks_the_part(gallery):
    gallery.teach(BOARD, "board")
    scene = clutter(1100, 600, 2)
    paste(scene, BOARD, (280, 300), angle=30)
    paste(scene, STAINED, (820, 300))
    assert gallery.inspect(scene, box=(0, 0, 550, 600)).passed
    (defect,) = gallery.inspect(scene, box=(550, 50, 550, 500)).defects
    assert holds(defect.box, 820, 360)


def test_teaching_a_false_alarm_cures_it_and_forgetting_brings_it_back(one_board, random):
    for _ in range(5):
        one_board.teach(on_belt(BOARD, random, random.uniform(0, 360)), "board")
    alarm, other = on_belt(STAINED, random, 50), on_belt(marked(BOARD, (330, 110), (330, 110), 6), random)
    assert not one_board.inspect(alarm).passed
    with Gallery(one_board.path) as elsewhere:
        taught = elsewhere.teach(alarm, "board")
    assert one_board.inspect(alarm).passed and one_board.inspect(on_belt(STAINED, random, 170)).passed
    assert not one_board.inspect(other).passed
    one_board.forget_view(taught.view)
    assert not one_board.inspect(alarm).passed


@pytest.mark.parametrize("other", [BOARD[..., [1, 0, 2, 3]], render("duck", 0, size=400)], ids=["variant", "side"])
def test_one_view_of_another_variant_or_side_does_not_blunt_the_limit(one_board, random, other):
    one_board.teach(on_belt(other, random), "board")
    assert [one_board.inspect(on_belt(one, random, 30)).passed for one in (BOARD, other, STAINED)] == [
        True,
        True,
        False,
    ]


def test_the_tolerance_scales_the_limit(one_board, random):
    strict = one_board.inspect(picture := on_belt(STAINED, random))
    lenient = one_board.inspect(picture, tolerance=1.01 * strict.deviation)
    assert lenient.passed and not lenient.defects and lenient.deviation == pytest.approx(1 / 1.01, 1e-4)


def test_the_part_is_chosen_among_the_labels_unless_one_is_expected(one_board, random):
    for name in ("mug", "duck", "can"):
        one_board.teach(on_backdrop(render(name, 0)), name)
    one_board.teach(on_belt(board(seed=1), random), "sister")
    assert one_board.inspect(on_belt(STAINED, random, 40)).label == "board"
    sister = on_belt(board(seed=1), random, 40)
    assert (one_board.inspect(sister).label, one_board.inspect(sister).passed) == ("sister", True)
    expected = one_board.inspect(sister, label="board")
    assert (expected.label, expected.passed) == ("board", False)


def test_threads_get_the_same_answer(one_board, random):
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(one_board.inspect, [on_belt(STAINED, random, 10)] * 6))) == 1


def test_wrong_calls_are_refused_with_their_cause(gallery, random):
    picture = on_belt(BOARD, random)
    gallery.teach(clutter(200, 150, 1), "hall", kind="scene")
    with pytest.raises(GalleryError, match="no good parts"):
        gallery.inspect(picture)
    gallery.teach(picture, "board")
    for label in ("hall", "bored"):
        with pytest.raises(GalleryError, match=f"no label '{label}'"):
            gallery.inspect(picture, label=label)
    for options in ({"tolerance": 0}, {"tolerance": float("nan")}, {"tolerance": "1"}, {"method": "p-channels"}):
        with pytest.raises(UsageError):
            gallery.inspect(picture, **options)


def test_a_reduced_drawing_tints_the_defect_and_leaves_the_rest_of_the_part(one_board, random):
    found = one_board.inspect(picture := on_belt(STAINED, random))
    small = np.ascontiguousarray(picture[::2, ::2])
    change = abs(np.asarray(draw_defects(small, found, 2)).astype(int) - small).max(axis=2)
    assert change[160, 130] > 40 and change[90, 170] == 0


def test_the_method_learned_compares_the_networks_patches_too(one_board, random, monkeypatch):
    """A stand-in for the network sees something in one picture that no other level can."""
    sees = []

    def network(pixels, rows, columns):
        tokens = np.tile(np.float32([1, 0, 0, 0]), (rows * columns, 1))
        if sees:
            tokens.reshape(rows, columns, 4)[6:11, 8:13] = (0, 1, 0, 0)
        return tokens[0], tokens

    for module in ("inspection.levels", "learned.method"):
        monkeypatch.setattr(f"viewmatch.recognition.{module}.load_network", lambda: network)
    from viewmatch.recognition.learned.method import Learned

    assert one_board.inspect(picture := on_belt(BOARD, random), method=Learned()).passed
    sees.append(True)
    assert not one_board.inspect(picture, method=Learned()).passed and one_board.inspect(picture).passed


def test_another_file_in_the_gallerys_place_is_learned_anew(one_board, random, tmp_path):
    assert one_board.inspect(picture := on_belt(BOARD, random)).passed
    with Gallery(tmp_path / "other.gallery") as other:
        other.teach(on_belt(STAINED, random), "board")
    shutil.move(other.path, one_board.path)
    assert not one_board.inspect(picture).passed


@pytest.mark.parametrize("name", ["juice", "cookies"])
def test_real_defects_are_caught(gallery, data, name):
    teach(gallery, rows(data / name, "teach"))
    failed = {"0": [], "1": []}
    for row in rows(data / name, "test")[::2]:
        failed[row["defect"]].append(not gallery.inspect(row["path"]).passed)
    assert np.mean(failed["1"]) >= 0.8 and np.mean(failed["0"]) <= 0.08
