import numba
import numpy as np
import pytest
from drawn_parts import ARROW, BLUE, BRACKET, RED, WHITE, cut_out, mapped, placing, scene, stack_templates

from viewmatch.features.edges import EdgePyramid
from viewmatch.features.outlines import outline_template
from viewmatch.matching.outline_clusters import cluster_outlines
from viewmatch.matching.outline_search import search_outlines
from viewmatch.matching.wide_words import BLOCK, WINDOW, bit_counter, edgels_in_window


def search(frame, views, angles=None, scales=None, all_scanned=1000):
    templates, rows = stack_templates(outline_template(*view) for view in views), np.arange(len(views))
    clusters, scales = cluster_outlines(templates, rows, all_scanned), scales and np.tile(scales, (len(views), 1))
    return search_outlines(EdgePyramid(frame), templates, clusters, rows, angles, scales)


def error(found, true, polygon=BRACKET):
    return np.linalg.norm(mapped(found, polygon) - mapped(true, polygon), axis=1).mean()


def test_bits_are_counted_as_numpy_counts_them():
    count, random = bit_counter(21), np.random.default_rng(0)
    call = numba.njit(lambda planes, offsets, least, digits: count(planes, 7, offsets, 2, least, digits))
    planes, offsets = random.integers(0, 256, 999, np.uint8), random.integers(-7, 900, 23, np.int32)
    sums = sum(np.unpackbits(planes[7 + offset :][:BLOCK]) for offset in offsets[2:])
    for least in range(1, 22):
        digits = np.zeros((6, BLOCK // 8), np.uint64)
        assert call(planes, offsets, least, digits) == (sums >= least).any()
        bits = np.unpackbits(digits.view(np.uint8), axis=1)
        assert np.array_equal(2 ** np.arange(5) @ bits[:5], sums)
        assert np.array_equal(bits[5], sums >= least)


@pytest.mark.parametrize("seed", range(12))
def test_a_plain_part_is_found_at_any_place_angle_and_scale(seed):
    x, y, degrees, scale = np.random.default_rng(seed).uniform([120, 120, -180, 0.65], [280, 180, 180, 2.5])
    true = placing(x, y, degrees, scale)
    views = [cut_out(ARROW, RED), cut_out(BRACKET, BLUE), cut_out(BRACKET, RED)]
    found = search(scene([(BRACKET, RED, true)]), views)
    assert found.templates[0] == 2
    assert error(found.matrices[0], true) < scale


@pytest.mark.parametrize(
    ("taught", "shown", "backdrop"),
    [(WHITE, WHITE, (205, 205, 205)), (RED, (90, 90, 90), (140, 140, 140)), ((150, 150, 150), BLUE, (90, 140, 90))],
    ids=["white on white", "grey camera", "view without colour"],
)
def test_colour_is_not_needed(taught, shown, backdrop):
    true = placing(200, 150, 70)
    found = search(scene([(BRACKET, shown, true)], backdrop=backdrop), [cut_out(BRACKET, taught)])
    assert error(found.matrices[0], true) < 1


def test_a_boxed_view_is_found_before_another_backdrop():
    view, true = scene([(BRACKET, RED, np.eye(3))], 70, 70, WHITE), placing(150, 150, -120, 1.4)
    assert error(search(scene([(BRACKET, RED, true)]), [(view, None)]).matrices[0], true) < 1


def test_every_copy_is_found():
    random = np.random.default_rng(0)
    copies = [placing(x, y, random.uniform(0, 360), 0.7) for x in range(40, 600, 65) for y in range(40, 450, 65)]
    found = search(scene([(BRACKET, RED, copy) for copy in copies], 640, 480), [cut_out(BRACKET, RED)])
    assert all(min(error(matrix, copy) for matrix in found.matrices[: len(copies)]) < 1 for copy in copies)


def variants(count):
    """Brackets and arrows in two colours, each with its corners a little off."""
    random = np.random.default_rng(0)
    kinds = [(shape, colour) for shape in (BRACKET, ARROW) for colour in (RED, BLUE)] * (count // 4)
    return [(shape + random.uniform(-4, 4, np.shape(shape)), colour) for shape, colour in kinds]


def test_every_template_is_a_prototype_or_belongs_to_some_and_prototypes_grow_slowly():
    templates = stack_templates(outline_template(*cut_out(*thing)) for thing in variants(64))
    few, many = (cluster_outlines(templates, np.arange(count), all_scanned=8) for count in (8, 64))
    assert (len(few.prototypes), len(many.prototypes)) == (8, 16)
    assert set(np.concatenate([many.prototypes, *many.members.values()])) == set(range(64))


def test_a_template_that_is_not_scanned_is_found_through_its_prototype():
    things, true = variants(64), placing(200, 150, 50, 1.6)
    views = [cut_out(*thing) for thing in things]
    for number in range(0, 64, 7):
        assert search(scene([(*things[number], true)]), views, all_scanned=8).templates[0] == number


def test_ranges_choose_among_copies():
    copies = [placing(80, 80, 40), placing(300, 80, -40), placing(200, 200, 40, 1.6)]
    frame, views = scene([(BRACKET, RED, copy) for copy in copies]), [cut_out(BRACKET, RED)]
    for angles, scales, wanted in (((30, 50), (0.9, 1.1), 0), ((-40, -40), (1, 1), 1), (None, (1.3, 2), 2)):
        found = search(frame, views, angles=angles, scales=scales)
        assert error(found.matrices[0], copies[wanted]) < 1.5
        assert (found.scores > 0.8).sum() == 1


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (200, 2), (24, 24), (50, 900)])
def test_odd_frames_and_views_are_searched_without_harm(shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    views = [(noise, None), (noise, np.zeros(shape, bool)), (noise, np.ones(shape, bool)), cut_out(ARROW, RED)]
    assert not len(search(noise, []).scores)
    assert np.isfinite(search(noise, views).matrices).all()
    assert not len(search(np.full((99, 99, 3), 128, np.uint8), views).scores)


def test_a_window_of_edgels_is_compared_as_numpy_compares_it():
    call = numba.njit(lambda lines, start, orientation: edgels_in_window(lines, start, orientation, 30))
    lines = np.random.default_rng(0).integers(0, 256, 200, np.uint8) * (np.arange(200) % 3 > 0).astype(np.uint8)
    for start, orientation in enumerate(range(0, 512, 5)):
        window = lines[start : start + WINDOW].astype(int)
        near = (window > 0) & (abs((window - orientation + 128) % 256 - 128) <= 30)
        assert call(lines, start, orientation) == near @ 2 ** np.arange(WINDOW)
