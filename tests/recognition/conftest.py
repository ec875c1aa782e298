import pytest

from viewmatch import Gallery, Lesson
from viewmatch.demo.rendering import OBJECTS, on_backdrop, render


@pytest.fixture(scope="session")
def things(tmp_path_factory):
    """All rendered objects but the teapot, taught every 30° on a plain backdrop."""
    with Gallery(tmp_path_factory.mktemp("things") / "things.gallery") as gallery:
        names = [name for name in OBJECTS if name != "teapot"]
        lessons = (
            Lesson(on_backdrop(render(name, yaw)), name, {"yaw": yaw}) for name in names for yaw in range(0, 360, 30)
        )
        assert {taught.outcome for taught in gallery.teach_many(lessons)} == {"added"}
        yield gallery


@pytest.fixture
def empty(tmp_path):
    with Gallery(tmp_path / "new.gallery") as gallery:
        yield gallery
