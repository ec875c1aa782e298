import numpy as np

from viewmatch.drawing.annotate import annotate, caption
from viewmatch.drawing.palette import PAPER, UNKNOWN, label_colour
from viewmatch.drawing.sheet import contact_sheet
from viewmatch.media.picture import Box
from viewmatch.recognition.results import Detection, Match


def detection(box, label="mug", id=None):
    return Detection(label, 0.97, Box(*box), {"yaw": 41.6, "x": 1.5}, 1, 0, 1, (), id)


def where(image, colour):
    return (np.asarray(image) == colour).all(axis=2)


def test_a_box_is_drawn_where_it_lies_in_a_reduced_picture_on_a_copy():
    pixels = np.zeros((200, 300, 3), np.uint8)
    lines = where(annotate(pixels, [detection((100, 120, 200, 160))], scale=2), label_colour("mug"))
    assert lines[100, 49:52].any() and lines[100, 149:152].any() and lines[139:142, 100].any()
    assert not lines[70:130, 60:140].any()
    assert not pixels.any()


def test_a_tag_stays_in_the_picture():
    image = annotate(np.zeros((200, 300, 3), np.uint8), [detection((290, -50, 99, 99))])
    assert where(image, label_colour("mug"))[:16, 150:285].mean() > 0.4


def test_tags_of_boxes_in_one_place_do_not_hide_each_other():
    image = annotate(
        np.zeros((200, 300, 3), np.uint8), [detection((20, 50, 60, 60), label) for label in ("mug", "jar")]
    )
    assert label_colour("mug") != label_colour("jar")
    assert all(where(image, label_colour(label))[:, 90:].sum() > 500 for label in ("mug", "jar"))


def test_unknown_gets_a_tag_but_no_outline():
    corners = ((50, 50), (90, 50), (90, 90), (50, 90))
    image = annotate(np.zeros((100, 100, 3), np.uint8), Match(None, 0.1, None, (), 0, 1, corners))
    assert where(image, UNKNOWN).any() and not np.asarray(image)[30:].any()


def test_the_smallest_picture_takes_the_longest_label():
    assert annotate(np.zeros((8, 8, 3), np.uint8), [detection((0, 0, 8, 8), "杯" * 200)]).size == (8, 8)


def test_captions():
    assert caption(detection((0, 0, 1, 1), id=3)) == "mug #3 97% · yaw 42° · x 1.5"
    assert caption(Match("jar", None, None, ())) == "jar"


def test_a_sheet_fits_each_picture_into_its_cell_and_shows_through_transparency():
    red, clear = np.full((10, 20, 3), (255, 0, 0), np.uint8), np.zeros((9, 9, 4), np.uint8)
    sheet = contact_sheet([[(red, "one\ntwo"), (clear, "")], [(red, "x" * 300)]], side=100)
    assert where(sheet, (255, 0, 0)).sum() == 2 * 100 * 50
    assert where(sheet, PAPER)[:, 125:].all()


def test_on_a_full_shelf_no_tag_covers_another_thing():
    boxes = [Box(60 * column, 20 + 80 * row, 60, 80) for row in range(3) for column in range(10)]
    found = [detection(box, f"a long name of cereal {number}") for number, box in enumerate(boxes)]
    drawn = np.asarray(annotate(np.zeros((280, 600, 3), np.uint8), found)).any(axis=2)
    assert not any(drawn[top + 5 : top + 62, left + 5 : left + 55].any() for left, top, _, _ in boxes)
    assert all(drawn[top + 70 : top + 76, left + 5 : left + 45].mean() > 0.9 for left, top, _, _ in boxes[10:20])
