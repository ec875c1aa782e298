"""Files of every format stay readable. A fixture holds rendered objects, and is never made again."""

import hashlib
import shutil
from pathlib import Path

import pytest
from thumbnail_method import described

from viewmatch import Gallery
from viewmatch.gallery import schema
from viewmatch.recognition.methods import METHODS

FIXTURES = Path(__file__).parent / "fixtures"
VIEWS = [
    (1, "mug", "object", {"yaw": 0}),
    (2, "茶 box", "object", {"yaw": 30, "lid": 0.5}),
    (3, "shelves", "scene", None),
]
PIXEL_HASHES = ["892f1f56cd78", "5502d138e2bb", "971196f32ed5"]


@pytest.fixture(params=range(1, schema.FORMAT + 1))
def old(request, tmp_path):
    with Gallery(shutil.copy(FIXTURES / f"format-{request.param}.gallery", tmp_path), create=False) as gallery:
        yield gallery


def test_all_that_was_stored_is_read_back(old, path):
    assert old.views() == VIEWS and old.origins() == {2: ("turn.mp4", 5)}
    pictures = [old.picture(view.id) for view in old.views()]
    assert [hashlib.sha256(picture.pixels.tobytes()).hexdigest()[:12] for picture in pictures] == PIXEL_HASHES
    assert [picture.mask is not None for picture in pictures] == [True, False, False]
    assert old.recognize(pictures[1]).label == "茶 box" and not described
    assert old.teach(pictures[0], "mug").outcome == "unchanged"


@pytest.mark.parametrize("method", METHODS)
def test_each_method_works_though_the_file_has_no_cache_for_it(old, method):
    for view in old.views():
        assert old.recognize(old.picture(view.id), method=method).label == view.label
