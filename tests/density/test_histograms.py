import numpy as np
import pytest
from grey_pictures import as_picture, blobs, random_histogram
from PIL import Image

from viewmatch.density import histogram_fields
from viewmatch.density.histogram import BinAxis, Histogram, cells_of, pack, unpack
from viewmatch.density.histogram_fields import FieldVector
from viewmatch.errors import UsageError
from viewmatch.features.receptive_fields import PAIRS, parse_fields


def vector(filters, bins=16):
    fields = parse_fields(filters)
    return FieldVector(fields, (bins,) * len(fields))


def moved(first, second):
    """The share of the pixels that are in another cell."""
    return np.abs(first.dense() - second.dense()).sum() / 2


@pytest.mark.parametrize("pixels", [20, 5000])
def test_a_histogram_counts_as_numpy_does_with_clamped_and_periodic_axes(pixels):
    x, y, angle = (np.random.default_rng(0).integers(-400, 400, (3, pixels)) + 0.5).astype(np.float32)
    axes = [BinAxis(-100, 100, 5), BinAxis(0, 300, 3), BinAxis(0, 360, 8, periodic=True)]
    values = [x.clip(-100, 100), y.clip(0, 300), angle % 360]
    expected = np.histogramdd(values, (5, 3, 8), [axis[:2] for axis in axes])[0]
    histogram = Histogram.count(cells_of([x, y, angle], axes), (5, 3, 8))
    np.testing.assert_allclose(histogram.dense() * pixels, expected, atol=1e-3)


def test_many_dimensions_keep_only_the_filled_cells():
    histogram = vector("dx:1,dy:1,lap:1,dx:2,dy:2,lap:2,G3,G5,MD", 30).histogram(as_picture(blobs(0)))
    assert histogram.pixels == 64 * 80 >= len(histogram.cells)
    assert (np.diff(histogram.cells, prepend=-1) > 0).all()
    with pytest.raises(UsageError, match="filled cells"):
        histogram.dense()


def test_packing_loses_nothing():
    histograms = [random_histogram(0), Histogram((6, 7), np.array([3, 10**18 - 1]), np.array([1, 2**33]))]
    for before, after in zip(histograms, unpack(pack(histograms), (6, 7)), strict=True):
        assert (before.cells.tolist(), before.counts.tolist()) == (after.cells.tolist(), after.counts.tolist())


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (9, 17), (64, 131)])
@pytest.mark.parametrize("bins", [(32, 32), (5, 200)])
def test_the_fused_kernel_agrees_with_the_general_path(shape, bins):
    grey = blobs(3, shape)
    grey[: shape[0] // 4], grey[:, : shape[1] // 4] = 0, 200
    dxdy, picture = FieldVector(parse_fields("DxDy"), bins), as_picture(grey)
    assert moved(dxdy.histogram(picture), Histogram.count(dxdy.cells(picture), bins)) < 3e-4


def test_strips_leave_no_seams(monkeypatch):
    fields, picture = vector("dir,lap:1.5,gabor:4"), as_picture(blobs(4, (101, 40)))
    whole = fields.cells(picture)
    monkeypatch.setattr(histogram_fields, "STRIP_PIXELS", 100)
    np.testing.assert_array_equal(fields.cells(picture), whole)


@pytest.mark.parametrize("pair", PAIRS)
def test_a_rectangular_mask_is_the_same_as_a_crop(pair):
    grey, mask = blobs(5), np.zeros((64, 80), bool)
    mask[10:50, 20:70] = True
    masked = vector(pair).histogram(as_picture(grey, mask))
    assert masked.pixels == 2000
    assert moved(masked, vector(pair).histogram(as_picture(grey[10:50, 20:70]))) < 1e-3


@pytest.mark.parametrize("filters", [*PAIRS, "dx:1,dy:1", "even:5@20,odd:5@20"])
def test_steering_by_a_quarter_turn_equals_turning_the_picture(filters):
    grey = blobs(6, blur=(0.6, 3)).clip(100)
    upright, steered = vector(filters).steered(as_picture(grey), [1], [0, 90])
    turned = vector(filters).histogram(as_picture(np.rot90(grey)))
    assert moved(steered, turned) < 2e-3
    assert filters == "LM" or moved(upright, turned) > 0.05


@pytest.mark.parametrize("filters", ["MD", "mag:1.5,lap:1.5", "G7"])
@pytest.mark.parametrize("scale", [0.7, 1.4])
def test_steering_in_scale_comes_close_to_resizing_the_picture(filters, scale):
    grey = blobs(7, (200, 200), blur=3)
    resized = np.asarray(Image.fromarray(grey).resize([round(200 * scale)] * 2, Image.Resampling.BICUBIC))
    observed = vector(filters).histogram(as_picture(resized))
    plain, steered = vector(filters).steered(as_picture(grey), [1, scale], [0])
    assert moved(steered, observed) < moved(plain, observed) / 3


def test_a_thin_mask_survives_the_smallest_scale():
    (histogram,) = vector("MD").steered(as_picture(blobs(8, (80, 80)), np.eye(80, dtype=bool)), [0.25], [0])
    assert histogram.pixels >= 10


def test_the_axis_of_a_histogram_keeps_its_name_of_the_first_release():
    from viewmatch.density.histogram import Axis

    assert cells_of([np.array([0.1, 0.6])], [Axis(0, 1, 4)]).tolist() == [0, 2]
