"""The larger copy that a gallery keeps of an object's view, for inspection alone."""

import numpy as np
import pytest
from PIL import Image

from viewmatch import Gallery
from viewmatch.batch import teach_sources
from viewmatch.demo.circuit import board, on_belt
from viewmatch.media.reading import read_picture
from viewmatch.media.transform import shrink


def detailed(gallery, view=1):
    return gallery._store.picture(view, detailed=True)


def test_a_large_photo_keeps_a_copy_and_the_same_pixels_for_recognition(tmp_path):
    photo = Image.fromarray(on_belt(board(600), np.random.default_rng(0))).resize((3200, 3200))
    photo.save(path := tmp_path / "large.jpg", comment=b"my secret")
    with Gallery(tmp_path / "g") as gallery:
        gallery.teach(path, "board")
        assert np.array_equal(gallery.picture(1).pixels, shrink(read_picture(path, side=384), 384).pixels)
        copy = detailed(gallery)
    assert copy.pixels.shape == (1024, 1024, 3) and copy.scale == pytest.approx(3200 / 1024)
    assert abs(copy.pixels.astype(int) - shrink(read_picture(path), 1024).pixels).mean() < 2
    assert b"my secret" not in (tmp_path / "g").read_bytes()


def test_places_zones_and_small_pictures_keep_none(tmp_path):
    photo = on_belt(board(600), np.random.default_rng(0))
    with Gallery(tmp_path / "g") as gallery:
        gallery.teach(photo, "hall", kind="scene")
        gallery.teach(photo[::-1], "hall")
        gallery.teach(photo, "free", zone="bay", box=(0, 0, 700, 700))
        gallery.teach(photo, "chip", box=(100, 100, 400, 400))
        assert [max(detailed(gallery, view).pixels.shape) for view in (1, 2, 3, 4)] == [384] * 4


@pytest.mark.parametrize("transparent", [False, True])
def test_an_export_carries_the_copy_and_forgetting_erases_it(tmp_path, transparent):
    with Gallery(tmp_path / "first") as first, Gallery(tmp_path / "second") as second:
        first.teach(board(800) if transparent else on_belt(board(600), np.random.default_rng(0)), "board")
        first.export(tmp_path / "export")
        assert not next(teach_sources(second, first.export(tmp_path / "export", force=True))).error
        with Gallery(tmp_path / "third") as third:
            assert len(list(teach_sources(third, tmp_path / "export"))) == 1
        before, after = detailed(first), detailed(second)
        assert max(after.pixels.shape) >= 780 and after.scale == pytest.approx(before.scale)
        assert np.array_equal(before.pixels, after.pixels) and np.array_equal(before.mask, after.mask)
        assert b"detailed copy" in first.path.read_bytes()
        first.forget("board")
        assert b"detailed copy" not in first.path.read_bytes()
