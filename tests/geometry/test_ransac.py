import numpy as np
import pytest

from viewmatch.geometry.ransac import find_homographies
from viewmatch.geometry.transforms import (
    corners,
    distortion,
    nearest_similarity,
    similarity,
    stretch,
    through_points,
    transformed,
)

SQUARE = corners(-0.7, -0.7, 1.4, 1.4)


def correspondences(random, matrix, count, noise):
    places, turns = random.uniform(-0.7, 0.7, (count, 2)), random.uniform(0, 7, count)
    axes = 0.02 * np.column_stack([np.cos(turns), np.sin(turns)])
    there = transformed(matrix, places)
    seen = np.hstack([there + random.normal(0, noise, (count, 2)), transformed(matrix, places + axes) - there])
    return np.float32(np.hstack([places, axes])), np.float32(seen)


@pytest.mark.parametrize("seed", range(8))
def test_a_slanted_plane_is_found_among_nine_times_as_many_wrong_correspondences(seed):
    random = np.random.default_rng(seed)
    slant = through_points(SQUARE, SQUARE + random.normal(0, 0.12, (4, 2)))
    matrix = similarity(300, 240, 150, random.uniform(0, 360)) @ slant
    taught, seen = correspondences(random, matrix, 600, 0.5)
    seen[60:] = random.permutation(seen[60:])
    found = find_homographies(np.zeros(600, np.int64), taught, seen, np.ones(600, np.float32), 1)
    assert abs(transformed(found.matrices[0], SQUARE) - transformed(matrix, SQUARE)).max() < 4
    assert np.mean(found.owners[:60] == 0) > 0.9
    assert np.mean(found.owners[60:] == 0) < 0.02


def test_a_large_plane_is_found_although_only_a_sample_of_its_correspondences_is_tried():
    random, matrix = np.random.default_rng(0), similarity(2000, 1500, 1200, 20)
    taught, seen = correspondences(random, matrix, 8000, 1.0)
    seen[200:] = random.permutation(seen[200:])
    found = find_homographies(np.zeros(8000, np.int64), taught, seen, np.ones(8000, np.float32), 1)
    assert np.mean(found.owners[:200] == 0) > 0.95


def test_every_copy_of_every_view_gets_a_homography_of_its_own():
    random = np.random.default_rng(0)
    matrices = [similarity(100 * (n % 10), 100 * (n // 10), 45, 33 * n) for n in range(80)]
    taught, seen = map(np.vstack, zip(*(correspondences(random, m, 12, 0.2) for m in matrices), strict=True))
    views = np.repeat(np.arange(80) % 2, 12)
    found = find_homographies(views, taught, seen, np.ones(len(views), np.float32), 500, least_support=3)
    places = (found.matrices[:, :2, 2] / 100).round().astype(int) @ (1, 10)
    assert sorted(places) == list(range(80))
    assert found.views.tolist() == (places % 2).tolist()


def test_no_correspondences_give_nothing():
    none = np.empty((0, 4), np.float32)
    assert len(find_homographies(np.empty(0, np.int64), none, none, none[:, 0], 5).views) == 0


def test_a_similarity_is_read_back_and_has_no_distortion():
    assert nearest_similarity(3 * similarity(4, 5, 6, -70)) == pytest.approx((4, 5, 6, -70))
    assert distortion(similarity(4, 5, 6, -70)) == pytest.approx(0)
    assert distortion(stretch(3, 1)) == pytest.approx(0.5)
    assert distortion(stretch(-1, 1)) > 1
