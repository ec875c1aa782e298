"""What reading promises, seen through the default method's answers."""

import json
from io import BytesIO

import numpy as np
import pytest
from photo_folder import photo, teach_gallery
from PIL import Image

from viewmatch import Gallery

MUG = photo("mug", 25)


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    with Gallery(teach_gallery(tmp_path_factory.mktemp("answers") / "things.gallery")) as gallery:
        yield gallery


@pytest.mark.parametrize(("format", "mode"), [("JPEG", "CMYK"), ("GIF", "RGB"), ("WEBP", "RGBA"), ("AVIF", "RGB")])
def test_a_lossy_copy_gets_the_same_label(gallery, format, mode):
    file = BytesIO()
    Image.fromarray(MUG).convert(mode).save(file, format)
    assert gallery.recognize(file.getvalue()).label == "mug"


def test_a_lossless_copy_gets_the_very_same_answer(gallery):
    copies = [MUG / 255, MUG.astype(np.uint16) * 4, Image.fromarray(MUG).convert("RGBA"), np.asfortranarray(MUG)]
    assert all(gallery.recognize(copy) == gallery.recognize(MUG) for copy in copies)


BLANKS = {
    "black": np.zeros((90, 120), np.uint8),
    "white": np.ones((90, 120)),
    "faint": np.random.default_rng(0).integers(127, 129, (90, 120), np.uint8),
    "tiny": np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8),
    "strip": np.random.default_rng(0).integers(0, 256, (8, 5000, 3), np.uint8),
}


@pytest.mark.parametrize("name", BLANKS)
def test_a_tiny_flat_or_faint_picture_is_unknown_and_never_nan(gallery, name):
    match = gallery.recognize(BLANKS[name])
    assert match.label is None
    assert "NaN" not in json.dumps(match.to_json())
