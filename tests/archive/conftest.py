import numpy as np
import pytest
from photo_folder import save

from viewmatch import Archive
from viewmatch.demo.rendering import clutter, on_backdrop, paste, render


@pytest.fixture(scope="session")
def pictures():
    """Six rooms, of which the second and the fifth hold the box; its place in them; and the box alone."""
    rooms, boxes = [np.array(clutter(480, 360, seed)) for seed in range(6)], {}
    for number, (yaw, size, centre) in {1: (0, 220, (150, 200)), 4: (15, 160, (340, 120))}.items():
        boxes[f"photos/{number}.jpg"] = paste(rooms[number], render("box", yaw, size=size), centre)
    return rooms, boxes, on_backdrop(render("box", 5, size=256))


@pytest.fixture
def archive(pictures, tmp_path, monkeypatch):
    """The index of `photos` in the current folder, beside `box.png`."""
    monkeypatch.chdir(tmp_path)
    for number, room in enumerate(pictures[0]):
        save(tmp_path / "photos" / f"{number}.jpg", room)
    save(tmp_path / "box.png", pictures[2])
    archive = Archive("a.index")
    archive.index("photos", jobs=1)
    return archive
