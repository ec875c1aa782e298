from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image
from video_files import texture

from viewmatch.errors import SourceError
from viewmatch.media.reading import read_picture

PIXELS = texture(64, 48)
GREY = np.asarray(Image.fromarray(PIXELS).convert("L"))
PREVIEW = PIXELS[::4, ::4]


def tiff(*pages, **options):
    """Each page is its samples and tifffile's options for it."""
    with tifffile.TiffWriter(file := BytesIO(), **options) as writer:
        for samples, page_options in pages:
            writer.write(samples, **page_options)
    return file.getvalue()


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
@pytest.mark.parametrize(("kind", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_grey_of_any_depth_and_polarity_is_read_or_refused_by_cause(kind, white, photometric, order, compression):
    levels = 255 - GREY if photometric == "miniswhite" else GREY
    page = (levels.astype(float) * white / 255).astype(kind), {"photometric": photometric, "compression": compression}
    if (kind, photometric, order) == ("u2", "miniswhite", ">"):
        with pytest.raises(SourceError, match="big-endian 16-bit TIFF in which zero is white"):
            read_picture(tiff(page, byteorder=order))
        return
    assert np.array_equal(read_picture(tiff(page, byteorder=order)).pixels[..., 0], GREY)
    if order == "<":
        assert np.array_equal(read_picture(Image.open(BytesIO(tiff(page)))).pixels[..., 0], GREY)


@pytest.mark.parametrize("kind", ["i2", "i4"])
def test_compressed_big_endian_integers_keep_their_byte_order(kind):
    content = tiff((GREY.astype(kind) * 16, {"compression": "zlib"}), byteorder=">")
    assert np.array_equal(read_picture(content).pixels[..., 0], GREY)


def test_a_big_endian_bigtiff_is_refused_by_name():
    with pytest.raises(SourceError, match="BigTIFF in big-endian"):
        read_picture(tiff((PIXELS, {}), bigtiff=True, byteorder=">"))


SENSOR = GREY.astype(np.uint16) * 16, {"photometric": "cfa"}
DNG_VERSION = {"extratags": [(50706, "B", 4, (1, 4, 0, 0))]}
RAW_FILES = {
    "dng": tiff((PREVIEW, {"subfiletype": 1, "subifds": 1} | DNG_VERSION), SENSOR),
    "dng without a preview": tiff((SENSOR[0], SENSOR[1] | DNG_VERSION)),
    "nef or arw": tiff((PREVIEW, {"subfiletype": 1, "subifds": 1}), SENSOR, byteorder=">"),
    "cr2": b"II*\0\x10\0\0\0CR\2\0\0\0\0\0" + bytes(6),
}


@pytest.mark.parametrize("name", RAW_FILES)
def test_a_raw_file_is_refused_by_name_and_never_answered_from_its_preview(name):
    with pytest.raises(SourceError, match="raw file, such as DNG"):
        read_picture(RAW_FILES[name])


def test_a_preview_is_used_only_where_there_is_nothing_else():
    preview, full = (PREVIEW, {"subfiletype": 1}), (PIXELS, {})
    for pages in ([preview, full], [full, preview], [(PIXELS, {"subifds": 1}), preview]):
        assert np.array_equal(read_picture(tiff(*pages)).pixels, PIXELS)
    assert np.array_equal(read_picture(tiff(preview)).pixels, PREVIEW)
