"""The gallery's promises again, with the methods that users get."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
from installed import INSTALLED_METHODS

from viewmatch import Gallery
from viewmatch.demo.rendering import clutter, on_backdrop, render

pytestmark = pytest.mark.parametrize("method", INSTALLED_METHODS)


@cache
def photo(name, yaw):
    return on_backdrop(render(name, yaw, size=96))


def test_a_gallery_that_followed_many_changes_answers_like_one_just_opened(tmp_path, method):
    with Gallery(tmp_path / "a.gallery") as gallery:
        for name in ("mug", "jar", "box"):
            for yaw in (0, 30):
                gallery.teach(photo(name, yaw), name, pose={"yaw": yaw})
                gallery.recognize(photo(name, yaw), method=method)
        gallery.teach(clutter(128, 96, 0), "shelves")
        for change in (
            lambda: gallery.teach(clutter(128, 96, 0), "shelves", kind="scene"),
            lambda: gallery.teach(photo("box", 30), "box", pose={"yaw": 40}),
            lambda: gallery.rename("mug", "cup"),
            lambda: gallery.forget("jar"),
        ):
            gallery.recognize(photo("jar", 0), method=method)
            change()
        with Gallery(gallery.path) as fresh:
            for query, label in ((photo("mug", 5), "cup"), (photo("box", 28), "box"), (clutter(128, 96, 0), "shelves")):
                followed, expected = (each.recognize(query, method=method) for each in (gallery, fresh))
                assert followed.label == expected.label == label
                assert followed.pose == pytest.approx(expected.pose, abs=0.1)
        assert "jar" not in [each.label for each in gallery.recognize(photo("jar", 0), method=method).candidates]


def test_threads_teach_and_recognise_at_once(tmp_path, method):
    def learn(name):
        for yaw in (0, 90, 180):
            gallery.teach(photo(name, yaw), name)
            assert gallery.recognize(photo(name, yaw), method=method).label == name

    with Gallery(tmp_path / "a.gallery") as gallery, ThreadPoolExecutor(4) as pool:
        list(pool.map(learn, ("mug", "jar", "box", "can")))
        assert len(gallery) == 12
