import pytest
from photo_folder import folder, furnished  # noqa: F401

from viewmatch import Gallery


@pytest.fixture
def gallery(folder):  # noqa: F811
    with Gallery(folder / "things.gallery") as gallery:
        yield gallery
