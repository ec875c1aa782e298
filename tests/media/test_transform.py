import numpy as np
import pytest

from viewmatch.errors import SourceError, UsageError
from viewmatch.media.picture import Picture
from viewmatch.media.reading import read_picture
from viewmatch.media.transform import crop, shrink, trim

PIXELS = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)


def masked(mask, colour=200):
    return Picture(np.full((*mask.shape, 3), colour, np.uint8) * mask[..., None], mask)


def test_a_box_is_in_the_users_pixels_even_after_another_crop():
    part = crop(crop(Picture(PIXELS, scale=2), (20, 10, 100, 100)), (40, 30, 20, 40))
    assert np.array_equal(part.pixels, PIXELS[15:35, 20:30])
    assert (part.origin, part.scale) == ((40, 30), 2)


def test_a_box_may_reach_over_the_edge():
    assert np.array_equal(crop(Picture(PIXELS), (-5, 50, 25, 1e300)).pixels, PIXELS[50:, :20])


@pytest.mark.parametrize(
    ("box", "message"), [((80, 0, 9, 9), "80 x 60"), ((0, 0, 3, 30), "inside the box is too small")]
)
def test_a_box_with_too_little_in_it_is_refused(box, message):
    with pytest.raises(SourceError, match=message):
        read_picture(PIXELS, box=box)


@pytest.mark.parametrize("box", [(1, 2, 3), (0, 0, 0, 5), (0, 0, np.nan, 5), (0, -np.inf, 5, 5), "abcd", 7])
def test_a_malformed_box_is_a_wrong_call(box):
    with pytest.raises(UsageError):
        crop(Picture(PIXELS), box)


def test_trim_drops_the_transparent_margin_and_a_mask_that_is_then_full():
    mask = np.zeros((60, 80), bool)
    mask[10:30, 25:70] = True
    part = trim(masked(mask))
    assert (part.pixels.shape, part.origin, part.mask) == ((20, 45, 3), (25, 10), None)


def test_shrink_averages_and_never_enlarges():
    small = shrink(Picture(PIXELS, None, 2, (3, 4)), 20)
    assert np.abs(small.pixels - PIXELS.reshape(15, 4, 20, 4, 3).mean(axis=(1, 3))).max() <= 1
    assert (small.scale, small.origin) == (8, (3, 4))
    assert shrink(small, 20) is small


def test_shrink_does_not_darken_the_outline_of_a_mask():
    small = shrink(masked(np.hypot(*np.ogrid[-50:50, -50:50]) < 41), 17)
    assert np.abs(small.pixels[small.mask].astype(int) - 200).max() <= 2
    assert not small.pixels[~small.mask].any()


def test_a_wire_survives_shrinking():
    assert shrink(masked(np.eye(400, dtype=bool)), 20).mask.diagonal().all()
