import numpy as np
import pytest
from scipy import ndimage

from viewmatch.demo.rendering import on_backdrop, render
from viewmatch.features.anchors import POINTS, TAG_BITS, TESTS, describe_blobs, known_bits
from viewmatch.features.blobs import find_blobs
from viewmatch.features.pyramid import pyramid_of_planes
from viewmatch.features.reduction import reduce

PRINTED = reduce(on_backdrop(render("box", 20)), 96, 96)


def anchors_of(planes):
    blobs, smooth = find_blobs(pyramid_of_planes(np.ascontiguousarray(planes)))
    return describe_blobs(blobs, smooth), smooth


def unpacked(words):
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=1, bitorder="little")


def test_the_smoothed_pyramid_holds_blurred_opponent_colours():
    pyramid = pyramid_of_planes(PRINTED)
    red, green, blue = np.float64(pyramid.level(0)).transpose(2, 0, 1)[:3]
    unit = 127 / (red + green + blue + 45)
    planes = np.stack(
        [
            np.sqrt(76 * red + 150 * green + 29 * blue),
            128 + (red - green) * unit,
            128 + ((red + green) / 2 - blue) * unit,
        ],
        2,
    )
    for axis in (0, 1):
        planes = ndimage.correlate1d(planes, np.array([1, 4, 6, 4, 1]) / 16, axis, mode="nearest")
    assert abs(find_blobs(pyramid)[1].level(0)[..., :3] - planes).max() < 1.01


@pytest.mark.parametrize(
    "colour", [(0.9, 0.9, 0.9), (0.1, 0.1, 0.1), (0.8, 0.37, 0.4)], ids=["light", "dark", "as light"]
)
@pytest.mark.parametrize("radius", [3, 9])
def test_the_strongest_blob_of_a_disc_has_its_place_and_size(colour, radius):
    rows, columns = np.mgrid[:96, :96] + 0.5
    planes = np.where(np.hypot(columns - 40, rows - 52) < radius, np.float32(colour)[:, None, None], np.float32(0.5))
    blobs, _ = find_blobs(pyramid_of_planes(planes))
    x, y, size, _ = blobs[blobs[:, 3].argmax()]
    assert (x, y) == pytest.approx((40, 52), abs=0.2 * radius)
    assert 1.5 < radius / size < 3.5


def test_a_flat_picture_has_no_anchors():
    assert not len(anchors_of(np.full((3, 40, 40), 0.5, np.float32))[0].frames)


def test_the_bits_are_the_tests_on_the_turned_neighbourhood():
    anchors, smooth = anchors_of(PRINTED)
    x, y, cos, sin = anchors.frames.T
    maps = np.ascontiguousarray(np.array([[cos, -sin, x], [sin, cos, y]]).transpose(2, 0, 1))
    samples = np.int64(smooth.sample(maps, POINTS, 1.0)[..., :3])
    contrasts = samples[:, TESTS[:, 0]] - samples[:, TESTS[:, 1]] * (TESTS[:, :1] != TESTS[:, 1:2])
    expected = (contrasts * TESTS[:, 2:5]).sum(2) > TESTS[:, 5]
    bits = unpacked(anchors.bits.T)
    assert np.array_equal(bits[:, TAG_BITS:], expected[:, TAG_BITS:])
    assert np.array_equal(bits[:, 0], samples[:, :4, 0].mean(1) > samples[:, 4:16, 0].mean(1))
    tones = bits[:, 1:4] @ (1, 2, 4)
    assert len(set(tones)) > 1
    assert bits[np.arange(len(bits)), 4 + tones].all(), "an anchor might always have been of its own tone"


def test_anchors_turn_with_the_picture_and_keep_their_bits():
    upright, turned = anchors_of(PRINTED)[0], anchors_of(np.rot90(PRINTED, axes=(1, 2)))[0]
    x, y, cos, sin = upright.frames.T
    gaps = np.linalg.norm(np.column_stack([y, 96 - x, sin, -cos])[:, None] - turned.frames, axis=2)
    assert np.median(gaps.min(1)) < 0.2
    assert np.median(np.bitwise_count(upright.bits ^ turned.bits[:, gaps.argmin(1)]).sum(0)) < 10


def test_a_bit_is_known_only_if_both_its_points_are_on_the_object():
    inside = np.random.default_rng(0).random((5, POINTS.shape[1])) < 0.7
    assert np.array_equal(unpacked(known_bits(inside)), inside[:, TESTS[:, :2]].all(2) & (np.arange(256) >= TAG_BITS))
