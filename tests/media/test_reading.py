"""The same picture gives the same pixels however it was saved, or one line that says why not."""

import os
import struct
import subprocess
import sys
import zlib
from io import BytesIO

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from viewmatch.errors import SourceError, UsageError
from viewmatch.media.reading import read_picture
from viewmatch.media.sources import walk

# pytest puts its own filters before the one with which viewmatch silences these.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")

ROWS, COLUMNS = np.mgrid[:48, :64]
PIXELS = np.dstack([COLUMNS * 4 + 3, ROWS * 5, 128 + 100 * np.sin(COLUMNS / 9 + ROWS / 13)]).astype(np.uint8)
IMAGE = Image.fromarray(PIXELS)
GREY = np.asarray(IMAGE.convert("L"))


def saved(image, format, **options):
    file = BytesIO()
    if format == "HEIF":
        pillow_heif.from_pillow(image).save(file, **options)
    else:
        image.save(file, format, **options)
    return file.getvalue()


def gap(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


FILES = {
    "jpeg": (IMAGE, "JPEG", {"quality": 95}, 2),
    "progressive": (IMAGE, "JPEG", {"quality": 95, "progressive": True}, 2),
    "cmyk": (IMAGE.convert("CMYK"), "JPEG", {"quality": 95}, 2),
    "png": (IMAGE, "PNG", {}, 0),
    "opaque rgba": (IMAGE.convert("RGBA"), "PNG", {}, 0),
    "palette": (IMAGE.quantize(), "PNG", {}, 6),
    "webp": (IMAGE, "WEBP", {"lossless": True}, 0),
    "tiff": (IMAGE, "TIFF", {}, 0),
    "lzw": (IMAGE, "TIFF", {"compression": "tiff_lzw"}, 0),
    "bmp": (IMAGE, "BMP", {}, 0),
    "gif": (IMAGE, "GIF", {}, 6),
    "heic": (IMAGE, "HEIF", {"quality": 95}, 3),
    "avif": (IMAGE, "AVIF", {"quality": 95}, 3),
    "ppm": (IMAGE, "PPM", {}, 0),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_pixels_whatever_its_extension(name, tmp_path):
    image, format, options, tolerance = FILES[name]
    path = tmp_path / "picture.jpg"
    path.write_bytes(saved(image, format, **options))
    picture = read_picture(path)
    assert gap(picture.pixels, PIXELS) <= tolerance
    assert picture.mask is None
    assert picture.pixels.flags.c_contiguous


@pytest.mark.parametrize("name", FILES)
def test_a_truncated_file_is_refused_in_one_line(name):
    image, format, options, _ = FILES[name]
    content = saved(image, format, **options)
    for length in (20, len(content) // 2, len(content) * 3 // 4):
        with pytest.raises(SourceError, match=r"^the file (ends before|is damaged or cut short).*$"):
            read_picture(content[:length])


@pytest.mark.parametrize("name", FILES)
def test_random_damage_gives_a_picture_or_a_source_error(name):
    image, format, options, _ = FILES[name]
    content, random = np.frombuffer(saved(image, format, **options), np.uint8), np.random.default_rng(0)
    for _ in range(10):
        damaged = content.copy()
        damaged[random.integers(0, min(len(content), 400), 3)] = random.integers(0, 256, 3)
        try:
            assert read_picture(damaged.tobytes()).pixels.shape[2] == 3
        except SourceError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_upright_once(format, orientation):
    content = saved(IMAGE, format, exif=oriented(orientation), **({} if format == "TIFF" else {"quality": 95}))
    stored = IMAGE.copy()
    stored.info["exif"] = oriented(orientation).tobytes()
    upright = np.asarray(ImageOps.exif_transpose(stored))
    assert gap(read_picture(content).pixels, upright) < 3
    assert gap(read_picture(Image.open(BytesIO(content))).pixels, upright) < 3


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "exif",
    [b"Exif\0\0junk", b"Exif\0\0II*\0\xff\xff\xff\x7f", b"Exif\0\0MM\0*\0\0\0\x08\xff\xff\x01", oriented(77).tobytes()],
)
def test_damaged_exif_leaves_the_picture_as_stored(format, exif):
    assert gap(read_picture(saved(IMAGE, format, exif=exif, quality=95)).pixels, PIXELS) < 3


def test_damaged_exif_prints_no_warning(tmp_path):
    (tmp_path / "a.jpg").write_bytes(saved(IMAGE, "JPEG", exif=b"Exif\0\0MM\0*\0\0\0\x08\xff\xff\x01"))
    program = "from viewmatch.media.reading import read_picture; read_picture('a.jpg')"
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True).stderr == b""


def profile_with_red_and_blue_swapped():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")


@pytest.mark.parametrize("format", ["PNG", "TIFF", "JPEG"])
def test_a_colour_profile_is_applied(format):
    swapped = Image.fromarray(PIXELS[..., ::-1])
    assert gap(read_picture(saved(swapped, format, icc_profile=profile_with_red_and_blue_swapped())).pixels, PIXELS) < 4


def test_a_profile_keeps_transparent_pixels_black():
    rgba = Image.fromarray(np.dstack([PIXELS[..., ::-1], (COLUMNS > 9) * np.uint8(255)]))
    picture = read_picture(saved(rgba, "PNG", icc_profile=profile_with_red_and_blue_swapped()))
    assert gap(picture.pixels, PIXELS * (COLUMNS > 9)[..., None]) < 1


@pytest.mark.parametrize("name", ["sRGB", "LAB", "damaged"])
def test_an_srgb_or_useless_profile_changes_nothing(name):
    profile = b"junk" * 50 if name == "damaged" else ImageCms.ImageCmsProfile(ImageCms.createProfile(name)).tobytes()
    assert np.array_equal(read_picture(saved(IMAGE, "PNG", icc_profile=profile)).pixels, PIXELS)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("suffix", [".png", ".tiff", ".pnm"])
@pytest.mark.parametrize("eight_bits", [GREY, PIXELS], ids=["grey", "colour"])
def test_sixteen_bits_are_neither_clipped_nor_crushed(bits, suffix, eight_bits):
    deep = np.round(eight_bits / 255 * (2**bits - 1)).astype(np.uint16)
    expected = read_picture(eight_bits).pixels
    content = cv2.imencode(suffix, deep[..., ::-1] if deep.ndim == 3 else deep)[1].tobytes()
    assert np.array_equal(read_picture(content).pixels, expected)
    assert np.array_equal(read_picture(deep).pixels, expected)


@pytest.mark.parametrize("opaque", [4095, 65535])
def test_twelve_bit_colour_keeps_its_transparency(opaque):
    deep = np.dstack([PIXELS[..., ::-1].astype(np.uint16) * 16, (COLUMNS > 9).astype(np.uint16) * opaque])
    picture = read_picture(cv2.imencode(".png", deep)[1].tobytes())
    assert np.array_equal(picture.mask, COLUMNS > 9)
    assert np.array_equal(picture.pixels[:, 10:], PIXELS[:, 10:])


@pytest.mark.parametrize("factor", [16, 257])
@pytest.mark.parametrize(
    "layout",
    [{"tile": (32, 32)}, {"planarconfig": "separate"}, {"byteorder": ">"}, {"bigtiff": True}, {"compression": "zlib"}],
    ids=str,
)
def test_deep_colour_is_read_in_any_layout_of_a_tiff(layout, factor):
    deep, file = PIXELS.astype(np.uint16) * factor, BytesIO()
    planes = deep.transpose(2, 0, 1) if "planarconfig" in layout else deep
    tifffile.imwrite(file, planes, photometric="rgb", extratags=[(0x0112, "H", 1, 3)], **layout)
    assert np.array_equal(read_picture(file.getvalue()).pixels, PIXELS[::-1, ::-1])


def test_compressed_planes_are_read_if_their_high_byte_is_enough_and_refused_if_not():
    def content(factor):
        planes, file = PIXELS.transpose(2, 0, 1).astype(np.uint16) * factor, BytesIO()
        tifffile.imwrite(file, planes, photometric="rgb", planarconfig="separate", compression="zlib")
        return file.getvalue()

    assert np.array_equal(read_picture(content(257)).pixels, PIXELS)
    with pytest.raises(SourceError, match="separate planes"):
        read_picture(content(16))


def test_a_dark_picture_widened_to_sixteen_bits_stays_dark():
    assert np.array_equal(read_picture((PIXELS // 8).astype(np.uint16) * 257).pixels, PIXELS // 8)


ARRAYS = {
    "float32": PIXELS.astype(np.float32) / 255,
    "float64": PIXELS / 255,
    "float16": (PIXELS / 255).astype(np.float16),
    "int64": PIXELS.astype(np.int64),
    "big-endian": (PIXELS.astype(np.uint16) * 257).astype(">u2"),
    "fortran": np.asfortranarray(PIXELS),
    "strided": PIXELS.repeat(2, axis=1)[:, ::2],
    "reversed": PIXELS[::-1].copy()[::-1],
    "opaque": np.dstack([PIXELS, np.full_like(GREY, 255)]),
    "opaque floats": np.dstack([PIXELS / 255, np.ones(GREY.shape)]),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_any_array_gives_contiguous_rgb(name):
    picture = read_picture(ARRAYS[name])
    assert np.array_equal(picture.pixels, PIXELS)
    assert (picture.pixels.dtype, picture.pixels.flags.c_contiguous, picture.mask) == (np.uint8, True, None)


def test_a_ready_array_is_not_copied():
    assert np.shares_memory(read_picture(PIXELS).pixels, PIXELS)


def test_bgr_swaps_the_colours_but_not_the_opacity():
    picture = read_picture(np.dstack([PIXELS[..., ::-1], (ROWS > 5) * np.uint8(255)]), bgr=True)
    assert np.array_equal(picture.pixels, PIXELS * (ROWS > 5)[..., None])


@pytest.mark.parametrize(
    "mode", ["1", "L", "LA", "P", "PA", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV", "LAB", "I"]
)
def test_a_pillow_image_of_any_mode_is_read(mode):
    image = (IMAGE.convert("RGBA") if mode == "RGBa" else IMAGE.convert("P") if mode == "PA" else IMAGE).convert(mode)
    assert abs(read_picture(image).pixels.mean(axis=(0, 1)) @ [0.299, 0.587, 0.114] - GREY.mean()) < 4


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (PIXELS.astype(float), "from 0 to 1"),
        (PIXELS / 127.5 - 1, "from 0 to 1"),
        (np.full((9, 9), np.nan), "NaN"),
        (np.full((9, 9), -1), "within 0 to 65535"),
        (PIXELS.transpose(2, 0, 1), "shape"),
        (np.zeros((0, 0, 3)), "shape"),
        (np.full((9, 9), "a"), "integers or floats"),
        (np.zeros((9, 9, 4), np.uint8), "transparent"),
        (PIXELS[:7], "too small to use: 64 x 7"),
        (b"", "empty"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not a picture"),
        ("no such file.jpg", "no such file"),
        (".", "folder"),
    ],
)
def test_what_is_no_picture_is_refused_with_its_cause(source, message):
    with pytest.raises(SourceError, match=message):
        read_picture(source)


def test_a_camera_that_gave_no_frame_is_a_wrong_call():
    with pytest.raises(UsageError, match="NoneType"):
        read_picture(None)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_instead_of_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(SourceError, match="not a picture file"):
        read_picture(tmp_path / "pipe.jpg")


def test_a_picture_past_the_limit_is_refused_by_its_header():
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    with pytest.raises(SourceError, match="the limit is 250 megapixels"):
        read_picture(b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b""))
    with pytest.raises(SourceError, match="the limit is 250 megapixels"):
        read_picture(np.broadcast_to(np.float32(0), (60_000, 60_000)))


@pytest.mark.filterwarnings("error")
def test_a_200_megapixel_photo_is_read_small_and_the_hosts_limit_is_left_alone():
    limit = Image.MAX_IMAGE_PIXELS
    photo = Image.new("L", (16_320, 12_240), 40)
    photo.paste(220, (8_000, 0, 16_320, 12_240))
    picture = read_picture(saved(photo, "JPEG"), side=768)
    assert (picture.pixels.shape, picture.scale) == ((1530, 2040, 3), 8)
    assert picture.pixels[0, [990, 1010], 0].tolist() == [40, 220]
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("box", [None, (150, 170, 330, 300)])
def test_a_reduced_jpeg_keeps_its_way_back_to_the_users_pixels(orientation, box):
    stored = np.zeros((601, 803), np.uint8)
    stored[270:330, 350:430] = 255
    content = saved(Image.fromarray(stored), "JPEG", exif=oriented(orientation), quality=95)

    def centre(picture):
        weights = picture.pixels[..., 0].astype(float)
        rows, columns = np.indices(weights.shape) + 0.5
        return picture.origin + picture.scale * np.array(
            [np.average(axis, weights=weights) for axis in (columns, rows)]
        )

    small = read_picture(content, side=80, box=box)
    assert small.scale == (4 if box else 8)
    assert max(small.pixels.shape) >= 80
    assert centre(small) == pytest.approx(centre(read_picture(content)), abs=0.5)


def test_every_sample_file_is_read_or_is_too_small(data):
    items = list(walk([data / "formats"]))
    assert len(items) == sum(path.is_file() and "LICENSE" not in path.name for path in (data / "formats").rglob("*"))
    for item in items:
        if "s01" <= item.path.name < "s08":
            with pytest.raises(SourceError, match="too small"):
                read_picture(item.path)
            continue
        picture = read_picture(item.path, side=384)
        assert picture.pixels.std() > 0
        if item.path.suffix in (".png", ".tiff") and item.path.name != "hpredict.tiff":  # Its alpha is premultiplied.
            expected = cv2.imread(str(item.path), cv2.IMREAD_COLOR_RGB)
            visible = np.ones(expected.shape[:2], bool) if picture.mask is None else picture.mask
            assert gap(picture.pixels[visible], expected[visible]) < 1, item.name


def test_sample_files_with_a_transparent_colour_have_a_mask(data):
    for path in (data / "formats" / "pngsuite").glob("tb*.png"):
        mask = read_picture(path).mask
        assert mask is not None and not mask[0, 0] and 0.4 < mask.mean() < 0.7, path.name


def test_turned_sample_files_agree_with_their_upright_ones(data):
    upright = read_picture(data / "formats/exif/Portrait_1.jpg", side=200).pixels
    for orientation in (3, 5, 6):
        assert gap(read_picture(data / f"formats/exif/Portrait_{orientation}.jpg", side=200).pixels, upright) < 3
    kimonos = [read_picture(data / "formats/avif" / name).pixels for name in ("kimono.avif", "kimono.rotate90.avif")]
    assert gap(*kimonos) < 6
