from io import BytesIO

import numpy as np
import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from viewmatch.media.cicp import HLG, PQ, to_bt709
from viewmatch.media.reading import read_picture

COLOURS = np.array([[[200, 80, 60], [100, 170, 80], [70, 80, 190], [128, 128, 128]]], np.uint8)
# From linear sRGB, as published in SMPTE EG 432-1 and ITU-R BT.2087.
TO_PRIMARIES = {
    12: np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]),
    9: np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]),
}


def in_primaries(code):
    light = ((COLOURS / 255 + 0.055) / 1.055) ** 2.4 @ TO_PRIMARIES[code].T
    return np.round(255 * (1.055 * light ** (1 / 2.4) - 0.055)).astype(np.uint8)


def tagged(pixels, format, primaries):
    image, file = Image.fromarray(pixels.repeat(32, 0).repeat(32, 1)), BytesIO()
    if format == "HEIF":
        codes = {"color_primaries": primaries, "transfer_characteristics": 13, "matrix_coefficients": 6}
        pillow_heif.from_pillow(image).save(file, quality=-1, save_nclx_profile=True, full_range_flag=1, **codes)
    elif format == "PNG":
        (chunks := PngImagePlugin.PngInfo()).add(b"cICP", bytes([primaries, 13, 0, 1]))
        image.save(file, format, pnginfo=chunks)
    else:
        image.save(file, format, quality=100)
        return file.getvalue().replace(b"nclx\0\1", b"nclx\0" + bytes([primaries]))
    return file.getvalue()


@pytest.mark.parametrize("format", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize("primaries", [1, 9, 12])
def test_a_picture_with_wide_primaries_has_the_colours_of_the_srgb_one(format, primaries):
    stored = COLOURS if primaries == 1 else in_primaries(primaries)
    read = read_picture(tagged(stored, format, primaries)).pixels[16::32, 16::32]
    assert np.abs(read.astype(int) - COLOURS).max() <= 7 < np.abs(in_primaries(12).astype(int) - COLOURS).max()


def test_pq_has_the_colours_of_an_ordinary_picture():
    power = (203 / 10_000 * (COLOURS / 255) ** 2.4 @ TO_PRIMARIES[9].T) ** 0.1593
    signal = np.round(255 * ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.84).astype(np.uint8)
    assert np.abs(to_bt709(signal, 9, PQ).astype(int) - COLOURS).max() <= 6


@pytest.mark.parametrize(("transfer", "white"), [(HLG, 0.75), (PQ, 0.58)])
def test_hdr_greys_stay_grey_and_in_order_and_highlights_keep_some_detail(transfer, white):
    ramp = np.arange(256, dtype=np.uint8)[None, :, None].repeat(3, 2)
    (greys,) = to_bt709(ramp, 9, transfer).astype(int)
    assert np.ptp(greys, axis=1).max() <= 2
    assert greys[0].max() == 0 and np.diff(greys[:, 1]).min() >= 0
    assert 235 < greys[round(255 * white), 1] < greys[-1, 1] - 8
