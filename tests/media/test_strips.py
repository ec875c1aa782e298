import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from viewmatch.media import strips


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("strip_pixels", [10, 200, 10_000])
def test_strips_join_into_the_picture_that_pillow_turns_upright(monkeypatch, orientation, strip_pixels):
    monkeypatch.setattr(strips, "STRIP_PIXELS", strip_pixels)
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(37, 53, 3), dtype=np.uint8))
    image.getexif()[ExifTags.Base.Orientation] = orientation
    assert np.array_equal(strips.upright_rgb(image, orientation), ImageOps.exif_transpose(image))
