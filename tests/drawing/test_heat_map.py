import numpy as np

from viewmatch.drawing.heat_map import MIN_WIDTH, heat_map
from viewmatch.media.picture import Box
from viewmatch.recognition.probability_map import ProbabilityMap


def stripes(labels):
    """Each label is certain in one column."""
    return ProbabilityMap(tuple(labels), np.eye(len(labels), dtype=np.float32)[None], Box(0, 0, 1, 1))


def test_a_label_is_bright_where_it_is_probable():
    drawn = np.asarray(heat_map(np.full((50, 400, 3), 128, np.uint8), stripes("ab"), "b").convert("L"))
    assert drawn[25, 390] > 160 and drawn[25, 10] < 80


def test_the_most_probable_labels_get_colours_of_their_own():
    drawn = heat_map(np.zeros((50, 440, 3), np.uint8), stripes("abcdefghijk"))
    assert len({drawn.getpixel((20 + 40 * column, 25)) for column in range(11)}) == 11


def test_the_key_of_a_small_picture_grows_downwards_to_hold_many_long_labels():
    pixels = np.zeros((8, 8, 3), np.uint8)
    few, many = heat_map(pixels, stripes("ab")), heat_map(pixels, stripes([f"{n} Ж" * 40 for n in range(30)]))
    assert few.width == many.width == MIN_WIDTH and few.height < many.height < 300
