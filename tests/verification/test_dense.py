import cv2
import numpy as np
import pytest
from scipy import ndimage

from viewmatch.demo.rendering import clutter, paste, render
from viewmatch.features.keypoints import Keypoints
from viewmatch.geometry.transforms import corners, similarity, stretch, through_points, transformed
from viewmatch.image.pyramid import build_pyramid
from viewmatch.media.reading import read_picture
from viewmatch.recognition.extraction import Features
from viewmatch.verification import comparison
from viewmatch.verification.alignment import align
from viewmatch.verification.comparison import compare
from viewmatch.verification.correspondence import inliers
from viewmatch.verification.overlay import flat_share, grid_spacing, make_template, remove_shading
from viewmatch.verification.photometric import Support, measure, unshared

PRINT = cv2.GaussianBlur(clutter(150, 110, 4), (0, 0), 0.8)
SQUARE = corners(-0.7, -0.7, 1.4, 1.4)


def refined(view, frame, matrix):
    for points in (200, 800, 3200):
        matrix = align(
            build_pyramid(frame), make_template(view.cutout, grid_spacing(view.cutout, points)), matrix, 6, False
        )
    return matrix


def measured(view, frame, matrix):
    template = make_template(view.cutout, grid_spacing(view.cutout, 6400))
    return measure(compare(build_pyramid(frame), template, matrix, 3, False), False, flat_share(template))[0]


@pytest.mark.parametrize("seed", range(8))
def test_a_homography_is_refined_to_a_fraction_of_a_pixel_in_other_light_and_partly_hidden(seed):
    random, view, frame = np.random.default_rng(seed), Features(read_picture(PRINT)), clutter(320, 320, 9)
    true = similarity(160, 160, 95, random.uniform(0, 360)) @ through_points(
        SQUARE, SQUARE + random.normal(0, 0.05, (4, 2))
    )
    centres = stretch(1, 1, -0.5, -0.5) @ true @ np.linalg.inv(view.from_cutout) @ stretch(1, 1, 0.5, 0.5)
    cv2.warpPerspective(PRINT, centres, (320, 320), frame, borderMode=cv2.BORDER_TRANSPARENT)
    frame = np.uint8(frame * np.linspace(0.5, 0.8, 320)[:, None, None] * (1, 0.9, 0.75))
    frame[110:150, 120:160] = (20, 160, 40)
    found = refined(view, frame, true @ similarity(0.04, -0.03, 1.04, 3))
    assert np.linalg.norm(transformed(found, SQUARE) - transformed(true, SQUARE), axis=1).mean() < 0.6


@pytest.mark.parametrize("backdrop", [30, 230])
def test_a_plain_part_is_aligned_by_its_outline_on_any_backdrop(backdrop):
    part = np.full((100, 100, 4), (130, 130, 130, 0), np.uint8)
    part[10:90, 20:45, 3] = part[65:90, 20:85, 3] = 255
    view, frame = Features(read_picture(part)), np.full((200, 200, 3), backdrop, np.uint8)
    frame[50:150, 40:140][part[..., 3] > 0] = 130
    true = stretch(1, 1, 40, 50) @ view.from_cutout
    found = refined(view, frame, true @ similarity(0.05, 0.04, 0.95, -4))
    assert transformed(found, SQUARE) == pytest.approx(transformed(true, SQUARE), abs=0.5)
    assert measured(view, frame, found).closure > 2 > 0.1 > measured(view, 0 * frame + backdrop, found).closure


def test_the_measurements_tell_the_thing_from_another_in_its_place():
    view, frames = Features(read_picture(render("can", 0))), [clutter(160, 160, 1) for _ in range(2)]
    for frame, name in zip(frames, ("can", "jar"), strict=True):
        paste(frame, render(name, 0), (80, 80))
    same, other = (measured(view, frame, view.to_user @ view.from_cutout) for frame in frames)
    assert same.structure > 2 > 0.7 > other.structure
    assert same.hue > 3 > 1 > other.hue


def test_shading_is_a_local_mean_over_the_pixels_that_count():
    random, taps = np.random.default_rng(0), np.outer(*[[1, 2, 3, 4, 3, 2, 1]] * 2)
    planes, weights = random.random((2, 24, 20), np.float32), np.pad(random.random((16, 12), np.float32), 4)
    expected = [
        p - 0.5 * ndimage.convolve(p * weights, taps) / (ndimage.convolve(weights, taps) + 1e-9) for p in planes
    ]
    remove_shading(planes.reshape(2, -1), weights.ravel(), 20, 0.5)
    assert planes[:, 4:-4, 4:-4] == pytest.approx(np.array(expected)[:, 4:-4, 4:-4], abs=1e-4)


def test_a_cell_s_correlation_is_a_windowed_mean_of_shifted_products():
    first, second = np.random.default_rng(0).random((2, 3, 24, 28), np.float32)
    found = np.empty((4, 5), np.float32)
    comparison._correlate(first.reshape(3, -1), second.reshape(3, -1), 2 * 28 - 1, 28, found)
    cells = (first[:, 4:-4, 4:-4] * second[:, 6:-2, 3:-5]).sum(axis=0).reshape(4, 4, 5, 4).mean(axis=(1, 3))
    assert found == pytest.approx(ndimage.convolve(cells, np.outer(*[[1, 2, 1]] * 2) / 16, mode="constant"), abs=1e-5)


def test_unshared_support_is_what_one_view_agrees_on_beyond_the_other():
    random = np.random.default_rng(0)
    own, other = random.random((2, 2, 9, 12), np.float32)
    between = similarity(1.3, -0.6, 0.9, 10)
    x, y = transformed(between, np.indices((12, 9)).T + 0.5).transpose(2, 0, 1) - 0.5
    theirs = ndimage.map_coordinates(other[1], [y, x], order=1, mode="grid-constant")
    expected = (own[0] * np.maximum(own[1] - theirs, 0)).sum()
    assert unshared(Support(own, between), Support(other, np.eye(3))) == pytest.approx(expected, rel=1e-4)
    assert unshared(Support(own, between), None) == pytest.approx((own[0] * own[1]).sum(), rel=1e-4)


def test_an_inlier_is_a_keypoint_whose_nearest_in_the_view_is_in_place_and_has_no_twin_elsewhere():
    random, matrix = np.random.default_rng(0), similarity(200, 100, 80, 30)
    places = np.indices((7, 7)).reshape(2, -1).T / 5 - 0.6
    codes = random.integers(2**64, size=(49, 4), dtype=np.uint64)
    codes[1] = codes[0]

    def keypoints(places):
        frames = np.column_stack([places, np.full((49, 2), 0.01)]).astype(np.float32)
        return Keypoints(frames, codes, np.zeros(49, np.uint8), frames[:, :0])

    moved = places + 0.1 * (np.arange(49) >= 40)[:, None]
    weights, found = inliers(keypoints(places), keypoints(transformed(matrix, moved)), matrix)
    assert weights.tolist() == [0] * 2 + [1] * 38 + [0] * 9
    assert found == pytest.approx(moved, abs=1e-4)
