import numpy as np
import pytest
from grey_pictures import blobs
from numpy.lib.stride_tricks import sliding_window_view

from viewmatch.errors import UsageError
from viewmatch.features.receptive_fields import PAIRS, Field, dense, parse_fields
from viewmatch.features.receptive_fields_filtering import NORMALIZATIONS, Responses, grey_levels

LINEAR = parse_fields("dx,dy,lap,dx:1.3,dy:0.8,lap:2,even:5.7,odd:5.7,even:4@30,odd:2.8@90")
EVERY_KIND = (*LINEAR, *parse_fields("mag,dir,dir@30,dx@45,mag:1,dir:1,gabor:11.3@20"))


def mask_of(field):
    return dense(field.masks()[field.kind])


def test_the_small_masks_are_the_published_ones():
    assert mask_of(Field("dx")).tolist() == [[-1, 0, 1]] * 3
    assert mask_of(Field("dy")).tolist() == [[-1] * 3, [0] * 3, [1] * 3]
    assert mask_of(Field("lap")).tolist() == [[-1, -2, -1], [-2, 12, -2], [-1, -2, -1]]


def test_gabor_windows_have_the_published_sizes_made_odd():
    assert [len(parse_fields(pair)[0].window()) for pair in ("G3", "G5", "G7")] == [7, 15, 29]


@pytest.mark.parametrize("normalization", NORMALIZATIONS)
@pytest.mark.parametrize("field", LINEAR, ids=str)
def test_a_response_is_the_published_formula(field, normalization):
    grey, mask, weights = blobs(1, (20, 37)), mask_of(field), np.outer(field.window(), field.window())
    patches = sliding_window_view(np.pad(grey.astype(float), len(mask) // 2, "edge"), mask.shape)
    if normalization == "mean-variance":
        patches = patches - (patches * weights).sum((2, 3), keepdims=True) / weights.sum()
    energy = 128**2 * weights.sum() if normalization == "none" else (patches**2 * weights).sum((2, 3))
    expected = (patches * mask).sum((2, 3)) / np.sqrt(np.maximum(energy, 1e-9) * (mask**2).sum())
    np.testing.assert_allclose(Responses(grey, normalization)[field], expected, atol=2e-5)


@pytest.mark.parametrize("normalization", NORMALIZATIONS)
@pytest.mark.parametrize("level", [0, 1, 77, 255])
def test_a_flat_or_black_picture_answers_zero(level, normalization):
    responses = Responses(np.full((9, 12), level, np.uint8), normalization)
    for field in EVERY_KIND:
        np.testing.assert_allclose(responses[field], 0, atol=1e-6)


def test_energy_ignores_gain_and_mean_variance_ignores_offset_too():
    grey = blobs(2).astype(float)
    for field in LINEAR:
        np.testing.assert_allclose(Responses(grey / 2)[field], Responses(grey)[field], atol=1e-5)
        shifted, plain = (Responses(levels, "mean-variance")[field] for levels in (grey / 2 + 30, grey))
        np.testing.assert_allclose(shifted, plain, atol=1e-4)


def wave(wavelength, angle):
    y, x = np.mgrid[:80, :80]
    return 128 + 50 * np.sin(2 * np.pi * (x * np.cos(np.radians(angle)) - y * np.sin(np.radians(angle))) / wavelength)


@pytest.mark.parametrize("angle", [0, 30, 90, 135])
def test_a_gabor_pair_is_tuned_to_one_octave_at_its_angle_whatever_the_phase(angle):
    def magnitude(wavelength, turn=0):
        return Responses(wave(wavelength, angle + turn), "none")[Field("gabor", 8, angle)][20:-20, 20:-20]

    peak = magnitude(8)
    assert peak.std() < 0.02 * peak.mean()
    assert magnitude(8, turn=90).mean() < 0.02 * peak.mean()
    assert [magnitude(6).mean() / peak.mean(), magnitude(12).mean() / peak.mean()] == pytest.approx(
        [0.5, 0.5], abs=0.08
    )


@pytest.mark.parametrize("size", [None, 1.5])
def test_the_gradient_points_anticlockwise_to_the_light(size):
    y, x = np.mgrid[:21, :21]
    responses = Responses(100 + 3 * x - 3 * y)  # Brighter to the right and upwards.
    assert responses[Field("dir", size)][10, 10] == pytest.approx(45, abs=1e-3)
    assert responses[Field("dx", size, 45)][10, 10] == pytest.approx(responses[Field("mag", size)][10, 10])


def test_grey_is_luma():
    pixels = np.random.default_rng(0).integers(0, 256, (13, 71, 3), np.uint8)
    assert np.abs(grey_levels(pixels) - pixels @ [0.299, 0.587, 0.114]).max() < 0.51


def test_filters_are_read_in_any_case_and_written_back():
    assert all(len(parse_fields(pair.upper())) == 2 for pair in PAIRS)
    fields = parse_fields(" dxdy, Gabor:5.7@-45 ,lap:.5,dx@0.0000001")
    assert fields[:4] == (Field("dx"), Field("dy"), Field("gabor", 5.7, -45), Field("lap", 0.5))
    assert parse_fields(list(fields)) == fields


@pytest.mark.parametrize("text", ["", "dx,", "sobel", "gabor", "gabor:2", "dx:0", "dx:999", "dx:nan", "dx@", 7, []])
def test_a_bad_filter_is_refused(text):
    with pytest.raises(UsageError, match="filter"):
        parse_fields(text)
