import numpy as np
import pytest
from grey_pictures import as_picture, blobs

import viewmatch
from benchmarks.opencv_fields import dxdy_histogram
from benchmarks.receptive_fields_paper import described, rates, resampled
from viewmatch.demo.rendering import clutter


@pytest.mark.parametrize("seed", [0, 1])
def test_opencv_computes_the_same_histogram_of_a_pal_frame(seed):
    frame = np.array(clutter(720, 576, seed))
    frame[:50], frame[-100:] = 0, np.random.default_rng(seed).integers(0, 256, (100, 720, 3))
    ours = viewmatch.encode(frame, method="receptive-fields", filters="DxDy")
    assert np.abs(ours - dxdy_histogram(frame)).sum() < 1e-4


def test_a_turned_picture_keeps_its_area_and_masks_its_corners():
    turned = resampled(as_picture(blobs(0, (100, 100))), 0.5, 45)
    assert turned.mask.sum() == pytest.approx(50 * 50, rel=0.03) and not turned.mask[0, 0]


def test_the_rate_counts_the_right_objects():
    fine, coarse = as_picture(blobs(0, blur=0.7)), as_picture(blobs(0, blur=3))
    taught, asked = described([(1, fine), (2, coarse)]), described([(1, fine), (2, coarse), (2, fine), (2, coarse)])
    assert rates(taught, asked).tolist() == [75] * 4
