import pytest
from brightness_method import patch
from PIL import Image

from viewmatch import Gallery
from viewmatch.recognition import methods
from viewmatch.recognition.methods import METHODS


@pytest.fixture
def gallery(tmp_path, monkeypatch):
    """An empty gallery, with `Brightness` as the default method and the threshold that suits it."""
    monkeypatch.setitem(METHODS, "robust", ("brightness_method", "Brightness"))
    monkeypatch.setattr(methods, "MIN_CONFIDENCE", 0.5)
    with Gallery(tmp_path / "test.gallery") as gallery:
        yield gallery


@pytest.fixture
def manifest(gallery, tmp_path):
    """Teaches dark (40) and light (100), and lists two right answers, a wrong one, an unknown and two strangers."""
    gallery.teach(patch(40, 0), "dark", pose={"yaw": 355})
    gallery.teach(patch(100, 1), "light", pose={"yaw": 90})
    rows = [(40, "dark", 5), (104, "light", 110), (88, "dark", 0), (130, "light", 60), (200, "", ""), (50, "cat", "")]
    for level, *_ in rows:
        Image.fromarray(patch(level, level)).save(tmp_path / f"{level}.png")
    path = tmp_path / "test.csv"
    path.write_text("path,label,yaw\n" + "".join(f"{level}.png,{label},{yaw}\n" for level, label, yaw in rows))
    return path
