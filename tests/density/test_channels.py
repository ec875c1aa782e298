from itertools import product

import numpy as np
import pytest

from viewmatch.density.b1_channels import decode_mode, encode_b1_channels, to_b1_channels, to_density
from viewmatch.density.p_channels import Axis, encode_p_channels, split_samples
from viewmatch.errors import UsageError

MIXED = [Axis(6, periodic=True), Axis(4), Axis(3, periodic=True), Axis(5)]


def converted(samples, axes):
    return to_b1_channels(encode_p_channels(samples, axes), axes)


def test_a_cell_holds_its_offsets_and_its_count():
    channels = encode_p_channels([[0.1, 0.0], [0.4, 0.95], [1.0, 0.3]], [Axis(3), Axis(4, periodic=True)])
    assert channels.shape == (3, 2, 4)
    np.testing.assert_allclose(channels[:, 0, 0], [-0.3 + 0.3, 0 - 0.2, 2], atol=1e-12)
    np.testing.assert_allclose(channels[:, 1, 1], [0.5, 0.2, 1])
    assert channels[-1].sum() == 3


def test_direct_encoding_sums_products_of_triangles():
    samples = np.random.default_rng(0).random((40, 2))
    around = np.abs((samples[:, :1] - (np.arange(5) + 0.5) / 5 + 0.5) % 1 - 0.5) * 5
    along = np.abs(samples[:, 1:] - np.linspace(0, 1, 4)) * 3
    expected = np.maximum(1 - around, 0).T @ np.maximum(1 - along, 0)
    np.testing.assert_allclose(encode_b1_channels(samples, [Axis(5, periodic=True), Axis(4)]), expected)


@pytest.mark.parametrize(("channels", "periodic"), list(product([1, 2, 3, 8], [False, True])))
def test_conversion_is_exact_in_one_dimension(channels, periodic):
    samples = np.append(np.random.default_rng(1).random(200), [0, 0.5, 1])[:, None]
    axes = [Axis(channels, periodic)]
    np.testing.assert_allclose(converted(samples, axes), encode_b1_channels(samples, axes))
    assert converted(samples, axes).sum() == pytest.approx(len(samples))


@pytest.mark.parametrize("free", range(len(MIXED)))
def test_conversion_is_exact_where_only_one_axis_has_offsets(free):
    rng = np.random.default_rng(free)
    centres = [(rng.integers(0, axis.cells, 300) + (0 if axis.periodic else 0.5)) / axis.cells for axis in MIXED]
    centres[free] = rng.random(300)
    samples = np.transpose(centres)
    np.testing.assert_allclose(converted(samples, MIXED), encode_b1_channels(samples, MIXED), atol=1e-9)


def test_conversion_in_two_dimensions_lacks_just_the_product_of_the_offsets():
    axes = [Axis(2), Axis(2)]
    missing = encode_b1_channels([[0.9, 0.2]], axes) - converted([[0.9, 0.2]], axes)
    np.testing.assert_allclose(missing, 0.4 * -0.3 * np.array([[1, -1], [-1, 1]]))


@pytest.mark.parametrize("seed", range(5))
def test_conversion_keeps_the_total_and_errs_by_at_most_the_dropped_products(seed):
    samples = np.random.default_rng(seed).random((1 + 3 * seed, len(MIXED)))
    spans = 2 * np.abs(split_samples(samples, MIXED)[1])
    dropped = ((1 + spans).prod(axis=0) - 1 - spans.sum(axis=0)).sum()
    assert converted(samples, MIXED).sum() == pytest.approx(len(samples))
    assert np.abs(converted(samples, MIXED) - encode_b1_channels(samples, MIXED)).sum() <= dropped + 1e-9


def test_conversion_of_a_broad_density_is_within_five_percent():
    samples = np.random.default_rng(2).beta(3, 3, (100_000, len(MIXED)))
    assert np.abs(converted(samples, MIXED) - encode_b1_channels(samples, MIXED)).sum() < 0.05 * len(samples)


def test_a_density_has_no_negative_cell_and_sums_to_one():
    channels = converted([[0.95, 0.95]], [Axis(2), Axis(2)])
    assert channels.min() < 0
    assert to_density(channels).min() == 0
    assert to_density(channels).sum() == pytest.approx(1)


def test_a_single_sample_decodes_exactly():
    for sample in [*np.random.default_rng(3).random((50, len(MIXED))), [0.99, 0, 0.01, 1]]:
        np.testing.assert_allclose(decode_mode(encode_b1_channels([sample], MIXED), MIXED), sample, atol=1e-6)


def test_the_mode_ignores_outliers_and_crosses_the_seam_of_a_periodic_axis():
    rng = np.random.default_rng(4)
    axes = [Axis(12, periodic=True), Axis(12)]
    samples = [
        rng.normal([0.995, 0.32], 0.01, (300, 2)),
        rng.normal([0.46, 0.82], 0.01, (200, 2)),
        rng.random((200, 2)),
    ]
    np.testing.assert_allclose(decode_mode(converted(np.concatenate(samples), axes), axes), [0.995, 0.32], atol=0.004)


@pytest.mark.parametrize(
    "call",
    [
        lambda: encode_p_channels([[np.nan]], [Axis(3)]),
        lambda: encode_p_channels([0.1, 0.2], [Axis(3)]),
        lambda: encode_p_channels([[0.1]], [Axis(0)]),
        lambda: to_b1_channels(np.zeros((2, 3)), [Axis(3)]),
        lambda: decode_mode(np.zeros(3), [Axis(3)]),
        lambda: decode_mode(np.ones(4), [Axis(3)]),
    ],
)
def test_wrong_input_is_refused(call):
    with pytest.raises(UsageError):
        call()
