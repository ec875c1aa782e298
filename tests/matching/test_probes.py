import numpy as np

from viewmatch.image.pyramid import build_pyramid
from viewmatch.matching.probes import ANCHORS, anchors_present, choose_anchors, choose_probes, colours_present

RANDOM = np.random.default_rng(0)


def noise(height, width, levels=256):
    return RANDOM.integers(levels, size=(height, width, 3), dtype=np.uint8)


def test_only_a_copy_has_its_anchors_even_in_a_large_noisy_photo():
    """A table of shortened hashes fills up at this size, and would let a tenth of all views through."""
    photo, views = noise(3000, 4000), [noise(20, 30) for _ in range(200)]
    photo[16:36, 1520:1550] = views[7]  # Across the border between two blocks of pixels.
    anchors = np.array([choose_anchors(build_pyramid(view), np.ones((20, 30), bool)) for view in views])
    counts = anchors_present(build_pyramid(photo), anchors)
    assert counts[7] == ANCHORS
    assert np.delete(counts, 7).max() <= 1


def test_colours_are_counted_to_six_bits():
    picture = noise(40, 50, 64)
    probes = np.array([choose_probes(noise(20, 20, 80), np.ones((20, 20), bool)) for _ in range(5)])
    present = set(map(bytes, picture.reshape(-1, 3) >> 2))
    expected = [sum(bytes(colour) in present for colour in row >> 2) for row in probes["colour"]]
    assert colours_present(build_pyramid(picture), probes).tolist() == expected
