import pytest
from thumbnail_method import described, noise

from viewmatch import Gallery
from viewmatch.recognition import methods


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Where a gallery may go, with the thumbnail method as the default."""
    monkeypatch.setitem(methods.METHODS, methods.DEFAULT_METHOD, ("thumbnail_method", "Thumbnails"))
    described.clear()
    return tmp_path / "things.gallery"


@pytest.fixture
def gallery(path):
    with Gallery(path) as gallery:
        yield gallery


@pytest.fixture
def taught(path):
    """A closed gallery in which view n + 1 is `noise(n)`, under the label `thing n`."""
    with Gallery(path) as gallery:
        for seed in range(6):
            gallery.teach(noise(seed), f"thing {seed}", pose={"yaw": seed})
    return path
