"""Rendered photos, and a gallery taught from them, for the tests of batches and of the command line."""

import shutil
from functools import cache

import numpy as np
import pytest
from PIL import Image

from viewmatch import Gallery
from viewmatch.demo.rendering import clutter, on_backdrop, paste, render

LABELS = ("box", "jar", "mug")
YAWS = (0, 30, 60)


@cache
def photo(label, yaw=0):
    return on_backdrop(render(label, yaw, size=128))


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def shelf():
    """A busy frame, and the box of the mug in it."""
    frame = np.array(clutter(400, 300, 1))
    return frame, paste(frame, render("mug", 30, size=128), (280, 130))


def write_photos(folder):
    """`folder/<label>/<yaw>.png`, in the order in which a walk finds them."""
    return [save(folder / label / f"{yaw}.png", photo(label, yaw)) for label in LABELS for yaw in YAWS]


def teach_gallery(path):
    """Views 1 to 9 are the photos, in that same order."""
    with Gallery(path) as gallery:
        for label in LABELS:
            for yaw in YAWS:
                gallery.teach(photo(label, yaw), label, pose={"yaw": yaw})
    return path


@pytest.fixture(scope="session")
def furnished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("furnished")
    write_photos(folder / "photos")
    teach_gallery(folder / "things.gallery")
    save(folder / "query.jpg", photo("mug", 25))
    return folder


@pytest.fixture
def folder(furnished, tmp_path, monkeypatch):
    """The current folder, with `photos/`, the `things.gallery` taught from them, and a mug in `query.jpg`."""
    shutil.copytree(furnished, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
