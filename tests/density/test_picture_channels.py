"""The fused encoder against the plain statement: `features/` followed by `encode_p_channels`."""

import numpy as np
import pytest

from viewmatch.demo.rendering import clutter
from viewmatch.density.b1_channels import to_b1_channels, to_density
from viewmatch.density.feature_space import FeatureSpace
from viewmatch.density.p_channels import encode_p_channels
from viewmatch.density.picture_channels import STEPS, picture_p_channels
from viewmatch.errors import SourceError
from viewmatch.features.colour import hue_saturation_value
from viewmatch.features.orientation import double_angle
from viewmatch.media.picture import Picture

SPACES = [
    FeatureSpace("hso"),
    FeatureSpace("orientation"),
    FeatureSpace("rgb"),
    FeatureSpace("hso", (7, 1, 5, 2, 3)),
    FeatureSpace("hso", (64, 8, 64, 1, 1)),
    FeatureSpace("rgb", (64, 2, 3, 1, 64)),
]


def plain_samples(picture, space):
    hue, saturation, value = hue_saturation_value(picture.pixels)
    orientation = double_angle(picture.pixels.max(axis=2))
    colours = np.moveaxis(picture.pixels, -1, 0) / 255
    planes = {"hso": [hue, saturation, orientation], "orientation": [orientation], "rgb": colours}[space.features]
    place = (np.indices(value.shape) + 0.5) / np.reshape(value.shape, (2, 1, 1))
    samples = np.stack([*planes, *place], axis=-1)
    return samples.reshape(-1, len(space.axes)) if picture.mask is None else samples[picture.mask]


def name(space):
    return f"{space.features}{space.shape}"


@pytest.mark.parametrize("space", SPACES, ids=name)
def test_each_pixel_lies_where_the_formulas_put_it(space):
    """To one step of 1/256 of a cell, and 0.05° of the gradient's angle."""
    rng = np.random.default_rng(0)
    height, width = 7, 37
    pixels = rng.integers(0, 256, (height, width, 3), dtype=np.uint8)
    pixels[3:, :20] = rng.choice([0, 1, 254, 255], (4, 20, 3))
    pixels[:3, 30:] = 0
    cells = np.array([axis.cells for axis in space.axes])
    wraps = np.array([axis.wraps for axis in space.axes])
    tolerance = 1.001 / STEPS + np.array([axis.periodic for axis in space.axes]) * cells * 0.05 / 180
    for pixel, sample in enumerate(plain_samples(Picture(pixels), space)):
        alone = np.arange(height * width).reshape(height, width) == pixel
        channels = picture_p_channels(Picture(pixels, alone), space)
        (cell,) = np.argwhere(channels[-1])
        *offsets, count = channels[:, *cell]
        error = cell + 0.5 + offsets - [axis.positions(value) for axis, value in zip(space.axes, sample, strict=True)]
        error = np.where(wraps, (error + cells / 2) % cells - cells / 2, error)
        assert count == 1
        assert (np.abs(error) <= tolerance)[np.array(space.shape) > 1].all()


@pytest.mark.parametrize("space", SPACES[:4], ids=name)
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("size", [(160, 120), (97, 131)])
def test_the_density_is_within_two_percent_of_the_plain_one(space, masked, size):
    """Rounding moves a few pixels over the border of a cell, where the conversion to B1 channels jumps."""
    rng = np.random.default_rng(1)
    pixels = (clutter(*size, seed=1) + rng.normal(0, 5, (*size[::-1], 3))).clip(0, 255).astype(np.uint8)
    picture = Picture(pixels, rng.random(pixels.shape[:2]) < 0.6 if masked else None)
    plain, fused = encode_p_channels(plain_samples(picture, space), space.axes), picture_p_channels(picture, space)
    assert fused[-1].sum() == plain[-1].sum()
    densities = [to_density(to_b1_channels(channels, space.axes)) for channels in (plain, fused)]
    assert np.abs(densities[0] - densities[1]).sum() < 0.02


@pytest.mark.parametrize("size", [(1, 1), (1, 70), (70, 1), (2, 3), (5, 32), (5, 33), (3, 1027)])
def test_every_pixel_counts_once_at_any_size(size):
    pixels = np.random.default_rng(2).integers(0, 256, (*size, 3), dtype=np.uint8)
    for space in SPACES:
        assert picture_p_channels(Picture(pixels), space)[-1].sum() == size[0] * size[1]


def test_a_cell_with_more_pixels_than_32_bits_can_sum_does_not_overflow():
    white = np.full((6000, 6000, 3), 255, np.uint8)
    channels = picture_p_channels(Picture(white), FeatureSpace("rgb", (2, 2, 2, 1, 1))).ravel()
    assert channels[-1] == 6000**2
    np.testing.assert_allclose(channels[:3] / channels[-1], 0.5, atol=1.001 / STEPS)


def test_the_callers_arrays_stay_writable_and_may_be_strided():
    pixels, mask = clutter(40, 30, seed=3), np.tri(30, 40, dtype=bool)
    whole = picture_p_channels(Picture(pixels, mask), SPACES[0])
    assert pixels.flags.writeable and mask.flags.writeable
    strided = Picture(np.asfortranarray(pixels), np.asfortranarray(mask))
    np.testing.assert_array_equal(picture_p_channels(strided, SPACES[0]), whole)


def test_a_wholly_transparent_picture_is_refused():
    with pytest.raises(SourceError, match="transparent"):
        picture_p_channels(Picture(np.zeros((9, 9, 3), np.uint8), np.zeros((9, 9), bool)), SPACES[0])
